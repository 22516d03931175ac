"""What onnxruntime-genai's builder writes for newer families of language models."""

import itertools

import numpy as np
from differential import MICROSOFT, compared, ints, microsoft, refusal, scalar

BOTH = [0, 1]


def silu(x):
    return x / (1 + np.exp(-x))


@compared
def test_gates(draw):
    x, gate = draw(2, 3, 38), draw(2, 3, 38) * 4
    for activation in ["silu", "sigmoid"]:
        yield microsoft("GatedRMSNorm", x, draw(19), gate, epsilon=1e-3, activation=activation)
    yield microsoft("GatedAdd", x, gate, draw(2, 3, 1))
    yield microsoft("LinearAttentionGate", gate * 9, draw(38), draw(38), x, outputs=2, floats=[])
    yield microsoft("LinearAttentionGate", gate, draw(38), draw(38), floats=[])


@compared
def test_linear_attention_shares_queries_and_keys(draw):
    for queries, keys in [(4, 4), (8, 4), (2, 2), (2, 4), (4, 1)]:
        inputs = draw(2, 3, 5 * queries), draw(2, 3, 5 * keys), draw(2, 3, 76), draw(2, 4, 5, 19)
        gates = draw(2, 3, 4, high=0), draw(2, 3, 4, low=0)
        heads = {"q_num_heads": queries, "kv_num_heads": 4, "state_window": 0}
        yield microsoft("LinearAttention", *inputs, *gates, outputs=2, **heads)


@compared
def test_rotary_embeddings_with_three_positions(draw):
    for layout, interleaved, shape in itertools.product(BOTH, BOTH, [(2, 3, 48), (2, 2, 3, 24)]):
        options = {"mrope_section": [4, 3, 2], "mrope_layout": layout, "interleaved": interleaved}
        inputs = draw(*shape), draw.ints(3, 2, 3, high=9), draw(9, 9), draw(9, 9)
        yield microsoft(
            "MRotaryEmbedding", *inputs, num_heads=2, rotary_embedding_dim=18, **options
        )


@compared
def test_mixtures_of_float_experts(draw):
    swiglu = {"activation_type": "swiglu", "swiglu_fusion": 1}
    kinds = [{"activation_type": name} for name in ["relu", "gelu", "silu", "identity"]]
    kinds += [
        swiglu,
        swiglu | {"activation_alpha": 1.7, "activation_beta": 1.0, "swiglu_limit": 0.8},
    ]
    for kind, tokens in itertools.product(kinds, [1, 7, 600]):
        inner = 38 if "swiglu_fusion" in kind else 19
        inputs = draw(1, tokens, 21), draw(tokens, 3) * 3, draw(3, inner, 21) / 3, draw(3, inner)
        routing = {"k": 2, "normalize_routing_weights": tokens % 2}
        yield microsoft("MoE", *inputs, draw(3, 21, 19) / 3, draw(3, 21), **routing, **kind)


@compared
def test_experts_whose_gates_are_apart(draw):
    """onnxruntime has these forms only on GPUs."""
    x, scores, gate, up, down = draw(5, 8), draw(5, 3), draw(3, 6, 8), draw(3, 6, 8), draw(3, 8, 6)
    best = scores.argmax(1)
    y = np.stack([down[e] @ (silu(gate[e] @ x[t]) * (up[e] @ x[t])) for t, e in enumerate(best)])
    options = {"oracle": [y], "floats": [], "normalize_routing_weights": 1}
    for kind in ["silu", "swiglu"]:
        inputs = x, scores, gate, None, down, None, up
        yield microsoft("MoE", *inputs, activation_type=kind, **options)
    inputs = x, scores, np.concatenate([gate, up], 1), None, down
    yield microsoft("MoE", *inputs, activation_type="swiglu", swiglu_fusion=2, **options)


def quantised_layer(draw, columns, depth, bits, block, has_zeros):
    """The inputs, and the floats that they stand for."""

    def unpacked(packed):
        codes = packed[..., None] >> np.arange(0, 8, bits) & 2**bits - 1
        return codes.reshape(*packed.shape[:-1], -1).astype(np.float32)

    codes = draw.bytes(np.uint8, 3, columns, depth * bits // 8)
    shape = (3, columns, -(-depth // block)) if block else (3, columns)
    scales = draw(*shape) / 2**bits
    zeros = draw.bytes(np.uint8, *shape[:-1], -(-shape[-1] * bits // 8)) if has_zeros else None
    offsets = unpacked(zeros)[..., : shape[-1]] if has_zeros else np.full(shape, 2 ** (bits - 1))
    offsets, factors = (
        one.reshape(3, columns, -1).repeat(block or depth, 2)[..., :depth]
        for one in (offsets, scales)
    )
    return codes, scales, zeros, ((unpacked(codes) - offsets) * factors).astype(np.float32)


@compared
def test_mixtures_of_quantised_experts(draw):
    """The same experts as floats give the answer, since onnxruntime rounds at 8 bits."""
    options = {"k": 2, "activation_type": "swiglu", "swiglu_fusion": 1, "floats": []}
    for bits, block, has_zeros, tokens in itertools.product([2, 4, 8], [0, 16, 32], BOTH, [1, 9]):
        x, scores, b1, b2 = draw(tokens, 48), draw(tokens, 3), draw(3, 64), draw(3, 48)
        w1, s1, z1, f1 = quantised_layer(draw, 64, 48, bits, block, has_zeros)
        w2, s2, z2, f2 = quantised_layer(draw, 48, 32, bits, block, has_zeros)
        routing = options | {"normalize_routing_weights": 1}
        floats = next(microsoft("MoE", x, scores, f1, b1, f2, b2, **routing))
        inputs = x, scores, w1, s1, b1, w2, s2, b2, None, None, None, z1, z2
        routing |= {"expert_weight_bits": bits} | ({"block_size": block} if block else {})
        yield microsoft("QMoE", *inputs, oracle=floats.expected, **routing)
        if bits == 4 and not has_zeros:
            yield microsoft("QMoE", *inputs, **routing)
            yield microsoft("QMoE", *inputs, None, draw(tokens, 3, low=0), **routing)
        # Without router_weights, onnxruntime's QMoE normalises whatever the attribute says.
        routing["normalize_routing_weights"] = 0
        if bits == 4 and not has_zeros:
            yield microsoft("QMoE", *inputs, None, draw(tokens, 3, low=0), **routing)
        floats = next(microsoft("MoE", x, scores, f1, b1, f2, b2, **options))
        yield microsoft("QMoE", *inputs, oracle=floats.expected, **routing)


def test_experts_of_the_wrong_size_are_refused(tmp_path):
    inputs = [np.zeros(shape, np.float32) for shape in [(2, 8), (2, 3), (3, 6, 8), (3, 8, 5)]]
    said = refusal(tmp_path, "MoE", *inputs[:3], None, inputs[3], domain=MICROSOFT, opset=1)
    assert "fc1_experts_weights must hold [3, 5, 8] weights, found shape [3, 6, 8]" in said


@compared
def test_quantised_caches(draw):
    for bits, mode, (steps, cached) in itertools.product(
        [8, 4], ["PER_TENSOR", "PER_CHANNEL"], [(1, 70), (9, 0), (3, 5)]
    ):
        dtype, width = (np.int8, 16) if bits == 8 else (np.uint8, 8)
        past = [draw.bytes(dtype, 1, 2, cached, width) for _ in BOTH]
        shape = (1,) if mode == "PER_TENSOR" else (1, 2, 1, 16)
        scales = [draw(*shape, low=1, high=3) / 2**bits for _ in BOTH]
        total = steps + cached
        lengths = ints(total - 1, dtype=np.int32), scalar(total, np.int32)
        new = draw(1, steps, 64), draw(1, steps, 32), draw(1, steps, 32)
        options = {"k_quant_type": mode, "v_quant_type": mode, "kv_cache_bit_width": bits}
        options |= {"num_heads": 4, "kv_num_heads": 2, "outputs": 3, "floats": []}
        inputs = *new, *past, *lengths, *[None] * 5, *scales
        yield microsoft("GroupQueryAttention", *inputs, **options)


@compared
def test_block_sparse_attention(draw):
    """onnxruntime runs it only in place, so the answer is its dense attention under the mask."""
    layouts = np.tril(draw.ints(2, 5, 5, high=2) | np.eye(5, dtype=int)).astype(bool)
    rows = np.pad(layouts.sum(2).cumsum(1), [(0, 0), (1, 0)]).astype(np.int32)
    columns = np.array([np.resize(one.nonzero()[1], 15) for one in layouts], np.int32)
    seen = np.tile(layouts, (2, 1, 1)).repeat(16, 1).repeat(16, 2)
    for steps, cached in [(75, 0), (1, 66)]:
        total = steps + cached
        given = draw(1, steps, 128), None, None, draw(1, 2, cached, 16), draw(1, 2, cached, 16)
        sizes, angles = (scalar(total, np.int32), ints(total, dtype=np.int32)), [draw(80, 8)] * 2
        options = {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1, "outputs": 3, "floats": []}
        bias = np.where(seen[None, :, cached:total, :total], 0, -1e9).astype(np.float32)
        inputs = *given, sizes[1] - 1, sizes[0], *angles, None, bias
        options["oracle"] = next(microsoft("GroupQueryAttention", *inputs, **options)).expected
        inputs = *given, rows, columns, *sizes, *angles
        yield microsoft("SparseAttention", *inputs, sparse_block_size=16, **options)
