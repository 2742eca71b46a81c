"""hise demo"""

from __future__ import annotations

from argparse import Namespace
from itertools import count
from pathlib import Path

from hise_ros.camera.pixels import write_color
from hise_ros.cli.options import settings_from
from hise_ros.data.sources.demo import motorcycle
from hise_ros.errors import InputError
from hise_ros.hise.proposer import Proposer
from hise_ros.runtime.files import creating
from hise_ros.settings.method import Method
from hise_ros.vision.drawing import draw_proposals


def run(options: Namespace) -> int:
    names = (Path(f"hise_demo{f'_{n}' if n > 1 else ''}.png") for n in count(1))
    out = options.out or next(name for name in names if options.overwrite or not name.exists())
    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{out}: the picture's name must end in .png or .jpg")
    with creating(out, options.overwrite) as draft:
        frame, proposer = motorcycle(), Proposer(**vars(settings_from(options, Method)))
        print("Compiling the kernels, which takes up to a minute the first time", flush=True)
        proposer(frame)
        proposals = proposer(frame)
        write_color(draft, draw_proposals(frame.color, proposals))
    milliseconds = 1000 * sum(proposals.timings.values())
    print(f"{len(proposals)} proposals in {milliseconds:.0f} ms; wrote {out}")
    return 0
