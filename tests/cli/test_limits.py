"""Models that are made to do harm, and valid ones of great size."""

import json
import re

import numpy as np
import onnx
import pytest
from conftest import BUILD, declare, make_model, run, tenon
from onnx import helper, numpy_helper


def saved(folder, model):
    (folder / "model.onnx").write_bytes(
        model if isinstance(model, bytes) else model.SerializeToString()
    )
    return folder / "model.onnx"


def field(number, content):
    size, length = len(content), b""
    while size >= 128:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def nested_ifs(depth):
    """As bytes, since Python's protobuf limits its own depth."""

    def graph(node, output):
        return field(1, node) + field(12, field(1, output.encode()))

    def attribute(name, body):
        head = onnx.AttributeProto(name=name, type=onnx.AttributeProto.GRAPH)
        return field(5, head.SerializeToString() + field(6, body))

    leaf = inner = graph(helper.make_node("Neg", ["x"], ["leaf"]).SerializeToString(), "leaf")
    for level in range(depth):
        node = helper.make_node("If", ["flag"], [f"y{level}"]).SerializeToString()
        inner = graph(
            node + attribute("then_branch", inner) + attribute("else_branch", leaf), f"y{level}"
        )
    inputs = [declare("flag", [], onnx.TensorProto.BOOL)]
    model = make_model([], inputs, [], [numpy_helper.from_array(np.float32(7), "x")])
    return model.SerializeToString() + field(7, inner)


@pytest.mark.parametrize(("depth", "limit"), [(64, None), (100, 100)])
def test_nesting_up_to_the_limit_runs(tmp_path, depth, limit):
    flags = [f"--set=load.nesting_limit={limit}"] if limit else []
    done = tenon("run", saved(tmp_path, nested_ifs(depth)), "--make-up-inputs", *flags)
    assert done.stdout.endswith(" -7\n")


@pytest.mark.parametrize("depth", [65, 70, 2000])
def test_nesting_past_it_is_refused(tmp_path, depth):
    said = tenon("run", saved(tmp_path, nested_ifs(depth)), status=1).stderr
    assert "nested more than 64 deep, which is load.nesting_limit" in said


def calling(levels, calls):
    """Each function calls the one below it so many times."""
    model = make_model(
        [helper.make_node(f"F{levels}", ["v0"], ["y"], domain="own")], [declare("v0", [1])], ["y"]
    )
    for level in range(levels + 1):
        below, domain = (f"F{level - 1}", "own") if level else ("Neg", "")
        nodes = [
            helper.make_node(below, [f"v{i}"], [f"v{i + 1}"], domain=domain) for i in range(calls)
        ]
        model.functions.append(
            helper.make_function("own", f"F{level}", ["v0"], [f"v{calls}"], nodes, [])
        )
    return model


def test_functions_have_limits(tmp_path):
    assert (
        "load.function_limit_bytes"
        in tenon("run", saved(tmp_path, calling(60, 2)), status=1).stderr
    )
    assert "load.nesting_limit" in tenon("run", saved(tmp_path, calling(5000, 1)), status=1).stderr
    small = ["run", saved(tmp_path, calling(5, 2)), "--make-up-inputs"]
    tenon(*small)
    assert "past 1024 bytes" in tenon(*small, "--set=load.function_limit_bytes=1K", status=1).stderr


def test_a_sparse_tensor_counts_as_dense(tmp_path):
    model = make_model([], [], ["w"])
    parts = numpy_helper.from_array(np.ones(1), "w"), numpy_helper.from_array(np.array([0]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2**20]))
    said = tenon("run", saved(tmp_path, model), "--set=memory.limit_bytes=1M", status=1).stderr
    assert "initializer 'w': out of memory" in said


def test_timeout(tmp_path):
    model = onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["": 21]> g(float x) => (float y) {
          y = Loop<body = b(int64 i, bool c, float s)
            => (bool c, float t) { t = Neg(s) }>("", "", x)
        }"""
    )
    command = ["run", saved(tmp_path, model), "--make-up-inputs", "--timeout"]
    assert "deadline" in tenon(*command, 0.1, status=1).stderr
    assert "more than 0" in tenon(*command, "nan", status=2).stderr


def test_a_long_chain_needs_no_stack(tmp_path):
    nodes = [helper.make_node("Add", [f"v{i}", "one"], [f"v{i + 1}"]) for i in range(20_000)]
    one = numpy_helper.from_array(np.array(1), "one")
    model = make_model(nodes[::-1], [declare("v0", [], onnx.TensorProto.INT64)], ["v20000"], [one])
    command = [BUILD / "bin/tenon", "run", saved(tmp_path, model), "--make-up-inputs"]
    assert run("prlimit", f"--stack={1 << 19}", *command).stdout.endswith(" 20001\n")


def test_names_stay_inert(tmp_path):
    name = '../up"];\\\n\x1b[2J\x9b\u202e&lt;*/{}%n@@'
    node = helper.make_node("Relu", [name + "x"], [name + "y"], name=name)
    model = make_model([node], [declare(name + "x", [name])], [name + "y"])
    model.opset_import.append(helper.make_opsetid(name, 1))
    path = saved(tmp_path, model.SerializeToString().replace(b"@@", b"\xff\xc0"))
    out, trace = tmp_path / "out", tmp_path / "trace.json"
    texts = [
        tenon("run", path, "--make-up-inputs", "--output-dir", out, "--trace", trace).stdout,
        tenon("run", path, status=1).stderr,
        tenon("bench", path, "--seconds=0", "--profile").stdout,
        tenon("inspect", path).stdout,
        dot := tenon("inspect", path, "--dot").stdout,
        report := tenon("inspect", path, "--json").stdout,
        trace.read_text(),
    ]
    assert all(line.isprintable() for text in texts for line in text.split("\n"))
    readable = name.replace("@@", "\ufffd\ufffd")
    assert json.loads(report)["nodes"][0]["name"] == readable
    assert readable in [event["name"] for event in json.loads(texts[-1])["traceEvents"]]
    statement = r'  n\d+ (-> n\d+|\[shape=\w+, label="([^"\\&]|\\.|&amp;)*"\]);'
    assert all(re.fullmatch(statement, line) for line in dot.splitlines()[1:-1])
    assert sorted(file.name for file in tmp_path.rglob("*")) == [
        "model.onnx",
        "out",
        "output_0.npy",
        "trace.json",
    ]


def test_a_failed_write_leaves_the_old_file(dense, tmp_path):
    (tmp_path / "out").mkdir()
    old = dense[1].read_bytes()
    (tmp_path / "out/output_0.npy").write_bytes(old)
    command = [
        BUILD / "bin/tenon",
        "run",
        dense[0],
        "--shape=x=9999x3",
        "--output-dir",
        tmp_path / "out",
    ]
    limited = ["sh", "-c", 'trap "" XFSZ; exec prlimit --fsize=1000 "$@"', "sh"]
    assert "cannot write the file" in run(*limited, *command, status=1).stderr
    assert [file.read_bytes() for file in (tmp_path / "out").iterdir()] == [old]
