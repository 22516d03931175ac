"""Operators that move elements, and those on images and text, against other engines."""

import itertools
import re

import numpy as np
from differential import compared, exact_types, ints, node_cases, reference, scalar, strings

BOTH = [0, 1]
REDUCTIONS = {
    "none": lambda _, new: new,
    "add": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


@compared
def test_padding_and_tiling(draw):
    x = draw(3, 4, 5)
    for mode, _ in itertools.product(["constant", "reflect", "edge", "wrap"], range(6)):
        pads = draw.ints(6, high=8) * draw.ints(6, high=2)
        yield exact_types("Pad", x, pads, mode=mode, oracle=reference)
        cropped = np.pad(x[:, 1:, :-2], [(0, 0), (0, 2), (1, 0)], mode)
        yield exact_types("Pad", x, ints(0, -1, 1, 0, 2, -2), mode=mode, oracle=[cropped])
    yield node_cases("Pad", x, ints(1, 2), scalar(7, np.float32), ints(-2, dtype=np.int32))
    yield node_cases("Pad", x, opset=9, pads=[0, 1, 0, 2, 0, 1], value=1.5)
    yield exact_types("Pad", draw(2, 0), ints(0, 1, 1, 1), oracle=reference)
    yield exact_types("Pad", strings("a"), ints(1, 2), oracle=[strings("", "a", "", "")])
    for shape, axes in [([2, 7, 2], None), ([6, 1], [-1, 1])]:
        yield node_cases("CenterCropPad", x, ints(*shape), axes=axes)
    for repeats in [(1, 1, 1), (2, 1, 1), (1, 3, 2), (2, 0, 1)]:
        yield node_cases("Tile", x, ints(*repeats))
    yield exact_types("Tile", strings(["a"], ["b"]), ints(2, 3))
    yield exact_types("Tile", draw(), ints(), oracle=reference)


@compared
def test_rearrangements(draw):
    for mode in ["DCR", "CRD"]:
        yield node_cases("DepthToSpace", draw(2, 18, 2, 5), blocksize=3, mode=mode)
    yield node_cases("SpaceToDepth", draw(2, 2, 6, 9), blocksize=3)
    for upper, k in itertools.product(BOTH, [-9, -1, 0, 2, 9]):
        yield node_cases("Trilu", draw(2, 4, 5), scalar(k), upper=upper)
        yield exact_types("EyeLike", draw(4, 5), k=k, dtype=7 if upper else None, oracle=reference)
    for time in BOTH:
        x, lengths = draw(4, 4, 3), ints(1, 4, 3, 2)
        yield node_cases("ReverseSequence", x, lengths, time_axis=time, batch_axis=1 - time)


@compared
def test_indexing(draw):
    x = draw(4, 5, 6)
    for axis, dtype in itertools.product([0, 1, -1], [np.int32, np.int64]):
        indices = draw.ints(3, 5, 2, low=-4, high=4, dtype=dtype)
        yield node_cases("GatherElements", x, indices, axis=axis)
        yield exact_types("Scatter", x, indices, draw(3, 5, 2), axis=axis, opset=10)
        for how in REDUCTIONS:
            yield exact_types(
                "ScatterElements", x, indices, draw(3, 5, 2), axis=axis, reduction=how
            )
    for depth, how in itertools.product([1, 2, 3], REDUCTIONS):
        indices, updates = draw.ints(2, 3, depth, low=-4, high=4), draw(2, 3, *x.shape[depth:])
        for dtype in [np.float32, np.int16]:
            data, more = (x * 9).astype(dtype), (updates * 9).astype(dtype)
            y = data.copy()
            for place, update in zip(
                indices.reshape(6, -1), more.reshape(6, *x.shape[depth:]), strict=True
            ):
                y[*place] = REDUCTIONS[how](y[*place], update)
            yield exact_types("ScatterND", data, indices, more, reduction=how, oracle=[y])
    yield exact_types("ScatterND", strings("a", "b"), ints([1]), strings("c"))
    for mode, starts in [("linear", ints(0, 1, 3, 2)), ("circular", ints(4, 9, 0, 3))]:
        options = {"opset": 24, "mode": mode, "oracle": reference}
        yield node_cases("TensorScatter", x, draw(4, 2, 6), starts, **options)
    for axis in [0, 1, -1]:
        indices = draw.ints(3, 4, low=-7, high=7)
        yield node_cases("OneHot", indices, scalar(5), draw(2), axis=axis)


@compared
def test_normalisations(draw):
    for shape in [(2, 6, 19), (1, 6, 5, 7)]:
        x = draw(*shape, low=3, high=5)
        yield node_cases("InstanceNormalization", x, draw(6), draw(6), oracle=reference)
        yield node_cases("GroupNormalization", x - 4, draw(6), draw(6), num_groups=2)
        scale, bias = draw(3), draw(3)
        groups = x.reshape(len(x), 3, -1).astype(float)
        y = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
        y = (y * scale[:, None] + bias[:, None]).reshape(shape).astype(np.float32)
        yield exact_types("GroupNormalization", x, scale, bias, opset=18, num_groups=3, oracle=[y])
    x = draw(2, 7, 3, 5)
    mean, variance, channels = (
        x.mean((0, 2, 3)),
        x.var((0, 2, 3)),
        [draw(7, low=0) for _ in range(4)],
    )
    trained, *_ = exact_types("BatchNormalization", x, *channels, training_mode=1, outputs=3)
    wanted = [*trained.expected, mean, variance]
    yield exact_types("BatchNormalization", x, *channels, opset=9, outputs=5, oracle=wanted)
    mixed = [one.astype(np.float64) for one in channels]
    yield exact_types("BatchNormalization", x, *mixed, oracle=reference)
    for p, axis in itertools.product([1, 2], [0, -1]):
        yield node_cases("LpNormalization", x * (x[..., :1] > 0), p=p, axis=axis)
    yield node_cases("MeanVarianceNormalization", x, axes=[1, 3])
    for beta in [0.75, 0.4]:
        yield node_cases("LRN", x, size=3, alpha=0.5, beta=beta, bias=2.0)
    for name in ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"]:
        for how, weights in itertools.product(["mean", "sum", "none"], [None, draw(7, low=0)]):
            target = draw.ints(2, 3, 5, low=-1, high=7)
            yield node_cases(name, x, target, weights, reduction=how, ignore_index=-1)


@compared
def test_windows_over_images(draw):
    x = draw(2, 6, 9, 8)
    window = {"strides": [2, 1], "pads": [1, 0, 2, 1], "dilations": [1, 2]}
    for p, ceil in itertools.product([1, 2, 3], BOTH):
        yield node_cases("LpPool", x, p=p, kernel_shape=[3, 2], ceil_mode=ceil, **window)
        yield node_cases("GlobalLpPool", x, p=p)
    for group in [1, 2]:
        yield node_cases("Conv", x, draw(4, 6 // group, 3, 2), draw(4), group=group, **window)
        w = draw(6, 2, 3, 2)
        yield node_cases("ConvTranspose", x, w, draw(2 * group), group=group, **window)
        inputs = x, draw(4, 6 // group, 3, 2), draw(2, 36, 5, 7) * 3, draw(4), draw(2, 18, 5, 7)
        yield node_cases("DeformConv", *inputs, group=group, offset_group=3, **window)
    yield node_cases("Conv", draw(1, 2, 4, 5, 6), draw(3, 2, 2, 2, 3), auto_pad="SAME_LOWER")
    yield node_cases("Col2Im", draw(2, 12, 35), ints(9, 8), ints(3, 2), **window)
    places = draw.generator.permutation(96)[:24].reshape(1, 2, 3, 4)
    yield node_cases("MaxUnpool", draw(1, 2, 3, 4), places, kernel_shape=[2, 2], strides=[2, 2])


@compared
def test_recurrent_layers_in_every_float(draw):
    for name, gates, more in [
        ("RNN", 1, {}),
        ("GRU", 3, {}),
        ("GRU", 3, {"linear_before_reset": 1}),
        ("LSTM", 4, {}),
        ("LSTM", 4, {"input_forget": 1}),
    ]:
        weights = draw(2, 5 * gates, 3), draw(2, 5 * gates, 5), draw(2, 10 * gates)
        inputs = [draw(4, 3, 3), *weights, ints(4, 1, 3, dtype=np.int32), draw(2, 3, 5)]
        inputs += [draw(2, 3, 5), draw(2, 15)] if name == "LSTM" else []
        outputs = 3 if name == "LSTM" else 2
        yield node_cases(
            name, *inputs, hidden_size=5, direction="bidirectional", outputs=outputs, **more
        )


@compared
def test_sampling(draw):
    paddings = ["zeros", "border", "reflection"]
    for mode, padding, aligned in itertools.product(["linear", "nearest", "cubic"], paddings, BOTH):
        options = {"mode": mode, "padding_mode": padding, "align_corners": aligned}
        yield node_cases("GridSample", draw(2, 3, 5, 6), draw(2, 4, 7, 2) * 2.5, **options)
        if mode != "cubic":
            yield exact_types("GridSample", draw(1, 2, 3, 1, 4), draw(1, 2, 2, 3, 3) * 2, **options)
    for aligned in BOTH:
        yield node_cases("AffineGrid", draw(2, 2, 3), ints(2, 1, 3, 5), align_corners=aligned)
        yield node_cases("AffineGrid", draw(1, 3, 4), ints(1, 1, 2, 3, 4), align_corners=aligned)
    x = draw(2, 3, 9, 11)
    corners = draw(6, 2, low=-4, high=18)
    rois = np.concatenate([corners, corners + draw(6, 2, low=0, high=12)], 1)
    images = draw.ints(6, high=2)
    for mode, ratio, opset in itertools.product(["avg", "max"], [0, 2], [10, 16]):
        options = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5, "opset": opset}
        yield node_cases("RoiAlign", x, rois, images, mode=mode, sampling_ratio=ratio, **options)
    numbered = np.concatenate([images[:, None].astype(np.float32), rois], 1)
    yield node_cases("MaxRoiPool", x, numbered, pooled_shape=[2, 3], spatial_scale=0.5)


@compared
def test_resizing_in_older_forms_and_other_types(draw):
    x, scales = draw(1, 2, 3, 4), np.array([1, 1, 2, 1.5], np.float32)
    for mode in ["nearest", "linear"]:
        yield node_cases("Upsample", x, opset=7, scales=scales.tolist(), mode=mode)
        yield exact_types("Upsample", x, scales, opset=9, mode=mode)
    for values in [ints(2**60 + 1, -3), strings("a", "b"), ints(0, 255, dtype=np.uint8)]:
        yield exact_types("Resize", values, None, None, ints(6), oracle=[values.repeat(3)])
        yield exact_types("Resize", values, scales[2:3], opset=10, oracle=[values.repeat(2)])
    ramp = [ints(0, 64, 191, 255, dtype=np.uint8)]
    yield exact_types("Resize", ramp[0][::3], None, None, ints(4), mode="linear", oracle=ramp)


@compared
def test_text(draw):
    yield exact_types("StringConcat", strings(["a"], [""]), strings("é", "", "c"))
    lines = strings("a b  c", "", "  ", " x,,y ", "one,")
    for delimiter, most in itertools.product([None, ",", "  "], [None, 0, 1]):
        parts = [line.split(delimiter, -1 if most is None else most) for line in lines]
        rows = strings(*(row + [""] * (max(map(len, parts)) - len(row)) for row in parts))
        wanted = [rows, ints(*map(len, parts))]
        yield exact_types(
            "StringSplit", lines, delimiter=delimiter, maxsplit=most, outputs=2, oracle=wanted
        )
    words = strings("Été", "ДОМ", "the", "The")
    options = {"stopwords": ["THE", "дом"], "case_change_action": "UPPER"}
    yield exact_types("StringNormalizer", words, oracle=[strings("ÉTÉ")], **options)
    yield exact_types("StringNormalizer", words[None, 1:], oracle=[strings([""])], **options)
    for mode, skip, shortest in itertools.product(["TF", "IDF", "TFIDF"], [0, 2], [1, 2]):
        yield exact_types(
            "TfIdfVectorizer",
            draw.ints(3, 20, high=4),
            mode=mode,
            min_gram_length=shortest,
            max_gram_length=3,
            max_skip_count=skip,
            pool_int64s=[0, 2, 1, 2, 2, 2, 1, 2, 3],
            ngram_counts=[0, 2, 6],
            ngram_indexes=[4, 0, 1, 3, 2],
            weights=[0.5, 1.0, 2.0, 3.0, 4.0],
        )


@compared
def test_random_regular_expressions(draw):
    atoms = ["a", "b", "é", ".", "[ab]", "[^a]", r"\d", r"\W", "[a-c1]", r"\.", r"\x61", "(?i:B)"]

    def pattern(depth):
        parts = []
        for _ in range(draw.one_of([1, 2, 3])):
            nests = depth > 0 and draw.one_of([0, 0, 1])
            atom = f"({pattern(depth - 1)}|{pattern(depth - 1)})" if nests else draw.one_of(atoms)
            parts += [atom, draw.one_of(["", "", "*", "+", "?", "{2}", "{0,2}", "{1,}", "*?"])]
            parts.append(draw.one_of([""] * 9 + [r"\b", "^", "$"]))
        return "".join(parts)

    texts = ["".join(t) for n in range(4) for t in itertools.product("ab1.é", repeat=n)]
    for _ in range(150):
        spelling = pattern(2)
        wanted = np.array([re.fullmatch(spelling, text, re.ASCII) is not None for text in texts])
        yield exact_types("RegexFullMatch", strings(*texts), pattern=spelling, oracle=[wanted])
    for spelling in [
        "[[:alpha:]]+[[:^alpha:]]",
        r"\Qa.\E1?",
        "[]a-]+",
        "a{,2}",
        "(?P<n>a)(?s).",
        "a|",
    ]:
        yield exact_types("RegexFullMatch", strings(*texts, "]-", "a{,2}", "a\n"), pattern=spelling)
    # A matcher that backtracks would never finish this.
    yield exact_types(
        "RegexFullMatch", strings("a" * 9999), pattern="(a*)*b", oracle=[np.array([False])]
    )


@compared
def test_corners(draw):
    image = draw(1, 2, 5, 5)
    for window in [{}, {"pads": [1] * 4}]:
        window = window | {"kernel_shape": [2, 2], "strides": [2, 2]}
        pooled, *_ = exact_types("MaxPool", image, outputs=2, **window)
        wanted = np.zeros_like(image)
        wanted.flat[pooled.expected[1]] = pooled.expected[0]
        yield exact_types(
            "MaxUnpool", *pooled.expected, ints(*image.shape), oracle=[wanted], **window
        )
    for stash in [10, 11]:
        yield node_cases("LayerNormalization", image, draw(5), stash_type=stash)
    yield exact_types("Hardmax", draw(2, 0), oracle=[draw(2, 0)])
    yield exact_types("LRN", draw(0, 1, 1, 1), size=1, oracle=[draw(0, 1, 1, 1)])
    yield exact_types("GlobalLpPool", draw(1, 3, 0), oracle=[draw(1, 3, 1) * 0])
    yield exact_types("OneHot", ints(-1), scalar(2), ints(0, 1), opset=9, oracle=[ints([0, 0])])
    yield exact_types("Attention", image, image, image, opset=23, scale=0.0, oracle=reference)
    large = ints([2**53 + 1])
    yield exact_types("Gemm", large, ints([1]), alpha=-1.0, oracle=[-large])
    beyond = np.array([np.inf, -np.inf, 0], np.float32)
    yield exact_types("Cast", strings("1e400", "-1e400", "1e-400"), to=1, oracle=[beyond])
    yield exact_types("RegexFullMatch", strings("abb", "abab"), pattern=r"\Qab\E*")
