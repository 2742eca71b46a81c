"""The part of proposal_node that answers prompts."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from vision_msgs.msg import Detection2D, Detection2DArray

from hise_ros.camera.stamps import stamp_of
from hise_ros.camera.view import View
from hise_ros.errors import InputError
from hise_ros.nodes.managed import ManagedNode
from hise_ros.nodes.output.outputs import Outputs
from hise_ros.objects.history import History, KeptFrame
from hise_ros.objects.prompts import Prompter
from hise_ros.results.prompt_topics import PROMPT_TOPICS, Prompt, PromptResult
from hise_ros.results.serialising import Header
from hise_ros.vision.proposals import Proposals

# Takes a target frame, a source frame and a stamp. Returns 4x4, or raises InputError.
FindTransform = Callable[[str, str, int], np.ndarray]

GONE, NOT_SEEN = "frame is gone", "frame has not come"
# A fast detector's prompts come before their frame is done. They wait for this many seconds.
PATIENCE, MAX_WAITING = 1.0, 100
# Best effort hears a publisher of either kind.
PROMPTS_QOS = QoSProfile(depth=MAX_WAITING, reliability=ReliabilityPolicy.BEST_EFFORT)


class Request(NamedTuple):
    """A stamp of 0 means the newest frame."""

    header: Header
    prompts: list[Prompt]
    received: float


class PromptOutputs:
    """Frames are kept only while an answer has a reader."""

    def __init__(self, node: ManagedNode, find_transform: FindTransform, latched: bool) -> None:
        self._node, self._find_transform = node, find_transform
        self._outputs = Outputs(node, PROMPT_TOPICS, latched)
        self._lock, self._history, self._waiting = threading.Lock(), History(), deque[Request]()
        self._last_asked: tuple[KeptFrame, Prompter] | None = None
        node.create_subscription(Detection2DArray, "prompts", self._on_prompts, PROMPTS_QOS)
        node.create_subscription(PointStamped, "clicked_point", self._on_click, PROMPTS_QOS)

    @property
    def wanted(self) -> bool:
        return self._outputs.wanted

    def keep(self, view: View, proposals: Proposals) -> None:
        if self.wanted:
            frame = KeptFrame(view, proposals)
            with self._lock:
                self._history.add(frame)
                self._answer_waiting()

    def tick(self) -> None:
        with self._lock:
            if self._node.active and self.wanted:
                self._answer_waiting()
            else:
                self._history.clear()
                self._waiting.clear()
                self._last_asked = None

    def _on_prompts(self, message: Detection2DArray) -> None:
        # Some detectors stamp only their detections.
        stamp = stamp_of(message) or max(map(stamp_of, message.detections), default=0)
        prompts = [_prompt_of(each) for each in message.detections]
        if self._node.active:
            with self._lock:
                header = Header(stamp, message.header.frame_id)
                self._waiting.append(Request(header, prompts, time.monotonic()))
                self._answer_waiting()

    def _on_click(self, message: PointStamped) -> None:
        if not self._node.active:
            return
        header = Header(stamp_of(message), message.header.frame_id)
        with self._lock:
            frame, prompt = self._history.newest, Prompt("clicked", (), np.zeros(2))
            if frame is None:
                self._refuse(header, [prompt], NOT_SEEN)
                return
            try:
                prompt = prompt._replace(place=self._pixel_of(message, frame.view))
            except InputError as error:
                self._refuse(header, [prompt], str(error))
            else:
                self._answer(frame, frame.view.stamp, [prompt])

    def _pixel_of(self, click: PointStamped, view: View) -> np.ndarray:
        camera, frame_id = view.frame.camera, click.header.frame_id
        if camera is None or view.refusal:
            raise InputError(view.refusal or "no camera info")
        point = np.array([click.point.x, click.point.y, click.point.z, 1])
        if frame_id not in ("", view.space):
            point = self._find_transform(view.space, frame_id, view.stamp) @ point
        if view.pose is not None:
            point = np.linalg.inv(view.pose) @ point
        if point[2] <= 0:
            return np.array([-1.0, -1.0])
        still, distortion = np.zeros(3), np.array(camera.distortion or np.zeros(4))
        pixel = cv2.projectPoints(point[None, :3], still, still, camera.matrix, distortion)[0]
        return (pixel.ravel() + 0.5) * view.size / view.frame.color.shape[1::-1]

    def _answer_waiting(self) -> None:
        """In the order asked."""
        while self._waiting:
            (header, prompts, received), newest = self._waiting[0], self._history.newest
            early = newest is None or header.stamp > newest.view.stamp
            patient = time.monotonic() - received < PATIENCE and len(self._waiting) <= MAX_WAITING
            if early and patient:
                return
            self._waiting.popleft()
            if frame := self._history.at(header.stamp) if header.stamp else newest:
                self._answer(frame, header.stamp or frame.view.stamp, prompts)
            else:
                self._refuse(header, prompts, NOT_SEEN if early else GONE)

    def _answer(self, frame: KeptFrame, stamp: int, prompts: list[Prompt]) -> None:
        view = frame.view
        header, space = Header(stamp, view.frame_id), Header(stamp, view.space)
        if not self._last_asked or self._last_asked[0] is not frame:
            self._last_asked = frame, frame.prompter()
        try:
            answers = self._last_asked[1].ask([each.place for each in prompts])
        except InputError as error:
            self._refuse(header, prompts, str(error))
        else:
            result = PromptResult(header, space, view.stamp, prompts, answers, view.refusal)
            self._outputs.publish(result)

    def _refuse(self, header: Header, prompts: list[Prompt], why: str) -> None:
        self._outputs.publish(PromptResult(header, header, header.stamp, prompts, refusal=why))


def _prompt_of(detection: Detection2D) -> Prompt:
    """A box of no size is a point. A turned box is taken by its bounds."""
    box = detection.bbox
    centre = np.array([box.center.position.x, box.center.position.y])
    sides = np.array([box.size_x, box.size_y])
    if box.center.theta and (sides > 0).all():
        cosine, sine = np.abs([np.cos(box.center.theta), np.sin(box.center.theta)])
        sides = cosine * sides + sine * sides[::-1]
    place = np.append(centre - sides / 2, centre + sides / 2) if sides.any() else centre
    classes = [(each.hypothesis.class_id, each.hypothesis.score) for each in detection.results]
    return Prompt(detection.id, classes, place)
