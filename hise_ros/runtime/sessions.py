"""Running ONNX graphs."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any
from weakref import WeakSet

import numpy as np

from hise_ros.errors import InputError

_SUFFIX = "ExecutionProvider"
_CPU, _CUDA, _TENSORRT, _OPENVINO = (n + _SUFFIX for n in ("CPU", "CUDA", "Tensorrt", "OpenVINO"))
# Every build lists it, but it only calls web services.
_REMOTE = "Azure" + _SUFFIX


class GraphError(InputError):
    """onnxruntime cannot load or run a graph, and the device is not to blame."""


class Session:
    """A graph that is ready to run. It can be pickled, shared by threads, and used after a fork.

    `inputs` and `outputs` give each name's shape, where a free axis is a name or None.
    """

    def __init__(self, graph: bytes, threads: int, device: str) -> None:
        self._recipe = graph, threads, device
        self._running = running = _start(*self._recipe)
        self.inputs: dict[str, list] = {each.name: each.shape for each in running.get_inputs()}
        self.outputs: dict[str, list] = {each.name: each.shape for each in running.get_outputs()}
        _SESSIONS.add(self)

    def __reduce__(self) -> tuple:
        return Session, self._recipe

    def run(
        self, names: Sequence[str] | None, inputs: Mapping[str, np.ndarray]
    ) -> list[np.ndarray]:
        """The named outputs, or all of them."""
        if self._running is None:
            self._running = _start(*self._recipe)
        with _blaming(self._recipe[2]):
            return self._running.run(names, inputs)

    def abandon(self) -> None:
        """After a fork. Freeing it would wait for ever on threads that were not inherited."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._running))
        self._running = None


_SESSIONS: WeakSet[Session] = WeakSet()


def _abandon_sessions() -> None:
    for session in _SESSIONS:
        session.abandon()


os.register_at_fork(after_in_child=_abandon_sessions)


def open_session(graph: bytes, threads: int, device: str = "cpu") -> Session:
    """`device` names a provider, and perhaps one of its units: cuda, cuda:1 or openvino:GPU."""
    return Session(graph, threads, device)


def is_cpu(device: str) -> bool:
    """Whether this is onnxruntime's own CPU provider. One that is not installed is an error."""
    return _provider(device)[0] == _CPU


def _onnxruntime() -> ModuleType:
    # Newer builds report usage to their maker, unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError as error:
        raise InputError(
            f"onnxruntime is missing or broken ({error}): run pip install onnxruntime"
        ) from error
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _provider(device: str) -> tuple[str, dict[str, str]]:
    installed = {
        provider.removesuffix(_SUFFIX).lower(): provider
        for provider in _onnxruntime().get_available_providers()
        if provider != _REMOTE
    }
    name, _, unit = device.strip().partition(":")
    provider = installed.get(name.lower().removesuffix(_SUFFIX.lower()))
    if provider is None:
        raise InputError(
            f"the device {device!r} is not installed: this onnxruntime has {', '.join(installed)}. "
            "Others come with builds such as onnxruntime-gpu and onnxruntime-openvino"
        )
    if unit and provider == _CPU:
        raise InputError(f"the device cpu has no units, so {device!r} means nothing")
    key = "device_type" if provider == _OPENVINO else "device_id"
    return provider, {key: unit.upper()} if unit else {}


@contextmanager
def _blaming(device: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # onnxruntime's errors share no narrower base.
        if not is_cpu(device):
            raise InputError(f"the device {device!r} cannot run the network: {error}") from error
        raise GraphError(
            f"its graph is damaged, or too new for this onnxruntime: {error}"
        ) from error


def _start(graph: bytes, threads: int, device: str) -> Any:
    onnxruntime, (provider, choices) = _onnxruntime(), _provider(device)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Its plan for one large block takes more memory than it saves time.
    options.enable_mem_pattern = False
    # A thread that kept spinning after its work would take a core from the next stage.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers = [(provider, choices)]
    if provider != _CPU:
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if provider == _TENSORRT:
        providers.append((_CUDA, choices))  # For the layers that TensorRT lacks.
    if provider == _OPENVINO:
        choices["num_of_threads"] = str(threads)
    with _blaming(device):
        session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=0)
    session.disable_fallback()
    if provider != _CPU:
        _check_placement(session, provider, device)
    return session


def _check_placement(session: Any, provider: str, device: str) -> None:
    """onnxruntime gives the CPU, without a word, whatever a provider cannot take."""
    if provider not in session.get_providers():
        raise InputError(
            f"the device {device!r} is installed but did not start: check its driver and libraries"
        )
    # Older releases cannot say which layer runs where.
    for piece in getattr(session, "get_provider_graph_assignment_info", list)():
        if piece.ep_name == _CPU and any("Conv" in node.op_type for node in piece.get_nodes()):
            raise InputError(f"the device {device!r} leaves the network's convolutions to the CPU")
