"""The `hise` command. Each subcommand is a module with `run`, imported only when it is chosen."""

from __future__ import annotations

import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from hise_ros.cli.arguments import parse
from hise_ros.errors import InputError

SOME_FRAMES_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if arguments is None else arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hise_ros").setLevel(logging.INFO)
    # SIGTERM unwinds like Ctrl-C, so that an unfinished output is removed.
    former = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        failed = import_module(f"{__name__}.{options.module}").run(options)
    except (InputError, OSError) as error:
        print(f"hise: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("hise: interrupted, and nothing was written", file=sys.stderr)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, former)
    return SOME_FRAMES_FAILED if failed else 0
