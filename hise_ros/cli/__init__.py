"""The `hise` command. Each subcommand is a module with `run`, imported only when it is chosen."""

from __future__ import annotations

import logging
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from hise_ros.cli.arguments import parse
from hise_ros.errors import InputError

SOME_FRAMES_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if arguments is None else arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hise_ros").setLevel(logging.INFO)
    try:
        with _unwinding(signal.SIGTERM, signal.SIGHUP):
            failed = import_module(f"{__name__}.{options.module}").run(options)
    except (InputError, OSError) as error:
        _say(f"error: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        _say("interrupted")
        return INTERRUPTED
    return SOME_FRAMES_FAILED if failed else 0


@contextmanager
def _unwinding(*signals: signal.Signals) -> Iterator[None]:
    """Let these signals act like Ctrl-C, unless they are ignored, as under nohup."""
    heeded = [each for each in signals if signal.getsignal(each) != signal.SIG_IGN]
    former = {each: signal.signal(each, signal.default_int_handler) for each in heeded}
    try:
        yield
    finally:
        for each, handler in former.items():
            signal.signal(each, handler)


def _say(text: str) -> None:
    with suppress(OSError):  # The terminal may be gone.
        print(f"hise: {text}", file=sys.stderr)
