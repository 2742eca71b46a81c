"""Where the objects are, whatever they are, from an RGB-D camera, in real time on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hise_ros.runtime.libraries import use_workspace_libraries

if TYPE_CHECKING:
    from hise_ros.data.sources.recognise import open_source
    from hise_ros.errors import InputError
    from hise_ros.hise.proposer import Proposer
    from hise_ros.objects.finder import ObjectFinder
    from hise_ros.objects.mapping.object_map import ObjectMap
    from hise_ros.objects.objects import Objects
    from hise_ros.objects.prompts import Answers, objects_at
    from hise_ros.objects.selection import select_objects
    from hise_ros.objects.supports import Support
    from hise_ros.objects.tracking import Tracker
    from hise_ros.regions.proposer import RegionProposer, regions_from
    from hise_ros.settings.camera import Reading
    from hise_ros.settings.objects import ObjectChoice
    from hise_ros.vision.frame import Camera, Frame
    from hise_ros.vision.proposals import Proposals

__all__ = [
    "Answers",
    "Camera",
    "Frame",
    "InputError",
    "ObjectChoice",
    "ObjectFinder",
    "ObjectMap",
    "Objects",
    "Proposals",
    "Proposer",
    "Reading",
    "RegionProposer",
    "Support",
    "Tracker",
    "objects_at",
    "open_source",
    "regions_from",
    "select_objects",
]

# Names are imported on first use, so that `hise --help` and a node's signal handlers come first.
_MODULES = {
    "Answers": "objects.prompts",
    "Camera": "vision.frame",
    "Frame": "vision.frame",
    "InputError": "errors",
    "ObjectChoice": "settings.objects",
    "ObjectFinder": "objects.finder",
    "ObjectMap": "objects.mapping.object_map",
    "Objects": "objects.objects",
    "Proposals": "vision.proposals",
    "Proposer": "hise.proposer",
    "Reading": "settings.camera",
    "RegionProposer": "regions.proposer",
    "Support": "objects.supports",
    "Tracker": "objects.tracking",
    "objects_at": "objects.prompts",
    "open_source": "data.sources.recognise",
    "regions_from": "regions.proposer",
    "select_objects": "objects.selection",
}

use_workspace_libraries()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
