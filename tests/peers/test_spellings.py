"""Harmless spellings that onnxruntime accepts, and operators from before opset 7."""

import itertools

import numpy as np
import onnx
from differential import MICROSOFT, ML, Case, compared, exact_types, graph_model, ints, ort
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state


def case(label, model, feeds):
    return [Case(label, model, feeds, ort(model, feeds))]


@compared
def test_a_domain_need_not_be_imported(draw):
    feeds = {"x": draw(2, 3)}
    nodes = [
        helper.make_node("Gelu", ["x"], ["a"], domain=MICROSOFT),
        helper.make_node("Binarizer", ["a"], ["b"], domain=ML),
        helper.make_node("Add", ["a", "b"], ["y"]),
    ]
    yield case("two domains", graph_model(nodes, feeds, ["y"]), feeds)
    model = graph_model(nodes, feeds, ["y"], opsets={ML: 1})
    del model.opset_import[0]
    yield case("the default domain", model, feeds)


@compared
def test_the_last_initializer_of_a_name_counts(draw):
    feeds = {"x": draw(3)}
    model = graph_model([helper.make_node("Add", ["x", "b"], ["y"])], feeds, ["y"], {"b": draw(3)})
    model.graph.initializer.append(numpy_helper.from_array(draw(3), "b"))
    yield case("twice", model, feeds)


@compared
def test_empty_names_and_notes(draw):
    x = draw(2, 3)
    for op_type, inputs, y in [("Neg", ["x", "", ""], -x), ("Sum", ["x", "x", ""], x + x)]:
        node = helper.make_node(op_type, inputs, ["y"], __origin="a tool's note")
        yield [Case(op_type, graph_model([node], {"x": x}, ["y"]), {"x": x}, [y])]


@compared
def test_attributes_at_their_defaults(draw):
    def spelled_out(op_type, *inputs, **attributes):
        schemas = onnxruntime_pybind11_state.get_all_operator_schema()
        (schema,) = (one for one in schemas if (one.domain, one.name) == (MICROSOFT, op_type))
        stored = [one._default_value for one in schema.attributes.values()]
        defaults = [one for one in map(onnx.AttributeProto.FromString, stored) if one.type]
        given = {one.name: helper.get_attribute_value(one) for one in defaults} | attributes
        return exact_types(op_type, *inputs, domain=MICROSOFT, opset=1, **given)

    x, lengths = draw(1, 3, 16), (ints(2, dtype=np.int32), np.array(3, np.int32))
    yield spelled_out("Attention", x, draw(16, 48), draw(48), num_heads=2, rotary_embedding_dim=0)
    inputs = x, x, x, None, None, *lengths, *[None] * 9
    yield spelled_out("GroupQueryAttention", *inputs, num_heads=2, kv_num_heads=2, outputs=3)
    yield spelled_out("CausalConvWithState", x, draw(3, 1, 2), outputs=2)
    yield spelled_out("RotaryEmbedding", x, ints(0), draw(4, 4), draw(4, 4), is_packed_batching=0)
    weights = draw.bytes(np.uint8, 2, 1, 8), draw(2)
    yield spelled_out("MatMulNBits", x, *weights, K=16, N=2, block_size=16)


@compared
def test_operators_from_before_opset_7(draw):
    x = draw(2, 3, 4, 5)
    yield exact_types("Reshape", x, shape=[0, -1, 2], opset=4)
    yield exact_types("ImageScaler", x, scale=0.25, bias=[1.0, 2.0, 3.0], opset=7)
    yield exact_types("Scale", x, scale=3.0, opset=7)
    yield exact_types("ThresholdedRelu", x, alpha=0.3, opset=7)
    for op_type in ["Affine", "ScaledTanh", "ParametricSoftplus"]:
        yield exact_types(op_type, x, alpha=2.0, beta=0.5, opset=7)
    yield exact_types("Crop", x, border=[1, 2, 0, 1], opset=7)
    yield exact_types("Crop", x, border=[1, 2, 0, 0], scale=[2, 3], opset=7)
    yield exact_types("DynamicSlice", x, ints(1, 0), ints(3, -1), ints(1, 3), opset=9)
    for across, divides in itertools.product([0, 1], [0, 1]):
        flags = {"across_channels": across, "normalize_variance": divides}
        yield exact_types("MeanVarianceNormalization", x, opset=7, **flags)


@compared
def test_an_empty_input_of_concat_may_have_another_shape(draw):
    x = draw(2, 3)
    for empty, axis in [((0,), 0), ((0,), -1), ((0, 0), 0), ((0, 0), 1), ((0, 5), 0)]:
        yield exact_types("Concat", draw(*empty), x, axis=axis, oracle=[x])
        yield exact_types("Concat", x, draw(*empty), x, axis=axis, oracle=[np.concat([x, x], axis)])
