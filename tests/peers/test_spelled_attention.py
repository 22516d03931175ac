"""Graphs that look like a decoder's attention, and yet broadcast or reshape in other ways."""

import itertools

import numpy as np
from differential import MICROSOFT, Case, compared, graph_model, ints, ort, scalar
from small_networks import Network

LEAST = -3e38


def case(label, net, free="", oracle=None):
    """`free` holds the axes of the inputs that are not declared."""
    outputs = net.nodes[-1].output[:1]
    model = graph_model(net.nodes, net.feeds, outputs, net.constants, {"": 24, MICROSOFT: 1})
    for port in model.graph.input:
        for axis, dim in enumerate(port.type.tensor_type.shape.dim):
            if str(axis) in free and len(port.type.tensor_type.shape.dim) > 1:
                dim.dim_param = f"{port.name}{axis}"
    return [Case(label, model, net.feeds, oracle or ort(model, net.feeds))]


def number(value):
    return scalar(value, np.float32)


def count(net, x, axis, *added):
    size = net.Gather(net.Shape(x), scalar(axis, np.int64))
    return net.Unsqueeze(net.Range(scalar(0, np.int64), size, scalar(1, np.int64)), ints(*added))


def causal(net, keys="k"):
    return net.LessOrEqual(count(net, keys, 2, 0, 1, 2), count(net, "q", 2, 0, 1, 3))


def bias(net, seen, penalty=LEAST):
    return net.Where(seen, number(0), number(penalty))


def attend(net, mask=None, k="k", v="v", swapped=None):
    scores = net.MatMul("q", swapped or net.Transpose(k, perm=[0, 1, 3, 2]))
    return net.MatMul(net.Softmax(net.Add(scores, mask) if mask else scores), v)


def repeated(net, x, expanded, joined):
    return net.Reshape(net.Expand(net.Unsqueeze(x, ints(2)), ints(*expanded)), ints(*joined))


@compared
def test_any_input_may_give_the_batch_or_the_heads(draw):
    for wide, axis, is_causal in itertools.product("qkvme", [0, 1], [False, True]):
        rows = {name: [1, 1] for name in "qkvme"}
        rows[wide][axis] = 3
        heads = {name: draw(*rows[name], 5, 8) for name in "qkv"}
        net = Network(**heads, m=draw(*rows["m"], 1, 5), e=ints(*rows["e"], 5, 5))
        mask = net.Expand("m", "e")
        attend(net, net.Add(bias(net, causal(net)), mask) if is_causal else mask)
        for free in ["", "02", "012"]:
            yield case(f"{wide} {axis} {is_causal} {free}", net, free)


@compared
def test_an_expanded_row_of_padding_may_give_the_batch_and_the_steps(draw):
    net = Network(q=draw(1, 2, 1, 8), k=draw(1, 2, 5, 8), v=draw(1, 2, 5, 8), e=ints(2, 1, 3, 5))
    net.feeds["m"] = draw(1, 5)
    attend(net, net.Expand(net.Unsqueeze("m", ints(1, 2)), "e"))
    yield case("expanded", net, "0")


@compared
def test_reshapes_that_are_no_repetition_and_no_swap(draw):
    net = Network(q=draw(1, 8, 3, 8), k=draw(1, 4, 5, 8), v=draw(1, 2, 5, 8))
    k = repeated(net, "k", (1, 4, 2, 5, 8), (1, 8, 5, 8))
    attend(net, k=k, v=repeated(net, "v", (1, 2, 4, 5, 8), (1, 8, 5, 8)))
    yield case("other groups", net)

    net = Network(q=draw(1, 4, 3, 8), k=draw(2, 2, 5, 8), v=draw(2, 2, 5, 8))
    attend(net, **{x: repeated(net, x, (2, 2, 2, 5, 8), (1, 4, 10, 8)) for x in "kv"})
    yield case("other steps", net)

    net = Network(q=draw(1, 2, 3, 8), past=draw(1, 2, 2, 8), k=draw(1, 2, 3, 8), v=draw(1, 2, 5, 8))
    flat = net.Reshape(net.Concat("past", "k", axis=2), ints(1, 10, 8))
    attend(net, swapped=net.Reshape(net.Transpose(flat, perm=[0, 2, 1]), ints(1, 2, 8, 5)))
    yield case("joined heads", net)


@compared
def test_a_table_of_padding_may_have_other_rows_than_the_batch(draw):
    for rows, looked_up in [(3, 2), (2, 1), (2, 2)]:
        table = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 0]])[:rows]
        net = Network(**{x: draw(2, 2, 3, 8) for x in "qkv"}, table=table, z=draw(looked_up, 1))
        items, keys = count(net, "z", 0, 1, 2, 3), count(net, "k", 2, 0, 1, 2)
        both = net.Shape(net.Max(items, keys))
        columns = [net.Unsqueeze(net.Expand(x, both), ints(-1)) for x in (items, keys)]
        kept = net.GatherND(net.Cast("table", to=9), net.Concat(*columns, axis=-1))
        attend(net, bias(net, net.And(causal(net), kept)))
        yield case(f"{looked_up} of {rows}", net, "02")


@compared
def test_scores_that_outweigh_the_penalty(draw):
    for steps in [1, 6, 70]:
        net = Network(q=draw(1, 2, steps, 8) * 400, k=draw(1, 2, 9, 8) * 400, v=draw(1, 2, 9, 8))
        attend(net, bias(net, causal(net), -65504))
        yield case(f"spelled {steps}", net, "2")
        net = Network(**net.feeds, m=np.float32([0] * 4 + [-65504] * 5).reshape(1, 1, 1, 9))
        attend(net, "m")
        yield case(f"fed {steps}", net, "2")


@compared
def test_attention_keeps_its_own_rules_for_a_spelled_mask(draw):
    for penalty in [LEAST, -np.inf]:
        hidden = np.float32([0, -np.inf]).repeat(3).reshape(2, 1, 1, 3)
        net = Network(**{x: draw(2, 2, 3, 8) for x in "qkv"}, m=hidden)
        net.Attention("q", "k", "v", net.Add(bias(net, causal(net), penalty), "m"))
        yield case(f"hidden rows {penalty}", net, "2")

        q, k, v = draw(1, 2, 3, 8), draw(1, 2, 7, 8), draw(1, 2, 7, 8)
        nets = Network(q=q, k=k[:, :, :3], v=v[:, :, :3]), Network(q=q, k=k, v=v)
        for net in nets:
            net.Attention("q", "k", "v", bias(net, causal(net, "q"), penalty))
        yield case(f"short mask {penalty}", nets[1], "2", case("", nets[0])[0].expected)
