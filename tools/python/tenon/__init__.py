"""Runs ONNX models. The names and calls are those of onnxruntime."""

import os
import threading

from tenon import _native, errors
from tenon._binding import IOBinding
from tenon._diff import Difference, DiffReport, diff
from tenon._drop_in import install_as_onnxruntime
from tenon._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from tenon._providers import get_all_providers, get_available_providers, get_device
from tenon._session import InferenceSession, ModelMetadata, NodeArg
from tenon._values import OrtValue

__version__ = _native.version
__all__ = [
    "DiffReport",
    "Difference",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "diff",
    "disable_telemetry_events",
    "errors",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "install_as_onnxruntime",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]

_native.watch_interrupts(threading.main_thread().ident or 0)
os.register_at_fork(after_in_child=lambda: _native.watch_interrupts(threading.get_ident()))
