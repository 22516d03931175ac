"""What onnxruntime's quantisers and optimisers and skl2onnx write, node by node against it."""

import functools
import itertools

import numpy as np
from differential import compared, exact_types, ints, microsoft, ort, scalar, strings
from onnx import helper

BOTH = [0, 1]
BYTES = [np.uint8, np.int8]
exact = functools.partial(microsoft, floats=[])


def quantisation(draw, dtype, scale):
    zero = draw.ints(low=100, high=150) + np.iinfo(dtype).min
    return scalar(scale, np.float32), scalar(zero, dtype)


@compared
def test_operators_on_bytes(draw):
    for dtype, scales in itertools.product(BYTES, [(0.031, 0.047, 0.043), (0.5, 0.25, 0.5)]):
        a, b, y = (quantisation(draw, dtype, scale) for scale in scales)
        x, other = draw.bytes(dtype, 2, 5, 6, 7), draw.bytes(dtype, 2, 5, 6, 7)
        for right in [other, other[0, :, :1, :1], other[0, 0, 0, 0]]:
            yield exact("QLinearMul", x, *a, np.array(right), *b, np.array(y[0] * 32), y[1])
        yield exact("QLinearLeakyRelu", x, *a, *y, alpha=0.2)
        yield exact("QLinearLeakyRelu", x, a[0], None, y[0], None)
        unit = scalar(1 / 256, np.float32), scalar(np.iinfo(dtype).min, dtype)
        yield exact("QLinearSigmoid", x, *a, *unit)
        yield exact("QLinearConcat", *y, x, *a, other, *b, x, *y, axis=-2)
        yield exact("QLinearWhere", draw(6, 1) > 0, x, *a, other, *b, *y)
        for last, pads, counted in itertools.product(BOTH, BOTH, BOTH):
            window = {"kernel_shape": [2, 3], "strides": [2, 1], "pads": [pads] * 4}
            options = {"channels_last": last, "count_include_pad": counted}
            yield exact("QLinearAveragePool", x, *a, *a, **window, **options)
        yield exact("NhwcMaxPool", x, kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1)
        w = draw.ints(4, 7, 3, 3, low=-60, high=60, dtype=np.int8), b[0], scalar(0, np.int8)
        bias = draw.ints(4, high=999, dtype=np.int32)
        yield exact("QLinearConv", x, *a, *w, np.array(y[0] * 177), y[1], bias, channels_last=1)


@compared
def test_quantised_gemm(draw):
    biases = [(), (1,), (7,), (1, 7), (5, 1), (5, 7)]
    for dtype, flip_a, flip_b, c in itertools.product(BYTES, BOTH, BOTH, biases):
        a = draw.bytes(dtype, *((8, 5) if flip_a else (5, 8))), *quantisation(draw, dtype, 0.5)
        b = draw.ints(*((7, 8) if flip_b else (8, 7)), low=-60, high=60, dtype=np.int8)
        weights = b, scalar(0.25, np.float32), scalar(0, np.int8)
        bias = np.array(draw.ints(*c, low=-9999, high=9999, dtype=np.int32))
        y = quantisation(draw, dtype, 33.3)
        yield exact("QGemm", *a, *weights, bias, *y, transA=flip_a, transB=flip_b)


@compared
def test_quantised_softmax(draw):
    for dtype, opset, axis, steps in itertools.product(BYTES, [11, 13], [1, -1], [256, 200.5]):
        y = scalar(1 / steps, np.float32), scalar(np.iinfo(dtype).min, dtype)
        inputs = draw.bytes(dtype, 2, 5, 7), *quantisation(draw, dtype, 0.02), *y
        # The attribute has the name of one of `node_cases`' own parameters.
        for case in exact("QLinearSoftmax", *inputs, axis=axis, oracle=[]):
            case.model.graph.node[0].attribute.append(helper.make_attribute("opset", opset))
            case.expected = ort(case.model, case.feeds)
            yield [case]


@compared
def test_conversions_and_other_twins(draw):
    x = draw(4, 3) * 9
    for dtype in [*BYTES, np.int16, np.uint16]:
        for shape, axis in [((), {}), ((3,), {"axis": 1}), ((4,), {"axis": 0})]:
            scale, zero = draw(*shape, low=0.05, high=0.1), draw.ints(*shape, dtype=dtype)
            yield exact("QuantizeLinear", x, scale, zero, **axis)
            yield exact("DequantizeLinear", draw.bytes(dtype, 4, 3), scale, zero, **axis)
    yield microsoft("Trilu", x, scalar(1), upper=0)
    yield microsoft("GridSample", draw(1, 2, 4, 5), draw(1, 3, 3, 2), mode="bicubic")
    yield microsoft("TransposeMatMul", x, x, transA=1, alpha=0.5, floats=[])
    yield exact_types("LayerNormalization", x, draw(3), draw(3), opset=11)


@compared
def test_layers_with_activations(draw):
    conv = draw(1, 4, 6, 5) * 3, draw(6, 2, 3, 3), draw(6)
    for name, parameters in [
        ("Relu", None),
        ("Tanh", None),
        ("Sigmoid", None),
        ("LeakyRelu", [0.2]),
        ("Clip", [-0.5, 2.0]),
        ("HardSigmoid", [0.3, 0.4]),
    ]:
        options = {"activation": name, "activation_params": parameters, "group": 2}
        yield microsoft("FusedConv", *conv, **options)
        yield microsoft("FusedConv", *conv, draw(1, 6, 6, 5), pads=[1] * 4, **options)
    alpha, beta, gamma = (
        {"activation_alpha": 0.7},
        {"activation_beta": 0.3},
        {"activation_gamma": 2.0},
    )
    for names, parameters in [
        ("Relu Sigmoid Tanh Softplus Softsign", {}),
        ("Elu LeakyRelu ThresholdedRelu", alpha),
        ("HardSigmoid ScaledTanh ParametricSoftplus", alpha | beta),
        ("Selu", alpha | gamma),
    ]:
        for name in names.split():
            options = {"activation": name, "transB": 1, "alpha": 2.0, **parameters}
            yield exact("FusedGemm", draw(3, 5), draw(4, 5), draw(4), **options)


def byte_weights(draw, dtype, *shape, scales=()):
    """Seven bits, as `reduce_range` gives, since onnxruntime's products may saturate with eight."""
    middle = 0 if dtype == np.int8 else 64
    values = draw.ints(*shape, low=middle - 60, high=middle + 60, dtype=dtype)
    return values, draw(*scales, low=0.005, high=0.01), np.full(scales, middle, dtype)


@compared
def test_products_of_dynamic_quantisation(draw):
    x, a, a_rest = (
        draw(2, 5, 12),
        draw.bytes(np.uint8, 2, 5, 12),
        quantisation(draw, np.uint8, 0.01),
    )
    for dtype, scales in itertools.product(BYTES, [(), (36,)]):
        w, scale, zero = byte_weights(draw, dtype, 12, 36, scales=scales)
        for bias in [None, draw(36)]:
            yield exact("DynamicQuantizeMatMul", x, w, scale, zero, bias)
            yield exact("MatMulIntegerToFloat", a, w, a_rest[0], scale, a_rest[1], zero, bias)
        for mask, causal in itertools.product([None, ints(5, 2, dtype=np.int32)], BOTH):
            inputs = a, w, draw(36), a_rest[0], scale, mask, a_rest[1], zero
            yield exact("QAttention", *inputs, num_heads=3, unidirectional=causal)
        past = draw(2, 2, 3, 4, 4)
        inputs = a, w, draw(36), a_rest[0], scale, None, a_rest[1], zero, past
        yield exact("QAttention", *inputs, num_heads=3, unidirectional=1, outputs=2)


@compared
def test_quantised_embedding_layer(draw):
    ids, kinds = (draw.ints(2, 3, high=high, dtype=np.int32) for high in (10, 2))
    mask = ints([1, 1, 0], [1, 0, 0], dtype=np.int32)
    for dtype, has_kinds in itertools.product(BYTES, BOTH):
        tables = [byte_weights(draw, dtype, *rows, 19) for rows in [[10], [5], [2], [], []]]
        if not has_kinds:
            tables[2] = [None] * 3
        values, scales, zeros = zip(*tables, strict=True)
        inputs = ids, kinds if has_kinds else None, *values, mask, *scales, *zeros
        yield exact("QEmbedLayerNormalization", *inputs, outputs=2)


@compared
def test_quantised_lstm(draw):
    for dtype, by_column, (direction, count) in itertools.product(
        BYTES, BOTH, [("forward", 1), ("reverse", 1), ("bidirectional", 2)]
    ):
        scales = (count, 20) if by_column else (count,)
        w, r = (byte_weights(draw, dtype, count, depth, 20, scales=scales) for depth in (7, 5))
        x, bias, state = draw(4, 3, 7), draw(count, 40), (draw(count, 3, 5), draw(count, 3, 5) * 3)
        for lengths, peepholes, options in [
            (None, None, {}),
            (ints(4, 4, 4, dtype=np.int32), draw(count, 15), {"clip": 0.8}),
        ]:
            inputs = x, w[0], r[0], bias, lengths, *state, peepholes, *w[1:], *r[1:]
            options |= {"hidden_size": 5, "direction": direction, "outputs": 3}
            yield exact("DynamicQuantizeLSTM", *inputs, **options)


@compared
def test_bitsandbytes_weights(draw):
    for kind, (depth, columns) in itertools.product(BOTH, [(32, 5), (7, 19)]):
        count = depth * columns
        weights = draw.bytes(np.uint8, -(-count // 2)), draw(-(-count // 16), low=0)
        sizes = {"K": depth, "N": columns, "block_size": 16, "quant_type": kind}
        yield microsoft("MatMulBnb4", draw(2, 3, depth), *weights, **sizes)
        # onnxruntime's CPU kernel gets the sizes wrong for the product's backward form.
        identity = microsoft("MatMulBnb4", np.eye(depth, dtype=np.float32), *weights, **sizes)
        x, matrix = draw(2, 3, columns), next(iter(identity)).expected[0]
        yield exact("MatMulBnb4", x, *weights, transB=0, oracle=[x @ matrix.T], **sizes)


@compared
def test_tokenizer(draw):
    texts = strings("The red fox, a hen.", "", "größe  42;x_y\nü", "aaa ab")
    ways = [{"tokenexp": one} for one in ["[a-zA-Z0-9_]+", r"\b\w\w+\b", "a|ab|a*", "^."]]
    ways += [{"separators": one} for one in [[" "], ["[ ,.]+", ";", "e"], ["^a", "x$"]]]
    for way, mark, least in itertools.product(ways, BOTH, [1, 2]):
        for x in [texts, texts.reshape(2, 2), texts[1:2], texts[:0]]:
            yield exact("Tokenizer", x, mark=mark, mincharnum=least, pad_value="#", **way)
    # Between the bytes of a character there is no place to cut.
    for way, tokens in [({"tokenexp": r"\B"}, []), ({"separators": [r"\B"]}, ["aéb"])]:
        wanted = [strings(*tokens).reshape(1, -1)]
        settings = {"mark": 0, "mincharnum": 1, "pad_value": "#"} | way
        yield exact("Tokenizer", strings("aéb"), oracle=wanted, **settings)
    for way in [{"tokenexp": "."}, {"separators": [""]}]:
        yield exact("Tokenizer", texts, mark=1, mincharnum=1, pad_value="#", **way)


@compared
def test_hashes_and_distances(draw):
    words = strings("", "a", "ab", "abc", "abcd", "größer als acht")
    for x, positive in itertools.product([words, ints(-1, 3), ints(7, dtype=np.int32)], BOTH):
        yield exact("MurmurHash3", x, positive=positive, seed=42)
    for metric in ["sqeuclidean", "euclidean"]:
        yield microsoft("CDist", draw(4, 9), draw(7, 9), metric=metric, floats=[np.float64])
