"""Results that rounding must not spoil: long sums, Resize's positions, and casts."""

import itertools

import ml_dtypes
import numpy as np
from differential import check, compared, exact_types, ints, node_cases, reference, scalar, settings
from onnx import helper

MILLION = 1 << 20
TIGHT = ["--relative-l2", 1e-4]


def long_sums():
    """Like terms, whose roundings all go one way in a running sum."""
    image = np.full((1, 4, 512, 1024), 0.7, np.float32)
    for x, axes in [
        (image, (2, 3)),
        (image.reshape(-1, 2), (0,)),
        (image.reshape(-1, 4, 2), (0, 2)),
    ]:
        for op_type, function in [("ReduceSum", np.sum), ("ReduceMean", np.mean)]:
            y = function(x, axes, np.float64, keepdims=True).astype(np.float32)
            yield exact_types(op_type, x, ints(*axes), oracle=[y])
    yield exact_types("GlobalAveragePool", image, oracle=[image[..., :1, :1]])
    for x in [image, image.reshape(1, 1, 2048, 1024)]:
        yield exact_types("AveragePool", x, kernel_shape=x.shape[2:], oracle=[x[..., :1, :1]])
    row = np.tile(np.float32([0, -0.3]), (1, MILLION))
    weights = np.exp(row.astype(float))
    yield exact_types("LogSoftmax", row, oracle=[np.float32(row - np.log(weights.sum()))])
    yield exact_types("LayerNormalization", row, scalar(1, np.float32), oracle=[normalised(row)])
    terms = image.reshape(-1, 2)
    yield exact_types(
        "MatMul", np.ones((1, MILLION), np.float32), terms, oracle=[terms[:1] * MILLION]
    )
    yield exact_types("CumSum", terms, scalar(0), oracle=[np.float32(terms.cumsum(0, float))])
    whole = np.float32([[0, 0, 1023, 511]]), ints(0)
    yield exact_types("RoiAlign", image, *whole, oracle=[image[..., :1, :1]])


def normalised(x):
    x = x.astype(float)
    return np.float32((x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5))


def cases_of(groups):
    return [case for group in groups for case in group]


def test_long_sums_do_not_drift(tmp_path):
    check(cases_of(long_sums()), tmp_path, [[*flags, *TIGHT] for flags in settings()])


@compared
def test_an_outlier_may_come_first(draw):
    for outlier, length in itertools.product([1e4, 1e7], [700, 300_000]):
        x = draw(1, 3, length) + 5
        x[0, :2, 0] = outlier
        # An outlier leaves the others near zero, where the tolerance would hide an error.
        scale = np.float32([[1000], [1000], [1]])
        y = normalised(x) * scale
        yield exact_types("InstanceNormalization", x, scale[:, 0], scale[:, 0] * 0, oracle=[y])
        yield exact_types("LayerNormalization", x, scale, oracle=[y])


def interpolations(draw):
    """As PyTorch exports F.interpolate. bench/interpolation.py tries the real one."""
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    for scale in [0.1, 0.2, 1 / 3, 0.4, 0.5, 2 / 3, 0.8, 1.01, 1.1, 1.5, 2, 3]:
        x, scales = draw(1, 2, 75, 101), np.float32([1, 1, scale, scale])
        yield exact_types("Resize", x, None, scales, **nearest)
        for mode, mapping in itertools.product(
            ["linear", "cubic"], ["align_corners", "half_pixel"]
        ):
            options = {"mode": mode, "coordinate_transformation_mode": mapping}
            yield exact_types("Resize", x[..., :21, :27], None, scales, **options)
        if scale >= 1:
            yield exact_types("Upsample", x, scales, opset=9)


test_resize_as_pytorch_exports_it = compared(interpolations)


@compared
def test_antialiasing_of_short_lines(draw):
    """A whole line then fits in one vector."""
    for mode, excluded, length in itertools.product(["linear", "cubic"], [0, 1], range(2, 18)):
        for size in {1, 2, 3, length - 1}:
            options = {"mode": mode, "antialias": 1, "exclude_outside": excluded}
            x = draw(2, length)
            yield exact_types("Resize", x, None, None, ints(2, size), oracle=reference, **options)


@compared
def test_a_resize_of_bytes_saturates(draw):
    edge, scales = np.uint8([[[[0, 0, 255, 255]]]]), np.float32([1, 1, 1, 2])
    yield exact_types("Resize", edge, None, scales, mode="cubic", oracle=reference)


@compared
def test_casts_to_narrow_integers_wrap_as_in_pytorch(draw):
    x = np.float32([300, -1, -129.5, 70000, 255.9, np.nan, np.inf])
    whole = ints(300, -1, -129, 70000, 255, 0, 0)
    for dtype in map(np.dtype, [np.uint8, np.int8, np.uint16, np.int16, np.uint32]):
        to = helper.np_dtype_to_tensor_dtype(dtype)
        yield node_cases("Cast", x, to=to, oracle=[whole.astype(dtype)], floats=[np.float64])


@compared
def test_floats_of_six_bits(draw):
    for dtype, count in itertools.product(
        [ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn], [1, 6, 64]
    ):
        every = np.arange(count, dtype=np.uint8)[::-1].view(dtype)
        to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        yield exact_types("Cast", every, to=1, opset=28, oracle=[np.float32(every)])
        x = draw(count * 999) ** 3 * 40
        yield exact_types("Cast", x, to=to, opset=28, oracle=[x.astype(dtype)])
        half = scalar(0.5, np.float32)
        y = (x * 2).astype(dtype)
        yield exact_types("QuantizeLinear", x, half, output_dtype=to, opset=28, oracle=[y])
        yield exact_types("DequantizeLinear", y, half, opset=28, oracle=[np.float32(y) / 2])
