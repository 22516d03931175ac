"""Elementwise operators, reductions, searches and linear algebra, against other engines."""

import itertools

import ml_dtypes
import numpy as np
import onnx
from differential import compared, exact_types, ints, node_cases, reference, scalar, strings
from onnx import helper

INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
WIDE_INTEGERS = [np.int32, np.int64, np.uint32, np.uint64]
BOTH = [0, 1]


def extremes(draw, dtype, *shape):
    limits = np.iinfo(dtype)
    values = draw.generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    values.flat[:3] = [limits.min, limits.max, 1]
    return values


@compared
def test_functions_of_one_number(draw):
    special = np.array([0, -0.0, 0.5, -0.5, 1.5, 2.5, 1, -1, np.inf, -np.inf, np.nan], np.float32)
    x = np.concatenate([draw(56, low=-3, high=3), special])
    plain = "Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Log Floor Ceil Round Sign"
    for name in plain.split():
        yield node_cases(name, x, oracle=reference)
    for negative, positive in itertools.product(BOTH, BOTH):
        yield node_cases("IsInf", x, detect_negative=negative, detect_positive=positive)
    for dtype in INTEGERS:
        yield exact_types("Sign", extremes(draw, dtype, 9), oracle=reference)


@compared
def test_activations(draw):
    for size in [1, 67]:
        x = draw(size, low=-6, high=6)
        for name in ["Elu", "Selu", "Celu", "Mish", "Softsign", "ThresholdedRelu", "Shrink"]:
            yield node_cases(name, x)
        for name in ["Elu", "Selu", "Celu", "ThresholdedRelu"]:
            yield node_cases(name, x, alpha=0.7)
        yield node_cases("Shrink", x, bias=1.5, lambd=2.0)
        yield node_cases("Swish", x, opset=24, alpha=0.6, oracle=reference)
    for slope in [(1,), (3, 1), (19,), (2, 3, 19)]:
        yield node_cases("PRelu", draw(2, 3, 19), draw(*slope))
    yield exact_types("PRelu", draw.ints(9, low=-5), ints(3), oracle=reference)
    for opset, axis in itertools.product([11, 13], [0, 1, -1]):
        yield node_cases("Hardmax", np.round(draw(2, 3, 4) * 2), opset=opset, axis=axis)


@compared
def test_integer_arithmetic(draw):
    for dtype in INTEGERS:
        a, b = extremes(draw, dtype, 3, 1, 7), extremes(draw, dtype, 5, 1)
        for name in ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
            yield exact_types(name, a, b, oracle=reference)
        yield exact_types("BitwiseNot", a, oracle=reference)
        divisor = np.array([[1], [3], [100], [-1], [-7]]).astype(dtype)
        for fmod in BOTH:
            yield exact_types("Mod", a, divisor, fmod=fmod, oracle=reference)
        if np.iinfo(dtype).min == 0:
            places = np.array([[0], [3], [7], [8], [64]], dtype)
            for direction in ["LEFT", "RIGHT"]:
                yield exact_types("BitShift", a, places, direction=direction, oracle=reference)
        x, exponent = draw(5), draw.ints(5, high=4, dtype=dtype)
        yield exact_types("Pow", x, exponent, oracle=reference)
    yield node_cases("Mod", draw(3, 7, low=-9, high=9), draw(7, low=-2, high=2), fmod=1)
    for dtype in WIDE_INTEGERS:
        a, b, c = (draw.ints(*shape, dtype=dtype) for shape in [(4, 3), (5, 4), (5,)])
        wanted = [2 * a.T @ b.T + 3 * c]
        yield exact_types("Gemm", a, b, c, transA=1, transB=1, alpha=2.0, beta=3.0, oracle=wanted)


@compared
def test_the_oldest_revisions(draw):
    a, b = draw(2, 3, 4, 5, low=1, high=2), draw(3, 4, low=1, high=2)
    for name, function in [
        ("Add", np.add),
        ("Sub", np.subtract),
        ("Mul", np.multiply),
        ("Div", np.divide),
        ("Pow", np.power),
    ]:
        yield exact_types(
            name, a, b, opset=6, broadcast=1, axis=1, oracle=[function(a, b[..., None])]
        )
    x, slope = draw(2, 3, 3), draw(3)
    yield exact_types("PRelu", x, slope, opset=6, oracle=[np.where(x < 0, x * slope[:, None], x)])


@compared
def test_casts_of_rare_types(draw):
    x = np.concatenate([draw(200, low=-8, high=8), draw(99, low=-0.02, high=0.02), draw(9) * 1e5])
    for dtype in [
        ml_dtypes.float8_e4m3fn,
        ml_dtypes.float8_e4m3fnuz,
        ml_dtypes.float8_e5m2,
        ml_dtypes.float8_e5m2fnuz,
    ]:
        to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        codes = np.arange(256, dtype=np.uint8).view(dtype)
        yield exact_types("Cast", codes, to=1, oracle=[codes.astype(np.float32)])
        yield exact_types("Cast", x, to=to, saturate=0, oracle=[x.astype(dtype)])
        yield exact_types("Cast", x, to=to, oracle=reference)
    for dtype in [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]:
        whole = draw.ints(3, 7, low=-40, high=40)
        packed = whole.astype(dtype)
        to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        yield exact_types("Cast", whole, to=to, opset=25, oracle=[packed])
        yield exact_types("Transpose", packed, opset=25, oracle=[packed.T])
        yield exact_types("Pad", packed, ints(1, 0, 0, 1), opset=25, oracle=reference)
    numbers = np.array([0.1, -2.5, 1e6, np.nan, -np.inf], np.float32)
    words = strings("0.1", "-2.5", "1000000", "NaN", "-INF")
    yield exact_types("Cast", numbers, to=onnx.TensorProto.STRING, oracle=[words])
    yield exact_types("Cast", words, to=1, oracle=[numbers])
    large = strings("9007199254740993", " +7 ", "100.5", "1e3")
    yield exact_types("Cast", large, to=7, oracle=[ints(9007199254740993, 7, 100, 1000)])


@compared
def test_quantisation_of_every_type(draw):
    x = draw(3, 10, low=-9, high=9)
    for dtype in [np.int16, ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.float8_e4m3fn]:
        for shape, block in [((), 0), ((10,), 0), ((3, 3), 4)]:
            scale = draw(*shape, low=0.1)
            zero = draw.ints(*shape, high=1 if dtype == ml_dtypes.float8_e4m3fn else 3, dtype=dtype)
            options = {"oracle": reference, "block_size": block}
            (case, *_) = cases = list(exact_types("QuantizeLinear", x, scale, zero, **options))
            yield cases
            yield node_cases(
                "DequantizeLinear", case.expected[0], scale, zero, floats=[np.float16], **options
            )
    small = ml_dtypes.float8_e4m3fn
    for types in [(small, small, small), (np.int8, small, np.int8), (np.int8, np.int8, small)]:
        a, b = draw.ints(4, 4, high=4, dtype=types[0]), draw.ints(4, 3, high=4, dtype=types[1])
        rows, one = np.array([1, 2, 1, 0.5], np.float32), scalar(1, np.float32)
        y = (a.astype(np.float32) * rows[:, None]) @ b.astype(np.float32)
        y = (y if types[2] == small else np.rint(y)).astype(types[2])
        zeros = [np.zeros(shape, t) for shape, t in zip([4, (), ()], types, strict=True)]
        yield exact_types(
            "QLinearMatMul", a, rows, zeros[0], b, one, zeros[1], one, zeros[2], oracle=[y]
        )


@compared
def test_reductions(draw):
    x = draw(3, 5, 19, low=0.5, high=1.5)
    for name in ["Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"]:
        for axes, keep in [([1], 1), ([0, 2], 0), ([-1], 0)]:
            yield node_cases("Reduce" + name, x, ints(*axes), keepdims=keep)
            yield exact_types("Reduce" + name, x, opset=13, axes=axes, keepdims=keep)
        yield exact_types("Reduce" + name, x, noop_with_empty_axes=1, oracle=reference)
        yield exact_types("Reduce" + name, draw(2, 0), ints(1), oracle=reference)
    for name in ["Prod", "L1", "L2", "SumSquare"]:
        yield exact_types("Reduce" + name, draw.ints(4, 5, low=-4, high=5), ints(1))
    wide = np.array([[1000, 1000], [-np.inf, -np.inf], [np.inf, 1]], np.float32)
    yield exact_types("ReduceLogSumExp", wide, ints(1), keepdims=0, oracle=[np.logaddexp(*wide.T)])
    yield node_cases("Mean", draw(3, 1), draw(5), draw(2, 1, 1))
    for axis, exclusive, reverse in itertools.product([0, 1, -1], BOTH, BOTH):
        options = {"exclusive": exclusive, "reverse": reverse}
        yield node_cases("CumSum", x, scalar(axis), **options)
        yield exact_types(
            "CumProd", x, scalar(axis, np.int32), opset=26, oracle=reference, **options
        )


@compared
def test_searches(draw):
    ties = np.round(draw(4, 70, 3) * 3)
    for name, axis, last in itertools.product(["ArgMax", "ArgMin"], [0, 1, -1], BOTH):
        yield node_cases(name, ties, axis=axis, select_last_index=last, keepdims=last)
    for dtype in INTEGERS:
        x = extremes(draw, dtype, 2, 9)
        yield exact_types("ArgMin", x, axis=1, oracle=reference)
        yield exact_types("TopK", x, ints(4), outputs=2, largest=0, oracle=reference)
    yield exact_types("ArgMax", np.array([1, np.nan, 3], np.float32), oracle=reference)
    for k, largest in itertools.product([0, 1, 4, 30, 70], BOTH):
        yield node_cases("TopK", ties, ints(k), axis=1, largest=largest, outputs=2)
    yield node_cases("TopK", draw(9, 5000), opset=9, k=3, outputs=2)
    for axis, order in itertools.product([None, 0, 1], BOTH):
        yield exact_types("Unique", draw.ints(9, 3, high=2), axis=axis, sorted=order, outputs=4)
    yield exact_types("Unique", strings("b", "a", "", "b"), outputs=4)
    for axis in [None, 0, -1]:
        yield node_cases("Compress", draw(4, 2, 3), np.array([True, False, True]), axis=axis)
    for centred, limit in itertools.product(BOTH, [0, 3, 100]):
        settings = ints(limit), scalar([0.3], np.float32), scalar([0.2], np.float32)
        boxes = draw(2, 40, 4, low=0.1)
        yield exact_types(
            "NonMaxSuppression", boxes, draw(2, 3, 40), *settings, center_point_box=centred
        )


@compared
def test_einsum(draw):
    sizes = dict(zip("abcdeAB", [2, 3, 4, 5, 1, 3, 17], strict=True))
    equations = (
        "ab,bc ab,bc->ca aa->a aa ab-> ba Ba,aA a,a a,b->ba ,a abc,abd->acd abcd,cdB->aBb "
        "ab,ab->a abb,bc->ac ab,bc,cd->ad ab,cd->ac ...ab,...bc a...b,bc->c...a ...aa->...a "
        "aeb,ebc->aec abcd,aBcd->acbB ...a,a...->... ab,ab,ab->b"
    )
    for equation in equations.split():
        batches = iter([(2, 1), (3,)])
        operands = []
        for term in equation.split("->")[0].split(","):
            labels = term.replace("...", ".")
            shape = [n for c in labels for n in (next(batches) if c == "." else [sizes[c]])]
            operands.append(draw(*shape))
        wanted = [np.asarray(np.einsum(equation, *operands))]
        yield node_cases("Einsum", *operands, equation=equation, oracle=wanted, floats=[np.float64])
    for first, second in [((2, 1, 4), (3, 4, 5)), ((2, 3, 4), (3, 1, 5)), ((2, 1, 4), (4, 1, 5))]:
        a, b = draw(*first), draw(*second)
        wanted = [np.einsum("abc,bcd", a, b)]
        yield node_cases("Einsum", a, b, equation="abc,bcd", oracle=wanted, floats=[np.float64])
    a, b = draw.ints(3, 4, dtype=np.int8), draw.ints(4, 2, dtype=np.int8)
    yield exact_types("Einsum", a, b, equation="ij, jk -> ik", oracle=[a @ b])
    yield node_cases("Einsum", draw(2, 0), draw(0, 3), equation="ij,jk", oracle=reference)
    for shape in [(1, 1), (3, 5, 5), (2, 0, 3, 3)]:
        yield node_cases("Det", draw(*shape), oracle=reference)


@compared
def test_signals(draw):
    for length in [1, 2, 12, 35, 64, 67, 202]:
        real, both = draw(2, length, 1), draw(length, 3, 2)
        options = {"oracle": reference, "opset": 20}
        yield node_cases("DFT", real, onesided=1, **options)
        yield node_cases("DFT", real, scalar(length + 3), **options)
        yield node_cases("DFT", both, None, scalar(0), inverse=1, **options)
        yield exact_types("DFT", both, scalar(2), opset=17, axis=0, oracle=reference)
        half = draw(2, length // 2 + 1, 2)
        back = np.fft.irfft(half[..., 0] + 1j * half[..., 1], length)[..., None].astype(np.float32)
        yield exact_types("DFT", half, scalar(length), inverse=1, onesided=1, oracle=[back])
    signal = draw(2, 100, 1)
    yield node_cases("STFT", signal, scalar(7), draw(20), oracle=reference)
    yield node_cases("STFT", signal, scalar(30), None, scalar(9), onesided=0, oracle=reference)
    for name, periodic in itertools.product(["Hann", "Hamming", "Blackman"], BOTH):
        yield exact_types(name + "Window", scalar(13), periodic=periodic)
    edges = scalar(20, np.float32), scalar(7600, np.float32)
    yield exact_types("MelWeightMatrix", scalar(40), scalar(400), scalar(16000), *edges)
