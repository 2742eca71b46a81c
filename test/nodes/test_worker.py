import threading
from queue import SimpleQueue

import pytest

from hise_ros.nodes.worker import Worker


def test_only_the_newest_item_waits():
    started, may_finish, drops = SimpleQueue(), threading.Event(), []

    def work(name):
        started.put(name)
        may_finish.wait()

    worker = Worker(work, lambda: 0, lambda: drops.append(True))
    worker.offer("a")
    assert started.get(timeout=10) == "a"
    worker.offer("b")
    worker.offer("c")
    may_finish.set()
    assert started.get(timeout=10) == "c"
    worker.stop()
    assert len(drops) == 1 and started.empty()


@pytest.mark.parametrize("tiny", [1e-3, 1e-10, 5e-324])
def test_a_waiting_item_starts_once_a_tiny_rate_is_raised(tiny):
    started, asked, rate = SimpleQueue(), threading.Event(), [tiny]

    def max_rate():
        present = rate[0]
        asked.set()
        return present

    worker = Worker(started.put, max_rate, lambda: None)
    worker.offer("a")
    assert started.get(timeout=10) == "a"
    asked.clear()
    worker.offer("b")
    assert asked.wait(10) and started.empty()
    rate[0] = 30
    assert started.get(timeout=10) == "b"
    worker.stop()
