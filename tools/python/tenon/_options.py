"""Options of sessions and of runs."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

from tenon import _native
from tenon._values import OrtValue, to_tensor
from tenon.errors import InvalidArgument


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True, kw_only=True, eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    optimized_model_filepath: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"

    # These change nothing: tenon plans its memory, is deterministic, and logs nothing.
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _plugins: list[str] = field(default_factory=list, init=False)
    _outputs: list[str] = field(default_factory=list, init=False)
    _dimensions: dict[str, int] = field(default_factory=dict, init=False)
    _initializers: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Sets any option that `tenon options` lists."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidArgument(f"the options have no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._dimensions[name] = size

    def add_initializer(self, name: str, value: OrtValue) -> None:
        """Replaces the model's initializer of that name with a copy of the value."""
        self._initializers[name] = value.numpy().copy()

    def register_custom_ops_library(self, path: str | os.PathLike[str]) -> None:
        """Loads a plug-in that `tenon_add_plugin` has built."""
        self._plugins.append(str(Path(path).absolute()))

    def add_output(self, value: str) -> None:
        """Makes a value inside the model an output too, even if a fusion would remove it."""
        self._outputs.append(value)

    def _request(self) -> _native.Request:
        request = _native.Request()
        request.intra_op_threads = self.intra_op_num_threads
        request.inter_op_threads = self.inter_op_num_threads
        request.is_parallel = self.execution_mode == ExecutionMode.ORT_PARALLEL
        request.optimization_level = int(self.graph_optimization_level)
        request.optimized_path = os.fspath(self.optimized_model_filepath)
        request.entries = self._entries
        request.plugins = self._plugins
        request.outputs = self._outputs
        request.free_dimensions = self._dimensions
        request.initializers = {name: to_tensor(one) for name, one in self._initializers.items()}
        return request


class RunOptions(_native.Terminate):
    """Any thread may set `terminate`, to stop the runs that were given these options."""

    # These change nothing.
    log_severity_level = -1
    log_verbosity_level = 0
    logid = ""
    only_execute_path_to_fetches = False

    def __init__(self) -> None:
        super().__init__()
        self._entries: dict[str, str] = {}

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidArgument(f"the options have no entry {key!r}")
        return self._entries[key]


def set_default_logger_severity(severity: int) -> None:
    """Changes nothing, since tenon logs nothing."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Changes nothing, since tenon logs nothing."""


def preload_dlls(*libraries: object, **more: object) -> None:
    """Changes nothing, since tenon needs no cuDNN."""


def disable_telemetry_events() -> None:
    """Changes nothing, since tenon sends nothing."""
