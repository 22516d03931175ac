"""Sessions."""

from __future__ import annotations

import copy
import json
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tenon import _native, _providers, _values
from tenon._binding import IOBinding
from tenon._options import RunOptions, SessionOptions
from tenon._values import OrtValue

Model = str | os.PathLike[str] | bytes


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    _dims: tuple[int | str | None, ...]

    @property
    def shape(self) -> list[int | str | None]:
        return list(self._dims)


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def load(maker: _native.Maker, model: Model) -> _native.Graph:
    return maker.load_bytes(model) if isinstance(model, bytes) else maker.load_file(model)


class InferenceSession(_native.Runner):
    """Any number of threads may run one session, and so may the children of a fork.

    A pickled session holds its options, and the model's bytes or its absolute path."""

    def __init__(
        self,
        path_or_bytes: Model,
        sess_options: SessionOptions | None = None,
        providers: _providers.Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **ignored: Any,
    ) -> None:
        super().__init__()
        if not isinstance(path_or_bytes, str | os.PathLike | bytes):
            raise TypeError(f"expected a path or bytes, found {type(path_or_bytes).__name__}")
        self._model = (
            path_or_bytes
            if isinstance(path_or_bytes, bytes)
            else str(Path(path_or_bytes).absolute())
        )
        self._options = copy.deepcopy(sess_options or SessionOptions())
        self.set_providers(providers, provider_options)

    def __reduce__(self) -> tuple[Any, ...]:
        options = copy.copy(self._options)
        options.optimized_model_filepath = ""
        return type(self), (self._model, options, self._choices)

    def set_providers(
        self,
        providers: _providers.Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """Loads the model again."""
        request = self._options._request()
        request.providers = choices = _providers.choose(request, providers, provider_options)
        maker = _native.Maker(request)
        graph = load(maker, self._model)
        metadata, types = ModelMetadata(**graph.metadata()), graph.input_types()
        self._open(maker, graph, self._options.enable_profiling)
        self._choices, self._metadata, self._input_types = choices, metadata, types
        self._is_profiling = self._options.enable_profiling
        self._inputs, self._overridable, self._outputs = (
            [NodeArg(name, _values.describe(type), tuple(shape)) for name, type, shape in ports]
            for ports in self._ports()
        )

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(self._overridable)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_session_options(self) -> SessionOptions:
        return copy.deepcopy(self._options)

    def get_providers(self) -> list[str]:
        return list(self.get_provider_options())

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        chosen = {_providers.full_name(name): dict(options) for name, options in self._choices}
        return chosen | {_providers.CPU: {}}

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(one) for one in self.run(output_names, input_dict_ort_values, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self, run_options)

    def disable_fallback(self) -> None:
        """Changes nothing: a provider that fails in a run always raises."""

    enable_fallback = disable_fallback

    def end_profiling(self) -> str:
        """Writes the spans in Chrome's trace format, and gives the new file's name."""
        if not self._is_profiling:
            return ""
        stamp = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{time.time_ns() % 10**9:09}"
        path = Path(f"{self._options.profile_file_prefix}_{stamp}.json")
        with path.open("x") as file:
            fields = ("cat", "name", "args", "ts", "dur", "tid")
            events = [dict(zip(fields, span, strict=True)) for span in self._end_profile()]
            rest = {"ph": "X", "pid": os.getpid()}
            json.dump([one | rest | {"args": {"op_name": one["args"]}} for one in events], file)
        self._is_profiling = False
        return str(path)

    # `run` calls these two for all but plain arrays.
    def _to_tensor(self, name: str, value: Any) -> _native.Tensor:
        return self._fitted(name, _values.to_input(name, value, self._input_types))

    _from_tensor = staticmethod(_values.from_tensor)
