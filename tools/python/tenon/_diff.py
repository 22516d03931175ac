"""Finds where tenon's values begin to differ from another engine's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tenon import _native, _providers
from tenon._options import SessionOptions
from tenon._session import InferenceSession, Model, load
from tenon._values import to_input, to_tensor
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


def _onnxruntime_values(model: Model, feeds: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    import onnx
    import onnxruntime

    if onnxruntime.InferenceSession is InferenceSession:
        raise InvalidArgument("tenon stands in for onnxruntime here, so give `against`")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Without VNNI, its products of bytes would otherwise saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    if isinstance(model, bytes):
        proto = onnx.load_from_string(model)
    else:
        proto = onnx.load(Path(model), "protobuf", load_external_data=False)
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(Path(model).absolute().parent))
    # The values inside a model's own functions have names only in tenon.
    computed = {name for node in proto.graph.node for name in node.output}
    computed -= {output.name for output in proto.graph.output}
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name in computed)
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options, [_providers.CPU])
    given = [output.name for output in session.get_outputs()]
    return dict(zip(given, session.run(None, dict(feeds)), strict=True))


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
    request = (sess_options or SessionOptions())._request()
    request.providers = _providers.choose(request, providers, None)
    maker = _native.Maker(request)
    graph = load(maker, model)
    types = graph.input_types()
    inputs = {name: to_input(name, value, types) for name, value in input_feed.items()}

    def reference(wanted: Sequence[str]) -> dict[str, _native.Tensor]:
        values = (
            _onnxruntime_values(model, input_feed, list(wanted)) if against is None else against
        )
        return {
            name: to_tensor(value)
            for name, value in values.items()
            if isinstance(value, np.generic) or hasattr(value, "__dlpack__")
        }

    agrees, differences, outputs, summary = maker.diff(graph, inputs, reference, tolerance)
    return DiffReport(agrees, [Difference(*one) for one in differences], dict(outputs), summary)
