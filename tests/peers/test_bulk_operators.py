"""The paths that operators take only for long rows, many rows or few channels."""

import itertools

import numpy as np
from differential import ML, compared, exact_types, ints, reference, scalar
from onnx import helper

TYPES = [np.float32, np.float16, np.float64, np.int64, np.int32, np.int8, np.uint8, np.bool_]


@compared
def test_casts_and_logic(draw):
    for old, new in itertools.permutations(TYPES, 2):
        to = helper.np_dtype_to_tensor_dtype(np.dtype(new))
        yield exact_types(
            "Cast", (draw(83, low=0, high=99) * draw.ints(83, high=2)).astype(old), to=to
        )
    yield exact_types("Cast", (np.arange(-41, 42) << 56) + (1 << 32) + 1, to=1)
    for shape in [(67, 3), (3,), (67, 1), ()]:
        a, b = draw(5, 67, 3), np.asarray(draw(*shape))
        for op_type in ["And", "Or", "Xor"]:
            yield exact_types(op_type, a > 0, np.asarray(b > 0))
        for op_type in ["Less", "Sub", "Max"]:
            yield exact_types(op_type, a, b)
        yield exact_types("Where", np.asarray(b > 0), a, b)
        yield exact_types("Where", a > 0, b, a)


@compared
def test_short_rows(draw):
    for length in [1, 2, 3, 4, 7, 8, 15, 17]:
        x, row = draw(131, length, low=-9, high=9), draw(length, low=1, high=2)
        yield exact_types("Softmax", x)
        yield exact_types("LogSoftmax", x)
        yield exact_types("LayerNormalization", x, row, row)
        yield exact_types("BatchNormalization", x, row, row, row, row)
        yield exact_types("ReduceSum", x, ints(1))
        yield exact_types("Split", x, outputs=length, num_outputs=length, axis=1)
        yield exact_types("Concat", x, -x, axis=1)
        yield exact_types("Compress", x, draw(131) > 0, axis=0)
        for axis, flag in itertools.product([0, 1], repeat=2):
            yield exact_types("CumSum", x, scalar(axis), exclusive=flag, reverse=flag)
        yield exact_types("MatMul", x.astype(np.float64), draw(length, 37).astype(np.float64))


@compared
def test_searches_with_ties(draw):
    for length, largest in itertools.product([15, 16, 19, 100], [0, 1]):
        x = draw.ints(23, length, high=9, dtype=np.float32)
        for axis, last in itertools.product([0, 1], repeat=2):
            op_type = "ArgMax" if largest else "ArgMin"
            yield exact_types(op_type, x, axis=axis, select_last_index=last)
        for k in [1, 2, length // 2]:
            order = np.argsort(-x if largest else x, kind="stable")[:, :k]
            expected = [np.take_along_axis(x, order, 1), order]
            yield exact_types("TopK", x, ints(k), outputs=2, largest=largest, oracle=expected)
    x[3, 50], x[4, 0], x[5, -1], x[6, 7:9] = np.nan, np.nan, np.nan, [np.inf, -np.inf]
    yield exact_types("ArgMax", x, axis=1, oracle=reference)


@compared
def test_images_of_few_channels(draw):
    for channels in [1, 2, 3, 4, 19]:
        x = draw(2, channels, 21, 37)
        for image in [x, draw.bytes(np.uint8, *x.shape)]:
            yield exact_types("Transpose", image, perm=[0, 2, 3, 1])
            yield exact_types("Transpose", image.transpose(0, 2, 3, 1).copy(), perm=[0, 3, 1, 2])
        for outputs in [1, 2]:
            yield exact_types("MaxPool", x, kernel_shape=[3, 2], strides=[2, 2], outputs=outputs)
        yield exact_types("AveragePool", x, kernel_shape=[5, 5], pads=[2] * 4)
        for window, stride in [([2, 2], 2), ([3, 3], 1), ([1, 3], 3), ([3, 3], 2)]:
            wide = draw(1, channels, 5, 133)
            yield exact_types("AveragePool", wide, kernel_shape=window, strides=[stride] * 2)
        yield exact_types("Pad", x, ints(0, 0, 3, 2, 0, 0, 1, 4), mode="reflect")
        for aligned, padding in itertools.product([0, 1], ["zeros", "border", "reflection"]):
            grid = draw(2, 9, 33, 2, low=-1.2, high=1.2)
            yield exact_types("GridSample", x, grid, align_corners=aligned, padding_mode=padding)
        for taps, stride in [(2, 2), (4, 2), (3, 2), (16, 8)]:
            w = draw(24, channels, taps, taps)
            yield exact_types("ConvTranspose", draw(2, 24, 5, 9), w, strides=[stride] * 2)
        yield exact_types("ConvTranspose", draw(2, 33, 40), draw(33, channels, 64), strides=[16])


@compared
def test_linear_models(draw):
    for features in [1, 4, 30]:
        yield exact_types(
            "LinearClassifier",
            draw(150, features),
            domain=ML,
            opset=1,
            outputs=2,
            coefficients=draw(3 * features).tolist(),
            intercepts=draw(3).tolist(),
            classlabels_ints=[5, 6, 7],
            post_transform="SOFTMAX",
        )
