"""From a command's options to its batch, and from the batch to an output."""

from __future__ import annotations

import logging
import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hise_ros.batch.batch import Batch
from hise_ros.batch.fingerprint import fingerprint
from hise_ros.batch.jobs import Job
from hise_ros.batch.local import prepare_process
from hise_ros.batch.recordings import Recording
from hise_ros.batch.search import find_sources
from hise_ros.cli.options import settings_from
from hise_ros.runtime.files import creating, kept_for
from hise_ros.settings.batch import Window
from hise_ros.settings.camera import Placing, Reading
from hise_ros.settings.method import usable_cores

# Options that name an input file. A worker needs its whole path, and a rerun notices if it changed.
FILE_OPTIONS = ("model", "ignore_mask", "results", "depth", "splits_file")
# Options that change no frame's outcome, so that a rerun may give them differently.
INCIDENTAL = ("source", "out", "overwrite", "storage", "scheduler", "threads")
LOG = logging.getLogger(__name__)


def open_batch(options: Namespace, usual_split: str = "") -> Batch:
    """Of all the sources that the options name. Each is cut to `usual_split` if it has splits."""
    for name in FILE_OPTIONS:
        if given := getattr(options, name, None):
            setattr(options, name, os.path.abspath(os.path.expanduser(given)))
    reading = settings_from(options, Reading)
    placing = settings_from(options, Placing) if "target_frame" in options else None
    window = settings_from(options, Window) if "stride" in options else Window()
    recordings = [
        Recording(path, prefix, reading, placing, window, usual_split)
        for path, prefix in find_sources(options.source, getattr(options, "out", None)).items()
    ]
    prepare_process()
    return Batch(recordings, max(usable_cores() // (getattr(options, "threads", 0) or 1), 1))


@contextmanager
def running(
    batch: Batch, kind: type[Job], options: Namespace
) -> Iterator[tuple[Iterator[Any], Path]]:
    """Run a job, or carry on with it. The block writes the outcomes to a draft of `options.out`."""
    files = [Path(given) for name in FILE_OPTIONS if (given := getattr(options, name, None))]
    inputs = [*(each.path for each in batch.recordings), *files]
    settings = sorted(each for each in vars(options).items() if each[0] not in INCIDENTAL)
    mark = fingerprint((settings, batch.recordings), inputs, options.out)
    with _draft(options, inputs) as draft:
        try:
            with batch.run(kind, options, kept_for(draft), mark) as outcomes:
                yield outcomes, draft
        except BaseException:
            if options.out and any(kept_for(draft).iterdir()):
                where = kept_for(draft).parent
                LOG.warning("Finished frames wait in %s until their command is run again", where)
            raise


@contextmanager
def _draft(options: Namespace, inputs: list[Path]) -> Iterator[Path]:
    if options.out:
        with creating(options.out, options.overwrite, *inputs) as draft:
            yield draft
    else:
        with (
            tempfile.TemporaryDirectory(prefix="hise-") as scratch,
            creating(Path(scratch, "out"), False) as draft,
        ):
            yield draft


def finish(batch: Batch, out: Path | None) -> int:
    print(batch.progress.summary + (f"; wrote {out}" if out else ""), file=sys.stderr)
    return batch.progress.failed
