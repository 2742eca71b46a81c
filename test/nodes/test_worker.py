import threading
from queue import SimpleQueue

from hise_ros.nodes.worker import Worker


def test_two_items_overlap_and_finish_in_order_while_only_the_newest_waits():
    started, finished = SimpleQueue(), SimpleQueue()
    may_finish = {name: threading.Event() for name in "abcd"}

    def work(name, earlier_done):
        started.put((name, earlier_done.is_set()))
        may_finish[name].wait()
        earlier_done.wait()
        finished.put(name)

    worker = Worker(work, lambda: 0, lanes=2)
    for name, alone in (("a", True), ("b", False)):
        worker.offer(name)
        assert started.get(timeout=10) == (name, alone)
    worker.offer("c")
    worker.offer("d")
    for name in "dba":
        may_finish[name].set()
    assert [finished.get(timeout=10) for _ in range(3)] == ["a", "b", "d"]
    worker.stop()
    assert worker.dropped == 1 and finished.empty()
