"""Attention, and the operators of com.microsoft, against other engines."""

import dataclasses
import itertools

import ml_dtypes
import numpy as np
from differential import compared, ints, microsoft, node_cases, reference, scalar

BOTH = [0, 1]


@compared
def test_attention(draw):
    options = {"opset": 24, "oracle": reference}
    for (heads, shared), steps, causal in itertools.product([(2, 2), (6, 2)], [1, 19], BOTH):
        q, k, v = draw(2, heads, steps, 9), draw(2, shared, steps, 9), draw(2, shared, steps, 5)
        past = draw(2, shared, 4, 9), draw(2, shared, 4, 5)
        mask = draw(*draw.one_of([(), (heads,), (2, 1)]), steps, steps + 4)
        yield node_cases("Attention", q, k, v, mask, *past, outputs=3, is_causal=causal, **options)
        flat = [x.transpose(0, 2, 1, 3).reshape(2, steps, -1) for x in (q, k, v)]
        counts = {"q_num_heads": heads, "kv_num_heads": shared}
        yield node_cases("Attention", *flat, is_causal=causal, scale=0.7, **counts, **options)
    q, k = draw(2, 4, 3, 8), draw(2, 2, 7, 8)
    for stage in [1, 2, 3]:
        shown = {"outputs": [1, 0, 0, 1], "qk_matmul_output_mode": stage}
        whole = list(
            node_cases(
                "Attention",
                q,
                k,
                k,
                draw(3, 7),
                softcap=0.5,
                **shown,
                **options | {"oracle": first_and_last},
            )
        )
        yield whole
    yield node_cases("Attention", q, k, k, draw(2, 1, 3, 6), None, None, ints(2, 6), **options)
    seen = np.array([[True] * 7, [True] + [False] * 6, [False] * 7])
    for cap in [0.0, 2.0]:
        yield node_cases("Attention", q, k, k, seen, softcap=cap, opset=24, oracle=reference)


def first_and_last(model, feeds):
    """The reference needs a name for each output."""
    named = type(model).FromString(model.SerializeToString())
    named.graph.node[0].output[1:3] = ["unused1", "unused2"]
    return reference(named, feeds)


@compared
def test_windows_and_lengths_go_by_the_querys_position(draw):
    q, k, past = draw(2, 2, 3, 8), draw(2, 1, 7, 8), draw(2, 1, 4, 8)
    sides = [(-1, -1), (0, 0), (2, -1), (-1, 1), (1, 2), (99, 2**62)]
    for (left, right), causal in itertools.product(sides, BOTH):
        options = {"left_window_size": left, "right_window_size": right, "is_causal": causal}
        options |= {"opset": 25, "oracle": reference, "floats": [np.float64]}
        yield node_cases("Attention", q, k, k, **options)
        yield node_cases("Attention", q, k, k, None, past, past, outputs=3, **options)
        # The first item has fewer keys than queries.
        yield node_cases("Attention", q, k, k, None, None, None, ints(2, 6), **options)


@compared
def test_only_a_query_that_sees_no_key_gives_zeros(draw):
    for cap, spoilt, queries in itertools.product([0.0, 2.0], range(3), [1, 5]):
        q, k, mask = draw(1, 2, queries, 8), draw(1, 2, 300, 8), draw(2, queries, 300)
        mask[1, 0] = -np.inf
        [q[0, :, 0], k[0, :, 280], mask[:1, 0]][spoilt][:, 3] = np.nan
        options = {"opset": 24, "oracle": reference, "softcap": cap}
        yield node_cases("Attention", q, k, draw(1, 2, 300, 4), mask, **options)


@compared
def test_layers_with_state(draw):
    options = {"opset": 27, "oracle": reference, "outputs": 2, "floats": [np.float16]}
    for rule, wide in itertools.product(["linear", "gated", "delta", "gated_delta"], BOTH):
        decay = draw(2, 3, 10 if wide else 2, high=0) if "gated" in rule else None
        beta = draw(2, 3, 2 if wide else 1, low=0) if "delta" in rule else None
        inputs = draw(2, 3, 20), draw(2, 3, 10), draw(2, 3, 38), draw(2, 2, 5, 19), decay, beta
        yield node_cases(
            "LinearAttention", *inputs, update_rule=rule, q_num_heads=4, kv_num_heads=2, **options
        )
    for length, activation in itertools.product([1, 2, 21], ["none", "silu"]):
        inputs = draw(2, 3, length), draw(3, 1, 4), draw(3), draw(2, 3, 3)
        yield node_cases("CausalConvWithState", *inputs, activation=activation, **options)
        for dilation, last in itertools.product([1, 2], BOTH):
            x, past = draw(2, 3, length), draw(2, 3, 3 * dilation)
            x, past = (one.swapaxes(1, 2).copy() if last else one for one in (x, past))
            own = {"activation": activation, "dilation": dilation, "channels_last": last, "ndim": 1}
            yield microsoft("CausalConvWithState", x, *inputs[1:3], past, outputs=2, **own)


@compared
def test_rotary_embeddings(draw):
    for interleaved, shape, pairs in itertools.product(BOTH, [(2, 3, 24), (2, 2, 3, 12)], [6, 2]):
        x, caches, places = draw(*shape), (draw(9, pairs), draw(9, pairs)), draw.ints(2, 3, high=9)
        options = {"interleaved": interleaved, "num_heads": 2, "rotary_embedding_dim": 2 * pairs}
        yield node_cases(
            "RotaryEmbedding", x, *caches, places, opset=23, floats=[np.float16], **options
        )
        yield microsoft("RotaryEmbedding", x, places, *caches, **options)
        yield microsoft("RotaryEmbedding", x, ints(4), *caches, **options)
    yield microsoft("RotaryEmbedding", draw(1, 3, 24), ints(0), draw(9, 4), draw(9, 4))


@compared
def test_group_query_attention(draw):
    def case(
        batch, steps, cached, lengths, *more, packed=False, keys=None, outputs=3, **attributes
    ):
        keys = steps if keys is None else keys
        q, k, v = draw(batch, steps, 64), draw(batch, keys, 32), draw(batch, keys, 32)
        new = [np.concatenate([q, k, v], 2), None, None] if packed else [q, k, v]
        past = draw(batch, 2, cached, 16), draw(batch, 2, cached, 16)
        sizes = ints(*lengths, dtype=np.int32) - 1, scalar(max(lengths), np.int32)
        heads = {"num_heads": 4, "kv_num_heads": 2}
        return microsoft(
            "GroupQueryAttention",
            *new,
            *past,
            *sizes,
            *more,
            outputs=outputs,
            **heads,
            **attributes,
        )

    # A float16 cache rounds the rotated keys, unless the turns are quarters.
    quarters = draw.ints(40, 8, high=4) * np.pi / 2
    caches = [turn(quarters).round().astype(np.float32) for turn in (np.cos, np.sin)]
    # A prompt, a next token, more of a prompt, and items of different lengths in a roomy cache.
    for sizes in [(2, 7, 0, [7, 7]), (1, 1, 6, [7]), (1, 3, 5, [8]), (2, 1, 20, [4, 9])]:
        yield case(*sizes)
        yield case(*sizes, packed=True, scale=0.4, softcap=1.5)
        yield case(*sizes, local_window_size=3)
        yield case(*sizes, smooth_softmax=1)
        for interleaved in BOTH:
            rotary = {"do_rotary": 1, "rotary_interleaved": interleaved}
            yield case(*sizes, *caches, **rotary)
            yield case(*sizes, draw(40, 8), draw(40, 8), floats=[], **rotary)
        bias = draw(1, 4, sizes[1], max(sizes[3]))
        yield case(*sizes, None, None, None, bias, draw(4))
        yield case(*sizes, *caches, draw.ints(*sizes[:2], high=20), do_rotary=1)
    # A layer that shares another's cache has no keys of its own.
    for sizes in [(1, 1, 4, [4]), (1, 2, 6, [5]), (2, 3, 3, [3, 3])]:
        yield case(*sizes, keys=0)
        yield case(*sizes, *caches, keys=0, do_rotary=1)
    # Only a cache as long as the window has all its rows specified, and only once it is full.
    sliding = {"sliding_window_cache": 1, "local_window_size": 3}
    for capacity, (batch, steps, lengths) in itertools.product(
        [3, 5], [(1, 1, [2]), (1, 1, [9]), (2, 1, [11, 4]), (1, 2, [7]), (1, 9, [9]), (1, 7, [20])]
    ):
        sizes = batch, steps, capacity, lengths
        bias = draw(1, 4, steps, max(lengths))
        for more in [(), (*caches, None, bias)]:
            for one in case(*sizes, *more, do_rotary=len(more) // 4, **sliding):
                yield [one if min(lengths) >= capacity == 3 else first_output_of(one)]


def first_output_of(case):
    del case.model.graph.output[1:]
    return dataclasses.replace(case, expected=case.expected[:1])


@compared
def test_multi_head_attention(draw):
    q, k, v = draw(2, 3, 12), draw(2, 5, 12), draw(2, 5, 18)
    masks = [None, ints(5, 2), ints([1, 1, 0, 1, 0], [0, 1, 1, 1, 1]), draw.ints(2, 3, 5, high=3)]
    for mask in masks:
        mask = None if mask is None else mask.astype(np.int32)
        yield microsoft(
            "MultiHeadAttention", q, k, v, draw(42), mask, draw(1, 3, 3, 5), num_heads=3
        )
    yield microsoft("MultiHeadAttention", q, draw(2, 3, 5, 4), draw(2, 3, 5, 4), num_heads=3)
    for queries, causal in itertools.product([q[:, :1], q], BOTH):
        options = {"num_heads": 3, "unidirectional": causal}
        cached = draw(2, 3, 5, 4), draw(2, 3, 5, 4)
        yield microsoft("MultiHeadAttention", queries, *cached, draw(36), **options)
        yield microsoft("MultiHeadAttention", queries, k, v, draw(42), **options)
        inputs = queries, queries / 2, -queries, None, None, None, *cached, ints(2, dtype=np.int32)
        yield microsoft("MultiHeadAttention", *inputs, outputs=3, **options)
    for causal in BOTH:
        past = draw(2, 3, 4, 4), draw(2, 3, 4, 4)
        inputs = q, draw(2, 3, 12), draw(2, 3, 12), None, None, None, *past
        yield microsoft(
            "MultiHeadAttention", *inputs, num_heads=3, unidirectional=causal, outputs=3
        )
        inputs = q, draw(12, 36), draw(36), None, np.stack(past)
        yield microsoft("Attention", *inputs, num_heads=3, unidirectional=causal, outputs=2)
    for mask in [ints(3, 1), ints(3, 2, 1, 0), ints([1, 0, 1], [1, 1, 0])]:
        inputs = q, draw(12, 30), draw(30), mask.astype(np.int32), None, draw(2, 3, 3, 3)
        yield microsoft("Attention", *inputs, num_heads=3, qkv_hidden_sizes=[12, 12, 6], scale=0.3)


@compared
def test_other_operators_of_optimised_exports(draw):
    x, skip, row = draw(2, 3, 19) * 3, draw(2, 3, 19), lambda: draw(19)
    yield microsoft("Gelu", x)
    yield microsoft("BiasGelu", x, row())
    yield microsoft("FastGelu", x, row())
    yield microsoft("QuickGelu", x)
    with_sum = {"outputs": [1, 0, 0, 1], "epsilon": 1e-3}
    yield microsoft("SkipLayerNormalization", x, skip[0], row(), row(), row(), **with_sum)
    yield microsoft("SkipSimplifiedLayerNormalization", x, skip, row(), row(), **with_sum)
    yield node_cases("SimplifiedLayerNormalization", x, row(), axis=-1, epsilon=1e-3)
    yield node_cases("SimplifiedLayerNormalization", x, draw(3, 19), axis=1, outputs=2, floats=[])
    ids, kinds = (draw.ints(2, 3, high=high, dtype=np.int32) for high in (10, 2))
    tables = draw(10, 19), draw(5, 19), draw(2, 19)
    mask = ints([1, 1, 0], [1, 0, 0], dtype=np.int32)
    yield microsoft("EmbedLayerNormalization", ids, kinds, *tables, row(), row(), mask, outputs=3)
    for a, b, batch in itertools.product(BOTH, BOTH, BOTH):
        flags = {"transA": a, "transB": b, "transBatchA": batch, "transBatchB": batch}
        yield microsoft("FusedMatMul", draw(3, 3, 3), draw(3, 3, 3), alpha=0.5, **flags)


def unpacked(rows, bits):
    codes = rows[..., None] >> np.arange(0, 8, bits) & 2**bits - 1
    return codes.reshape(len(rows), -1).astype(np.float32)


@compared
def test_weights_of_each_width(draw):
    for bits, has_zeros in itertools.product([2, 4, 8], BOTH):
        b = draw.ints(19, 3, 2 * bits, high=256, dtype=np.uint8)
        zeros = draw.ints(19, -(-3 * bits // 8), high=256, dtype=np.uint8) if has_zeros else None
        inputs = draw(2, 5, 48), b, draw(19, 3) / 2**bits, zeros
        sizes = {"K": 48, "N": 19, "block_size": 16, "bits": bits}
        yield microsoft("MatMulNBits", *inputs, None, draw(19), **sizes)
        # With g_idx, onnxruntime's CPU kernel loses packed zero points, against its description.
        groups = draw.ints(48, high=3, dtype=np.int32)
        offsets = unpacked(zeros, bits)[:, groups] if has_zeros else 2 ** (bits - 1)
        w = (unpacked(b, bits) - offsets) * inputs[2][:, groups]
        wanted = [inputs[0] @ w.T]
        yield microsoft("MatMulNBits", *inputs, groups, oracle=wanted, floats=[], **sizes)


@compared
def test_quantised_embeddings(draw):
    indices = ints([4, 0], [-1, 2])
    for bits, has_zeros in itertools.product([2, 4, 8], BOTH):
        data = draw.ints(5, 48 * bits // 8, high=256, dtype=np.uint8)
        zeros = draw.ints(5, -(-3 * bits // 8), high=256, dtype=np.uint8) if has_zeros else None
        yield microsoft(
            "GatherBlockQuantized", data, indices, draw(5, 3), zeros, bits=bits, block_size=16
        )
    for dtype, axis in itertools.product([ml_dtypes.int4, ml_dtypes.uint4], BOTH):
        data, zeros = (draw.ints(*shape, high=16, dtype=dtype) for shape in [(19, 5), (2, 5)])
        scales = draw(2, 5)
        table = (
            data.astype(np.float32) - zeros.astype(np.float32).repeat(16, 0)[:19]
        ) * scales.repeat(16, 0)[:19]
        options = {"block_size": 16, "quantize_axis": 0, "gather_axis": axis, "floats": []}
        yield microsoft(
            "GatherBlockQuantized",
            data,
            indices,
            scales,
            zeros,
            oracle=[table.take(indices, axis)],
            **options,
        )
