"""`tenon optimize` writes standard models that give the same results."""

import numpy as np
import onnx
import onnx.parser
from conftest import NODE_TESTS, tenon
from differential import Draw, ort
from onnx import numpy_helper
from random_graphs import RandomGraph


def optimized(model, folder):
    onnx.save(model, folder / "given.onnx")
    tenon("optimize", folder / "given.onnx", "-o", folder / "written.onnx")
    written = onnx.load(folder / "written.onnx")
    onnx.checker.check_model(written, full_check=True)
    return written


def assert_same_results(given, written, feeds):
    for ours, theirs in zip(ort(written, feeds), ort(given, feeds), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-3, 1e-4)


def test_it_folds_and_keeps_the_interface(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21, "own": 1], metadata_props: ["labels": "a, b"]>
        g(float[n, 2] x, bool c, float[2] default) => (float[n, 2] y, float[2] constant)
            <float[2] w = {1, 2}, float[2] default = {3, 4}> {
          constant = Mish(w)
          kept = Mul(default, constant)
          dead = Exp(x)
          same = Identity(x)
          a = own.Twice(same)
          y = If(c) <
            then_branch = t() => (float[n, 2] r) { folded = Neg(w) r = Add(a, folded) },
            else_branch = e() => (float[n, 2] r) { r = Add(a, kept) }>
        }
        <domain: "own", opset_import: ["": 21]> Twice(x) => (y) { y = Add(x, x) }""")
    written = optimized(model, tmp_path)
    assert [node.op_type for node in written.graph.node] == ["Mul", "Add", "If"]
    assert [len(branch.g.node) for branch in written.graph.node[2].attribute] == [1, 1]
    assert "w" not in [weight.name for weight in written.graph.initializer]
    assert written.graph.input == model.graph.input
    assert written.metadata_props == model.metadata_props
    draw = Draw(0)
    for chosen in [True, False]:
        assert_same_results(
            model, written, {"x": draw(3, 2), "c": np.array(chosen), "default": draw(2)}
        )


def test_random_graphs_keep_their_results(tmp_path):
    for seed in range(60):
        graph = RandomGraph(Draw(seed), steps=8)
        model = onnx.shape_inference.infer_shapes(graph.model(), data_prop=True)
        for output in model.graph.output:
            output.type.CopyFrom(
                onnx.helper.make_tensor_type_proto(1, graph.values[output.name].shape)
            )
        assert_same_results(model, optimized(model, tmp_path), graph.feeds)


def test_node_tests_with_constant_inputs_fold_to_their_outputs(tmp_path):
    for name in ["einsum_batch_matmul", "attention_4d_fp16", "scan9_sum", "top_k", "tile"]:
        case = NODE_TESTS / f"test_{name}"
        model = onnx.load(case / "model.onnx")
        for i, declared in enumerate(model.graph.input):
            tensor = onnx.load_tensor(case / f"test_data_set_0/input_{i}.pb")
            tensor.name = declared.name
            model.graph.initializer.append(tensor)
        del model.graph.input[:]
        model.ir_version = 10
        written = optimized(model, tmp_path)
        assert len(written.graph.node) == (1 if "scan" in name else 0)
        wanted = numpy_helper.to_array(onnx.load_tensor(case / "test_data_set_0/output_0.pb"))
        np.testing.assert_allclose(ort(written, {})[0], wanted, 2**-8, 1e-5)


def test_a_refused_model_leaves_no_file(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]> g(float x) => (float y) { y = Nothing(x) }'
    )
    onnx.save(model, tmp_path / "model.onnx")
    done = tenon("optimize", tmp_path / "model.onnx", "-o", tmp_path / "out.onnx", status=1)
    assert "Nothing" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


def test_names_stay_distinct_and_loop_shapes_stay_free(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21, "own": 1]>
        g(int64 n, float[2] x) => (float[2] y, float[?] grown, int64[?, 1] sizes, float[2] z)
            <float[2] w = {1, 2}> {
          a = Identity(x)
          y, grown, sizes = Loop<body = b(int64 i, bool c, float[2] x, float[2] v)
              => (bool d, float[2] k, float[?] more, int64[1] size) {
            d = Identity(c)
            k = Add(x, a)
            more = Concat<axis = 0>(v, v)
            size = Shape(v)
          }>(n, "", x, x)
          k = Exp(w)
          z = own.Same(k, y)
        }
        <domain: "own", opset_import: ["": 21]>
        Same(p, q) => (r) { u = Add(p, q) r = Add(u, q) }""")
    onnx.save(model, tmp_path / "given.onnx")
    tenon("optimize", tmp_path / "given.onnx", "-o", tmp_path / "written.onnx")
    written = onnx.load(tmp_path / "written.onnx")
    onnx.checker.check_model(written)
    y, _, sizes, _ = ort(written, {"n": np.array(3), "x": np.array([1, 2], np.float32)})
    assert y.tolist() == [4, 8]
    assert sizes.tolist() == [[2], [4], [8]]
