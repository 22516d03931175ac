"""Inputs, outputs and state that stay in place from one run to the next."""

from __future__ import annotations

import copy
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from tenon._native import Tensor
from tenon._options import RunOptions
from tenon._values import OrtValue, expect_host, from_tensor, type_of
from tenon.errors import InvalidArgument

if TYPE_CHECKING:
    from tenon._session import InferenceSession


class IOBinding:
    """A dense array is read in place at each run."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._binding = session._bind()
        self._lock = threading.RLock()
        # For each bound output, the caller's memory and value, if it has given them.
        self._outputs: dict[str, tuple[Tensor | None, OrtValue | None]] = {}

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
        self.bind_cpu_input(name, Tensor.at_address(type_of(element_type), shape, buffer_ptr))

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
            return self._bind_output(name, None, None)
        if element_type is None or shape is None:
            raise InvalidArgument(f"the buffer of output {name!r} needs a type and a shape")
        target = Tensor.at_address(type_of(element_type), shape, buffer_ptr)
        return self._bind_output(name, target, None)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        array = ortvalue.numpy()
        if not array.flags.carray or not array.dtype.isnative:
            raise InvalidArgument(f"the array for output {name!r} must be dense and writable")
        if type_of(array.dtype).element.startswith(
            ("int2", "int4", "uint2", "uint4", "float4", "float6")
        ):
            raise InvalidArgument(f"output {name!r} is packed, so it cannot be written in place")
        target = Tensor.at_address(type_of(array.dtype), array.shape, ortvalue.data_ptr())
        self._bind_output(name, target, ortvalue)

    def _bind_output(self, name: str, target: Tensor | None, value: OrtValue | None) -> None:
        with self._lock:
            if all(output.name != name for output in self._session._outputs):
                raise InvalidArgument(f"the model has no output {name!r}")
            had_buffer = self._outputs.get(name, (None, None))[0] is not None
            if target is not None:
                self._binding.set_output(name, target)
            self._outputs[name] = target, value
            if target is None and had_buffer:
                self._rebind()

    def _rebind(self) -> None:
        """A fork has the inputs and the state, and no buffers for outputs."""
        self._binding = self._binding.fork()
        for name, (target, _) in self._outputs.items():
            if target is not None:
                self._binding.set_output(name, target)

    def clear_binding_inputs(self) -> None:
        """Also forgets what is carried."""
        with self._lock:
            self._binding = self._session._bind()
            self._rebind()

    def clear_binding_outputs(self) -> None:
        with self._lock:
            outputs, self._outputs = self._outputs, {}
            if any(target is not None for target, _ in outputs.values()):
                self._rebind()

    def output(self, name: str) -> Any:
        """A copy of any output of the last run, bound or not."""
        with self._lock:
            return from_tensor(self._binding.output(name))

    def get_outputs(self) -> list[OrtValue]:
        with self._lock:
            return [
                value or OrtValue(self.output(name)) for name, (_, value) in self._outputs.items()
            ]

    def copy_outputs_to_cpu(self) -> list[Any]:
        with self._lock:
            return [self.output(name) for name in self._outputs]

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
            child._binding, child._lock, child._outputs = (
                self._binding.fork(),
                threading.RLock(),
                {},
            )
            return child

    def _run(self, session: InferenceSession, options: RunOptions | None) -> None:
        if session is not self._session:
            raise InvalidArgument("the binding belongs to another session")
        with self._lock:
            self._binding.run(options)
