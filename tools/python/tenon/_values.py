"""Python's values to and from the engine's tensors."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tenon._native import DataType, Tensor
from tenon.errors import InvalidArgument

# By ONNX's number, as NumPy names them, and from bfloat16 on, as ml_dtypes does.
_DTYPES = (
    *("", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "object", "bool"),
    *("float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "uint4", "int4"),
    *("float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2", "float6_e2m3fn", "float6_e3m2fn"),
)
_STRING = _DTYPES.index("object")
_FIRST_EXTENDED = _DTYPES.index("bfloat16")


def dtype_of(type: DataType) -> np.dtype[Any]:
    if type.code < _FIRST_EXTENDED:
        return np.dtype(_DTYPES[type.code])
    import ml_dtypes

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _DTYPES[type.code]))
    return dtype


def type_of(element: DTypeLike | int) -> DataType:
    """From a NumPy type, or from ONNX's number."""
    if isinstance(element, int):
        return DataType(element)
    dtype = np.dtype(element)
    name = "object" if dtype.kind in "OSTU" else dtype.name
    if name not in _DTYPES:
        raise InvalidArgument(f"ONNX has no type like {dtype}")
    return DataType(_DTYPES.index(name))


def describe(type: DataType) -> str:
    """As in `tensor(float)` or `seq(map(int64,tensor(float)))`."""
    element = {"float32": "float", "float64": "double"}.get(type.element, type.element)
    if type.kind == "tensor":
        return f"tensor({element})"
    key = f"{type.key.element}," if type.kind == "map" else ""
    return f"{type.kind}({key}{describe(type.item)})"


def _encoded(word: object) -> bytes:
    """As in onnxruntime, a number or a NaN, which a pandas column may hold, becomes its text."""
    return word if isinstance(word, bytes) else str(word).encode(errors="surrogateescape")


def _dense(array: NDArray[Any]) -> NDArray[Any]:
    native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    return np.require(array, native, ["C", "A", "E"])


def _from_array(array: NDArray[Any]) -> Tensor:
    type = type_of(array.dtype)
    if type.code == _STRING:
        return Tensor.from_strings(array.shape, [_encoded(word) for word in array.flat])
    dense = _dense(array)
    if type.code < _FIRST_EXTENDED:
        return Tensor.from_dlpack(dense)
    return Tensor.from_codes(type, dense.view(f"u{dense.itemsize}"))


def _from_numbers(value: object, declared: DataType) -> Tensor:
    """Python's own numbers have no width, so they take the input's, if they fit."""
    dtype = dtype_of(declared)
    try:
        array = np.array(value, dtype)
        is_kept = dtype.kind not in "biu" or np.array_equal(array, value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidArgument(f"expected values of {declared.element}: {error}") from error
    if not is_kept:
        raise InvalidArgument(f"expected values of {declared.element}, found some that do not fit")
    return _from_array(array)


def to_tensor(value: Any, declared: DataType | None = None) -> Tensor:
    if isinstance(value, OrtValue):
        value = value._value
    if isinstance(value, Tensor):
        return value
    if declared is None or declared.kind == "tensor":
        if isinstance(value, np.ndarray | np.generic):
            return _from_array(np.asarray(value))
        if hasattr(value, "__dlpack__"):
            return Tensor.from_dlpack(value)
        if value is None or isinstance(value, Mapping):
            raise InvalidArgument(f"expected an array, found {type(value).__name__}")
        if declared is None or hasattr(value, "__array__"):
            return _from_array(np.asarray(value))
        return _from_numbers(value, declared)
    if declared.kind == "optional":
        items = [] if value is None else [to_tensor(value, declared.item)]
    elif declared.kind == "seq" and isinstance(value, list | tuple):
        items = [to_tensor(item, declared.item) for item in value]
    elif declared.kind == "map" and isinstance(value, Mapping):
        items = [
            _from_numbers(list(value), declared.key),
            _from_numbers(list(value.values()), declared.item),
        ]
    else:
        raise InvalidArgument(f"expected {describe(declared)}, found {type(value).__name__}")
    return Tensor.container(declared, items)


def to_input(name: str, value: Any, declared: Mapping[str, DataType]) -> Tensor:
    try:
        return to_tensor(value, declared.get(name))
    except (InvalidArgument, TypeError) as error:
        raise InvalidArgument(f"input {name!r}: {error}") from error


def from_tensor(tensor: Tensor, shares: bool = False) -> Any:
    type, content = tensor.type, tensor.content(shares)
    if type.kind == "tensor":
        if type.code == _STRING:
            return np.array(content, object).reshape(tensor.shape)
        return content.view(dtype_of(type))
    items = [from_tensor(item) for item in content]
    if type.kind == "map":
        return dict(zip(items[0].tolist(), items[1].tolist(), strict=True))
    if type.kind == "optional":
        return items[0] if items else None
    return items


def array_at(type: DataType, shape: Sequence[int], address: int) -> NDArray[Any]:
    """An array over memory that the caller keeps alive."""
    if type.code == _STRING or type.bits < 8 or (address == 0 and math.prod(shape) > 0):
        raise InvalidArgument(f"there can be no array of {type.element} at address {address}")
    memory = (ctypes.c_char * (math.prod(shape) * type.bits // 8)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype_of(type)).reshape(shape)


def expect_host(device_type: str) -> None:
    if device_type != "cpu":
        raise InvalidArgument(f"values are in the host's memory, not on {device_type!r}")


class OrtValue:
    """An array, or any other value that a run takes or gives."""

    def __init__(self, value: Any) -> None:
        self._value = value

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        expect_host(device_type)
        return cls(_dense(numpy_obj))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> OrtValue:
        expect_host(device_type)
        return cls(np.zeros(shape, dtype_of(type_of(element_type))))

    @classmethod
    def from_dlpack(cls, data: Any) -> OrtValue:
        return cls(_dense(np.from_dlpack(data)))

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.numpy().__dlpack_device__()

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self._value, np.ndarray):
            raise InvalidArgument("the value is not a tensor")
        return self._value

    def update_inplace(self, np_arr: NDArray[Any]) -> None:
        own = self.numpy()
        if (np_arr.dtype, np_arr.shape) != (own.dtype, own.shape):
            raise InvalidArgument(
                f"expected {own.dtype}{self.shape()}, found {np_arr.dtype}{list(np_arr.shape)}"
            )
        np.copyto(own, np_arr)

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        return describe(type_of(self.numpy().dtype))

    def element_type(self) -> int:
        return type_of(self.numpy().dtype).code

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray)
