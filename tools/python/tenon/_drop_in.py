"""Stands in for onnxruntime, for libraries that import it by name."""

import importlib.machinery
import importlib.util
import sys
from types import ModuleType

from tenon import _native, errors

_SUBMODULES = (
    "capi",
    "capi._pybind_state",
    "capi.onnxruntime_inference_collection",
    "capi.onnxruntime_pybind11_state",
)


def _module(name: str, names: dict[str, object]) -> ModuleType:
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module).update(names)
    parent, _, own_name = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], own_name, module)
    return module


def install_as_onnxruntime() -> None:
    """From now on, `import onnxruntime` in this process gives tenon. No file is changed."""
    tenon = sys.modules["tenon"]
    if "onnxruntime" in sys.modules:
        if getattr(sys.modules["onnxruntime"], "InferenceSession", None) is tenon.InferenceSession:
            return
        raise RuntimeError("onnxruntime is imported already; call install_as_onnxruntime before")
    names = {name: getattr(tenon, name) for name in tenon.__all__}
    _module("onnxruntime", names | {"__version__": _native.ort_version})
    names |= {name: one for name, one in vars(errors).items() if not name.startswith("_")}
    for submodule in _SUBMODULES:
        _module(f"onnxruntime.{submodule}", names)
