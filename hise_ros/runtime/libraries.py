"""Finding the libraries that scripts/install put beside a colcon workspace.

Every colcon build points the executables back at the system's Python, so the package has to look
for them itself. No other program's path is changed.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

FOLDER = ".hise_libraries"
# A file in that folder, which holds the `sys.prefix` of the Python that it adds to.
MADE_FOR = "made_for"


def site_packages(folder: Path) -> Path:
    return folder / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"


def use_workspace_libraries() -> None:
    """Put them ahead of the system's, some of which are too old."""
    for folder in (parent / FOLDER for parent in Path(__file__).parents):
        if _is_for_this_package(folder):
            system = (i for i, each in enumerate(sys.path) if each.endswith("-packages"))
            sys.path.insert(next(system, len(sys.path)), str(site_packages(folder)))
            return


def _is_for_this_package(folder: Path) -> bool:
    """Another user's folder, such as one left in /tmp, must not get its code run."""
    try:
        trusted = folder.lstat().st_uid in (0, Path(__file__).stat().st_uid)
        return trusted and (folder / MADE_FOR).read_bytes() == os.fsencode(sys.prefix)
    except OSError:
        return False
