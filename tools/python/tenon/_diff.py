"""Finds where tenon's values begin to differ from another engine's."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tenon import _native, _providers
from tenon._options import SessionOptions
from tenon._session import InferenceSession, Model, load
from tenon._values import from_tensor, to_input, to_tensor
from tenon.errors import InvalidArgument


@dataclass(frozen=True)
class Difference:
    """A value that is off by more than the tolerance. Errors are relative L2 distances."""

    value: str
    nodes: list[str]  # its own node comes last, after those that are fused with it
    error: float
    input_error: float
    own_error: float  # on the reference's inputs
    cause: Literal["inherited", "magnified", "own", "random"]


@dataclass(frozen=True, repr=False)
class DiffReport:
    agrees: bool
    differences: list[Difference]  # in the model's order
    outputs: dict[str, float]  # their errors in an ordinary run
    summary: str

    def __repr__(self) -> str:
        return self.summary.rstrip()


def _onnxruntime_values(
    model: Model, own: SessionOptions, feeds: Mapping[str, Any], names: list[str]
) -> dict[str, Any]:
    import onnx
    import onnxruntime

    if onnxruntime.InferenceSession is InferenceSession:
        raise InvalidArgument("tenon stands in for onnxruntime here, so give `against`")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Without VNNI, onnxruntime's 8-bit products would otherwise saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    if isinstance(model, bytes):
        proto = onnx.load_from_string(model)
    else:
        proto = onnx.load(Path(model), "protobuf", load_external_data=False)
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(Path(model).absolute().parent))
    for weights in proto.graph.initializer:
        if weights.name in own._initializers:
            weights.CopyFrom(
                onnx.numpy_helper.from_array(own._initializers[weights.name], weights.name)
            )
    # The values inside a model's own functions have names only in tenon.
    computed = {name for node in proto.graph.node for name in node.output}
    computed -= {output.name for output in proto.graph.output}
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name in computed)
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options, [_providers.CPU])
    # onnxruntime cannot return the types that NumPy lacks.
    unusual = re.compile(r"bfloat|float[468][e)]|int[24]\)")
    given = [output.name for output in session.get_outputs() if not unusual.search(output.type)]
    return dict(zip(given, session.run(given, dict(feeds)), strict=True))


def diff(
    model: Model,
    input_feed: Mapping[str, Any],
    sess_options: SessionOptions | None = None,
    providers: _providers.Providers | None = None,
    *,
    against: Mapping[str, Any] | None = None,
    tolerance: float = 1e-4,
) -> DiffReport:
    """Compares a session of these options with onnxruntime, or with the values in `against`."""
    options = sess_options or SessionOptions()
    request = options._request()
    request.providers = _providers.choose(request, providers, None)
    maker = _native.Maker(request)
    graph = load(maker, model)
    types = graph.input_types()
    inputs = {
        name: to_input(name, one, types) for name, one in input_feed.items() if one is not None
    }

    @functools.cache
    def output_types() -> dict[str, _native.DataType]:
        outputs = InferenceSession(model, options, providers)._ports()[2]
        return {name: type for name, type, _ in outputs}

    def reference(wanted: Sequence[str]) -> dict[str, _native.Tensor]:
        feeds = {name: from_tensor(one) for name, one in inputs.items()}
        values = (
            _onnxruntime_values(model, options, feeds, list(wanted)) if against is None else against
        )
        tensors = {}
        for name, value in values.items():
            declared = None if hasattr(value, "__dlpack__") else output_types().get(name)
            # A sequence inside the model is not compared.
            if against is not None or declared is not None or isinstance(value, np.ndarray):
                tensors[name] = to_tensor(value, declared)
        return tensors

    agrees, differences, outputs, summary = maker.diff(graph, inputs, reference, tolerance)
    return DiffReport(agrees, [Difference(*one) for one in differences], dict(outputs), summary)
