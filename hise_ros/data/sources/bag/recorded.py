"""The topics that `hise convert` records beside each colour image."""

from __future__ import annotations

FRAME_NAME, TRUE_BOXES, TRUE_INSTANCES = "frame_name", "truth", "truth/instances"
