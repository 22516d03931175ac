"""Extreme ML, text and signal nodes end in a result or a clear error, within their limits."""

import numpy as np
import onnx
import pytest
from conftest import tenon
from differential import ML, Case, Draw, check, exact_types, graph_model, scalar, strings
from onnx import helper, numpy_helper

x = Draw(0)
tensor = numpy_helper.from_array
MEMORY = "memory.limit_bytes"
FLAGS = {MEMORY: [f"--set={MEMORY}=16M"], "deadline": ["--timeout=0.2"]}
LEAF = {
    "domain": ML,
    "opset": 3,
    "nodes_treeids": [0],
    "nodes_nodeids": [0],
    "nodes_featureids": [0],
    "nodes_values": [0.0],
    "nodes_modes": ["LEAF"],
    "nodes_truenodeids": [0],
    "nodes_falsenodeids": [0],
    "target_treeids": [0],
    "target_nodeids": [0],
    "target_ids": [0],
    "target_weights": [1.0],
}


def chain(depth, trees=1, mode=0):
    """Trees that share one chain of branches. The last gives 1 if its test passes, or else 0."""
    links, is_leaf = list(range(1, depth)), [0] * (depth - 1) + [1]
    return {
        "domain": ML,
        "opset": 5,
        "tree_roots": [0] * trees,
        "leaf_targetids": [0, 0],
        "leaf_weights": tensor(np.float32([0, 1])),
        "nodes_featureids": [0] * depth,
        "nodes_modes": tensor(np.full(depth, mode, np.uint8)),
        "nodes_splits": tensor(np.zeros(depth, np.float32)),
        "nodes_falsenodeids": [*links, 0],
        "nodes_truenodeids": [*links, 1],
        "nodes_falseleafs": is_leaf,
        "nodes_trueleafs": is_leaf,
    }


def coupled(classes):
    pairs = [1.0] * (classes * (classes - 1) // 2)
    return {
        "domain": ML,
        "opset": 1,
        "outputs": 2,
        "classlabels_ints": list(range(classes)),
        "vectors_per_class": [1] + [0] * (classes - 1),
        "support_vectors": [1.0],
        "coefficients": [1.0] * (classes - 1),
        "rho": pairs,
        "prob_a": pairs,
        "prob_b": pairs,
    }


def refusal(folder, flags, op_type, inputs, domain="", opset=21, outputs=1, **attributes):
    """Arrays are fed under symbolic shapes, so that the kernel is made before any shape rule."""
    given = {f"x{i}": value for i, value in enumerate(inputs)}
    feeds = {name: value for name, value in given.items() if isinstance(value, np.ndarray)}
    results = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(op_type, list(given), results, domain=domain, **attributes)
    model = graph_model([node], feeds, results, opsets={domain: opset})
    for fed in model.graph.input:
        for axis, dim in enumerate(fed.type.tensor_type.shape.dim):
            dim.dim_param = f"{fed.name}_{axis}"
    model.graph.initializer.extend(value for name, value in given.items() if name not in feeds)
    Case(op_type, model, feeds, []).write(folder)
    command = ["run", folder / "model.onnx", "--input-dir", folder / "test_data_set_0", *flags]
    return tenon(*command, status=1, timeout=60).stderr


# fmt: off
FAULTS = [
    ("LabelEncoder", [x(1)],
     {"domain": ML, "opset": 4, "keys_tensor": tensor(np.complex64([1])), "values_int64s": [1]},
     "the keys must be of the input's type"),
    ("TreeEnsembleRegressor", [x(1, 1)], LEAF | {"n_targets": -2**63}, "at least one target"),
    ("TreeEnsembleRegressor", [x(1, 1)], LEAF | {"n_targets": 2**63 - 1}, "overflows"),
    ("TreeEnsemble", [x(64, 1)], chain(50_000, trees=100_000), "deadline"),
    ("SVMClassifier", [x(64, 1) * np.nan], coupled(400), "deadline"),
    ("ZipMap", [x(500_000, 1)], {"domain": ML, "opset": 1, "classlabels_int64s": [0]}, MEMORY),
    ("DFT", [onnx.TensorProto(name="x0", data_type=1, dims=[0, 2**62 + 2, 1])],
     {"inverse": 1, "onesided": 1}, "overflows"),
    ("DFT", [x(1, 1, 1), scalar(2**31 - 1)], {}, MEMORY),
    ("RegexFullMatch", [strings("")], {"pattern": "(a{1000}){99}(" * 99 + ")" * 99}, "RE2"),
    ("RegexFullMatch", [strings("")], {"pattern": r"\pL{1000}" * 99}, "pattern too large"),
    ("RegexFullMatch", [strings(*["ab" * 5000] * 1000)],
     {"pattern": r"(\pL*a\pL{99})*"}, "deadline"),
    ("StringSplit", [strings("," * 2**22)], {"outputs": 2, "delimiter": ","}, MEMORY),
    ("StringSplit", [strings("a" * 2**23)],
     {"outputs": 2, "delimiter": "a" * 2**20 + "b"}, "deadline"),
    ("TfIdfVectorizer", [np.zeros(10**6, np.int32)],
     {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 2**62, "mode": "TF",
      "ngram_counts": [0], "ngram_indexes": [0], "pool_int64s": [0]}, "deadline"),
]
# fmt: on


@pytest.mark.parametrize(("op_type", "inputs", "options", "message"), FAULTS)
def test_refusal(tmp_path, op_type, inputs, options, message):
    assert message in refusal(tmp_path, FLAGS.get(message, []), op_type, inputs, **options)


@pytest.mark.parametrize(("op_type", "outputs"), [("StringNormalizer", 1), ("StringSplit", 2)])
def test_copies_of_text_count_as_memory(tmp_path, op_type, outputs):
    flags = [f"--set={MEMORY}=1M"]
    assert MEMORY in refusal(tmp_path, flags, op_type, [strings("a" * 2**21)], outputs=outputs)


def test_a_large_set_in_descending_order(tmp_path):
    members = tensor(np.arange(2**21, 0, -1, dtype=np.float32))
    options = chain(1, mode=6) | {"membership_values": members}
    expected = [np.float32([[1], [0]])]
    rows = np.float32([[77], [0.5]])
    check(exact_types("TreeEnsemble", rows, oracle=expected, **options), tmp_path)


def test_a_delimiter_across_two_stretches_of_the_search(tmp_path):
    heads = ["a" * length for length in [*range(1020, 1030), 2048]]
    words = strings(*[head + "<->b" for head in heads])
    expected = [strings(*[[head, "b"] for head in heads]), np.full(len(heads), 2, np.int64)]
    check(exact_types("StringSplit", words, outputs=2, oracle=expected, delimiter="<->"), tmp_path)


def test_an_omitted_output_past_the_last(tmp_path):
    rows, expected = np.float32([[0], [1]]), [np.float32([[1], [0]])]
    cases = list(exact_types("TreeEnsemble", rows, oracle=expected, **chain(1)))
    for case in cases:
        case.model.graph.node[0].output.append("")
    check(cases, tmp_path)
