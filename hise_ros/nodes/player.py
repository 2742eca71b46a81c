"""player_node"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rosidl_runtime_py.utilities import get_message
from tf2_msgs.msg import TFMessage

from hise_ros.camera import message_types
from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.data.sources.base import Sample, Source
from hise_ros.data.sources.demo import Demo
from hise_ros.data.sources.recognise import open_source
from hise_ros.errors import InputError
from hise_ros.nodes.input.transforms import MOVING_QOS, MOVING_TOPIC
from hise_ros.nodes.output.outputs import Outputs, latched_transforms
from hise_ros.nodes.parameters import Parameters
from hise_ros.results.camera_topics import IMAGE_TOPICS, MOVING_TF, STATIC_TF, TRUE_OVERLAY
from hise_ros.settings.camera import Playback, Reading
from hise_ros.settings.declaring import split_names
from hise_ros.settings.nodes import NODE_SETTINGS

# In seconds: for discovery to reach both sides, and for the last frame's other outputs.
SETTLING_TIME = 1.0
# A subscriber that missed the nodes' first announcement hears the next after 3 s, under Fast DDS.
DISCOVERY_TIME = 4.0
RESEND_TIME = 7.0
RESULT_TIMEOUT = 20.0
REMIND_EVERY = 10.0
POLL = 0.05


class StoppedError(Exception):
    """The node is shutting down."""


class PlayerNode(Node):
    """Publishes any source as a camera. By default it loses no frame, and then ends."""

    def __init__(self) -> None:
        super().__init__("player_node")
        self.exit_status: int | None = None
        settings = Parameters(self, NODE_SETTINGS["player_node"])
        self._playback = settings[Playback]
        path = self._playback.source
        self._source: Source = open_source(path, settings[Reading]) if path else Demo()
        if self._source.damage:
            self.get_logger().warning(f"{path}: {self._source.damage}")
        self._outputs = Outputs(self, [TRUE_OVERLAY, *IMAGE_TOPICS])
        self._moving_tf = self.create_publisher(TFMessage, MOVING_TOPIC, MOVING_QOS)
        self._static_tf, self._static_links = latched_transforms(self), b""

        self._changed, self._stopping = threading.Condition(), False
        awaited = map(self.resolve_topic_name, split_names(self._playback.wait_for))
        self._answered: dict[str, int | None] = dict.fromkeys(awaited)
        self._unheard = set(self._answered)
        # A topic's type is known only once it has a publisher.
        self._finder = self.create_timer(
            POLL, self._subscribe_to_results, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(1)

    def _subscribe_to_results(self) -> None:
        for topic in self._unheard.copy():
            for publisher in self.get_publishers_info_by_topic(topic)[:1]:
                kind, callback = get_message(publisher.topic_type), partial(self._on_result, topic)
                self.create_subscription(kind, topic, callback, 10, raw=True)
                self._unheard.remove(topic)
        if not self._unheard:
            self._finder.cancel()

    def _on_result(self, topic: str, message: bytes) -> None:
        with self._changed:
            self._answered[topic] = message_types.stamp_in(message)
            self._changed.notify()

    def _wait(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        with self._changed:
            timeout = min(max(seconds, 0), threading.TIMEOUT_MAX / 2)
            done = self._changed.wait_for(lambda: self._stopping or until(), timeout)
            if self._stopping:
                raise StoppedError
        return done

    def _run(self) -> None:
        status = 1
        try:
            self._announce_frames()
            self._await_listeners()
            played, failed = self._play()
            while self._playback.loop and played:
                played, failed = self._play()
            self.get_logger().info(f"Played {played} frames, {failed} failed")
            self._linger()
            status = int(failed > 0 or bool(self._source.damage))
        except StoppedError:
            status = 0
        except InputError as error:
            self.get_logger().fatal(str(error))
        finally:
            self.exit_status = status

    def _announce_frames(self) -> None:
        """Send the static transforms well ahead of the first image, which already needs them."""
        for entry in islice(self._source, 1):
            with suppress(InputError):  # It is reported when its turn comes.
                self._publish_static(entry.sample())

    def _publish_static(self, sample: Sample) -> None:
        if (links := STATIC_TF.build(sample)) != self._static_links:
            self._static_links = links
            self._static_tf.publish(links)

    def _publish(self, sample: Sample) -> None:
        self._publish_static(sample)
        if links := MOVING_TF.build(sample):
            self._moving_tf.publish(links)
        self._outputs.publish(sample)

    def _linger(self) -> None:
        """A message lost on its way is sent again only while its publisher lives."""
        self._wait(SETTLING_TIME)
        deadline = time.monotonic() + RESEND_TIME
        while not self._outputs.delivered() and time.monotonic() < deadline:
            self._wait(POLL)

    def _await_listeners(self) -> None:
        began = reminded = time.monotonic()
        while awaited := self._not_listening():
            if time.monotonic() - reminded > REMIND_EVERY:
                reminded = time.monotonic()
                self.get_logger().info(f"Waiting for {awaited}")
            self._wait(POLL)
        self._wait(max(SETTLING_TIME, began + DISCOVERY_TIME - time.monotonic()))

    def _not_listening(self) -> str:
        """What the player still waits for, if anything."""
        for topic in self._unheard.copy():
            return f"a node that publishes {topic} (see wait_for)"
        if not self.count_subscribers(color := self.resolve_topic_name("color/image")):
            return f"a subscriber to {color}"
        if self._playback.wait_for_viewer and not self._outputs.listeners()[TRUE_OVERLAY.name]:
            return f"a viewer of {TRUE_OVERLAY.name}"
        return ""

    def _play(self) -> tuple[int, int]:
        """One pass. Returns how many frames were played, and how many failed."""
        played = failed = 0
        due, last = time.monotonic(), None
        for entry in self._source:
            try:
                sample = entry.sample()
            except InputError as error:
                self.get_logger().error(f"Skipped frame {entry.name}: {error}")
                failed += 1
                continue
            if self._playback.rate:
                gap = max(sample.stamp - last, 0) / NANOSECONDS if last else 1 / 30
                due = max(due + gap / self._playback.rate, time.monotonic() - 0.1)
                self._wait(due - time.monotonic())
                self._publish(sample)
            elif not self._publish_and_await(sample):
                self.get_logger().error(
                    f"No result for frame {sample.name} within {RESULT_TIMEOUT:g} s"
                )
                failed += 1
            played, last = played + 1, sample.stamp
        return played, failed

    def _publish_and_await(self, sample: Sample) -> bool:
        with self._changed:
            self._answered = dict.fromkeys(self._answered)
        self._publish(sample)
        return self._wait(
            RESULT_TIMEOUT, lambda: all(each == sample.stamp for each in self._answered.values())
        )
