"""map_node"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from std_srvs.srv import Trigger

from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.errors import InputError
from hise_ros.nodes.managed import ManagedNode
from hise_ros.nodes.map_cameras import MapCameras
from hise_ros.nodes.output.outputs import Outputs
from hise_ros.objects.mapping.glance import Glance
from hise_ros.objects.mapping.object_map import ObjectMap
from hise_ros.objects.mapping.warming import warm_up
from hise_ros.results.map_topics import MAP_TOPICS, MapResult
from hise_ros.results.serialising import Header
from hise_ros.settings.mapping import MapFrame, MapKeeping, MapLimit

# The map is published at most this often, in seconds, and for at most this share of the time.
PUBLISH_PERIOD, PUBLISH_SHARE = 0.5, 0.1


class MapNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("map_node")
        self._keeper: MapKeeper | None = None

    def configure(self) -> None:
        self._keeper = MapKeeper(self)

    def activate(self) -> None:
        assert self._keeper
        self._keeper.cameras.open()

    def tick(self) -> None:
        assert self._keeper
        self._keeper.tick()

    def deactivate(self) -> None:
        assert self._keeper
        self._keeper.cameras.close()
        self._keeper.save_changes()

    def cleanup(self) -> None:
        self._keeper = None


class MapKeeper:
    """A configured node's map, with its topics, services and file."""

    def __init__(self, node: ManagedNode) -> None:
        self._node, self._frame = node, node.settings[MapFrame].frame_id
        self._known = ObjectMap(node.settings[MapLimit].max_objects, self._frame)
        self._stamp, self._publish_after, self._saved_at = 0, 0.0, time.monotonic()
        self._is_published, self._is_saved = False, True
        # Saves that nobody asked for go only here, so that naming another file never harms it.
        self._own_file: Path | None = None
        if node.settings[MapKeeping].object_map_file:
            self._own_file = self._file()
            if self._own_file.exists():
                node.get_logger().info(self._load())
        self.cameras = MapCameras(node, self._take_in)
        self._outputs = Outputs(node, MAP_TOPICS, latched=True)
        warm_up()
        for name, action in (("save", self._save), ("load", self._load), ("clear", self._clear)):
            node.create_service(Trigger, f"object_map/{name}", partial(_serve, action))

    def tick(self) -> None:
        self.cameras.tick()
        began = time.monotonic()
        if not self._is_published and began >= self._publish_after:
            self._outputs.publish(MapResult(Header(self._stamp, self._frame), self._known))
            pause = max(PUBLISH_PERIOD, (time.monotonic() - began) / PUBLISH_SHARE)
            self._is_published, self._publish_after = True, began + pause
        if began - self._saved_at >= self._node.settings[MapKeeping].save_period:
            self.save_changes()

    def save_changes(self) -> None:
        if self._own_file and not self._is_saved and self._node.settings[MapKeeping].save_period:
            try:
                self._save_to(self._own_file)
            except InputError as error:
                self._node.health.warn(f"The map is not saved: {error}")

    def _take_in(self, glance: Glance, pose: np.ndarray, stamp: int) -> dict[int, int]:
        map_ids = self._known.take_in(glance, pose, stamp / NANOSECONDS)
        self._stamp, self._is_published, self._is_saved = stamp, False, False
        return map_ids

    def _file(self) -> Path:
        if not (name := self._node.settings[MapKeeping].object_map_file):
            raise InputError("object_map_file is empty: set it to the map's file")
        return Path(name).expanduser()

    def _save(self) -> str:
        path = self._file()
        if path != self._own_file and path.exists():
            ObjectMap.load(path)  # Only a map is replaced.
        self._save_to(path)
        return f"Saved {len(self._known)} objects to {path}"

    def _save_to(self, path: Path) -> None:
        self._saved_at = time.monotonic()
        self._known.save(path)
        self._own_file, self._is_saved = path, True

    def _load(self) -> str:
        path = self._file()
        loaded = ObjectMap.load(path, self._node.settings[MapLimit].max_objects, self._frame)
        if path != self._own_file:
            self.save_changes()
        self._known, self._own_file = loaded, path
        self._is_published, self._is_saved = False, True
        return f"Loaded {len(loaded)} objects from {path}"

    def _clear(self) -> str:
        count = len(self._known)
        self._known.clear()
        self._is_published = self._is_saved = False
        return f"Forgot {count} objects"


def _serve(
    action: Callable[[], str], _: Trigger.Request, response: Trigger.Response
) -> Trigger.Response:
    try:
        response.success, response.message = True, action()
    except (InputError, OSError) as error:
        response.success, response.message = False, str(error)
    return response
