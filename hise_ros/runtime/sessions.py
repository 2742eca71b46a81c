"""Running ONNX graphs."""

from __future__ import annotations

import os
from typing import Any


def open_session(graph: bytes, threads: int) -> Any:
    """Prepare an ONNX graph to run on the CPU."""
    # Newer builds report usage to their maker, unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Its plan for one large block takes more memory than it saves time.
    options.enable_mem_pattern = False
    # A thread that kept spinning after its work would take a core from the next stage.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
