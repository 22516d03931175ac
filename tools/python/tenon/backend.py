"""tenon as an `onnx.backend`, which needs the onnx package."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import onnx
from onnx.backend.base import Backend, BackendRep

from tenon import InferenceSession


class TenonRep(BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` holds the required inputs in order, or any by name."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = [port.name for port in self.session.get_inputs()]
            inputs = dict(zip(names, values, strict=True))
        return tuple(self.session.run(None, inputs))


class TenonBackend(Backend):
    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> TenonRep:
        return TenonRep(InferenceSession(model.SerializeToString(), providers=[device.lower()]))

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"


prepare = TenonBackend.prepare
run_model = TenonBackend.run_model
supports_device = TenonBackend.supports_device
