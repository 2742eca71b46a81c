"""Steps that several commands share."""

from __future__ import annotations

import re
from argparse import Namespace

from hise_ros.data.sources.base import Sample
from hise_ros.errors import InputError
from hise_ros.hise.proposer import Proposer
from hise_ros.regions.proposer import RegionProposer
from hise_ros.results.bag_writer import MCAP
from hise_ros.vision.truth import Truth


def proposer_from(options: Namespace, regions: bool) -> Proposer | RegionProposer:
    """A batch keeps the cores busiest with one whole frame on each."""
    kind = RegionProposer if regions else Proposer
    return kind(options.preset, options.model, options.threads or 1, options.device)


def storage_of(options: Namespace) -> str:
    """For the bag that `options.out` names."""
    is_bare = options.out.suffix.lower() == MCAP
    storage = options.storage or ("mcap" if is_bare else "sqlite3")
    if storage == "sqlite3" and is_bare:
        raise InputError(f"--storage sqlite3 writes a folder, not {options.out}")
    # In `hise convert *.bag`, the output was forgotten.
    if options.out.is_file() and not is_bare:
        raise InputError(f"{options.out} is a file, and this bag would be a folder")
    # rosbags hands SQLite the path as a URI, which would then lead somewhere else.
    if storage == "sqlite3" and re.search(r"[?#]|%[0-9a-fA-F]{2}", str(options.out.resolve())):
        raise InputError("a sqlite3 bag's path cannot hold ?, # or %: pass --storage mcap")
    return storage


def truth_of(sample: Sample) -> Truth:
    if sample.truth is None:
        raise InputError("it has no labelled instances")
    return sample.truth
