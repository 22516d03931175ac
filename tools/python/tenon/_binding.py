"""Inputs, outputs and state that stay in place from one run to the next."""

from __future__ import annotations

import copy
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from tenon._options import RunOptions
from tenon._values import OrtValue, array_at, expect_host, from_tensor, type_of
from tenon.errors import InvalidArgument

if TYPE_CHECKING:
    from tenon._session import InferenceSession


class IOBinding:
    """Inputs and outputs that stay bound between runs. A dense array is read in place at each run.
    An output is copied into its buffer after the run, so that buffer may also be an input."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._binding = session._bind()
        self._lock = threading.RLock()
        self._buffers: dict[str, OrtValue | None] = {}  # for each bound output
        self._results: dict[str, OrtValue] = {}  # kept, since the caller may hold their addresses

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        with self._lock:
            self._binding.set_input(name, self._session._to_tensor(name, arr_on_cpu))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        expect_host(device_type)
        self.bind_cpu_input(name, array_at(type_of(element_type), shape, buffer_ptr))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without a buffer, each run gives a new array."""
        expect_host(device_type)
        if buffer_ptr is None:
            return self._bind_output(name, None)
        if element_type is None or shape is None:
            raise InvalidArgument(f"the buffer of output {name!r} needs a type and a shape")
        return self._bind_output(name, OrtValue(array_at(type_of(element_type), shape, buffer_ptr)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        if not ortvalue.numpy().flags.writeable:
            raise InvalidArgument(f"the array for output {name!r} is read-only")
        self._bind_output(name, ortvalue)

    def _bind_output(self, name: str, buffer: OrtValue | None) -> None:
        if all(output.name != name for output in self._session._outputs):
            raise InvalidArgument(f"the model has no output {name!r}")
        with self._lock:
            self._buffers[name] = buffer

    def clear_binding_inputs(self) -> None:
        """Also forgets what is carried."""
        with self._lock:
            self._binding = self._session._bind()

    def clear_binding_outputs(self) -> None:
        with self._lock:
            self._buffers, self._results = {}, {}

    def output(self, name: str) -> Any:
        """A copy of any output of the last run, bound or not."""
        with self._lock:
            return from_tensor(self._binding.output(name))

    def get_outputs(self) -> list[OrtValue]:
        with self._lock:
            values = {name: one or self._results.get(name) for name, one in self._buffers.items()}
        for name, value in values.items():
            if value is None:
                raise InvalidArgument(f"output {name!r} needs a finished run")
        return [value for value in values.values() if value is not None]

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [copy.deepcopy(value._value) for value in self.get_outputs()]

    def synchronize_inputs(self) -> None:
        """There is nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """There is nothing to wait for."""

    def carry(self, output: str, input: str) -> None:
        """Makes each run's output the next run's input. Binding the input starts afresh."""
        with self._lock:
            self._binding.carry(output, input)

    def carry_caches(self, batch: int = 1) -> None:
        """Carries each of a language model's caches, and starts them all empty."""
        with self._lock:
            self._binding.carry_caches(batch)

    def cache_length(self) -> int:
        with self._lock:
            return self._binding.cache_length()

    def rewind(self, length: int) -> None:
        """Forgets all but the first `length` tokens."""
        with self._lock:
            self._binding.rewind(length)

    def fork(self) -> IOBinding:
        """A binding with the same inputs and state, and no bound outputs."""
        with self._lock:
            child = copy.copy(self)
            child._binding, child._lock = self._binding.fork(), threading.RLock()
            child.clear_binding_outputs()
            return child

    def _run(self, session: InferenceSession, options: RunOptions | None) -> None:
        if session is not self._session:
            raise InvalidArgument("the binding belongs to another session")
        with self._lock:
            self._results = {}
            self._binding.run(options)
            for name, buffer in self._buffers.items():
                result = from_tensor(self._binding.output(name), shares=True)
                if buffer is None:
                    self._results[name] = OrtValue(result)
                    continue
                try:
                    buffer.update_inplace(np.asarray(result))
                except InvalidArgument as error:
                    raise InvalidArgument(f"the buffer of output {name!r}: {error}") from None
