"""Runs small models in tenon and in an independent engine, and compares the results."""

import functools
import zlib
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import tenon
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

ML = "ai.onnx.ml"
MICROSOFT = "com.microsoft"
onnxruntime.set_default_logger_severity(4)


def ort(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    # Without VNNI, its products of bytes would otherwise saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def reference(model, feeds):
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feeds)


class Draw:
    """Seeded inputs."""

    def __init__(self, seed):
        self.generator = np.random.default_rng(zlib.crc32(str(seed).encode()))

    def __call__(self, *shape, low=-1, high=1):
        return self.generator.uniform(low, high, shape).astype(np.float32)

    def ints(self, *shape, low=0, high=10, dtype=np.int64):
        return self.generator.integers(low, high, shape).astype(dtype)

    def bytes(self, dtype, *shape):
        return self.ints(*shape, low=np.iinfo(dtype).min, high=np.iinfo(dtype).max + 1, dtype=dtype)

    def one_of(self, choices):
        return choices[self.generator.integers(len(choices))]


def ints(*values, dtype=np.int64):
    return np.array(values, dtype)


def scalar(value, dtype=np.int64):
    return np.array(value, dtype)


def strings(*values):
    return np.array(values, object)


def describe(name, value):
    if isinstance(value, list):
        element = helper.np_dtype_to_tensor_dtype(value[0].dtype)
        return helper.make_tensor_sequence_value_info(name, element, None)
    element = helper.np_dtype_to_tensor_dtype(value.dtype)
    return helper.make_tensor_value_info(name, element, value.shape)


def graph_model(nodes, feeds, outputs, constants=None, opsets=None):
    graph = helper.make_graph(
        nodes,
        "graph",
        [describe(name, value) for name, value in feeds.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(value, name) for name, value in (constants or {}).items()],
    )
    imports = [helper.make_opsetid(*pair) for pair in ({"": 21} | (opsets or {})).items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


@dataclass
class Case:
    label: str
    model: onnx.ModelProto
    feeds: dict
    expected: list

    def write(self, folder):
        data = folder / "test_data_set_0"
        data.mkdir(parents=True)
        onnx.save(self.model, folder / "model.onnx")
        named = [(f"input_{i}", *item) for i, item in enumerate(self.feeds.items())]
        named += [(f"output_{i}", "", value) for i, value in enumerate(self.expected)]
        for file, name, value in named:
            if isinstance(value, list):
                proto = numpy_helper.from_list(value, name)
            else:
                value = np.asarray(value)
                proto = numpy_helper.from_array(
                    value.astype(object) if value.dtype.kind == "U" else value, name
                )
            (data / f"{file}.pb").write_bytes(proto.SerializeToString())


def retyped(values, old, new):
    return [
        value.astype(new) if isinstance(value, np.ndarray) and value.dtype == old else value
        for value in values
    ]


def node_cases(
    op_type,
    *inputs,
    opset=21,
    domain="",
    outputs=1,
    oracle=ort,
    floats=(np.float64, np.float16),
    **attributes,
):
    """One node, with its inputs fed and again with all but the first constant. It is repeated with
    its float32 values in each of `floats`, and then expects the float32 result, rounded.

    `oracle` may also be the list of results. `outputs` is a count, or a flag for each."""
    names = [f"x{i}" if value is not None else "" for i, value in enumerate(inputs)]
    wanted = [True] * outputs if isinstance(outputs, int) else outputs
    results = [f"y{i}" if is_wanted else "" for i, is_wanted in enumerate(wanted)]
    node = helper.make_node(op_type, names, results, domain=domain, **attributes)
    results = [name for name in results if name]
    shapes = [np.shape(value) for value in inputs if not isinstance(value, list)]

    def build(values, fed):
        given = [item for item in zip(names, values, strict=True) if item[0]]
        feeds = dict(given[:fed])
        return graph_model([node], feeds, results, dict(given[fed:]), {domain: opset}), feeds

    for dtype in [np.float32, *floats]:
        values = retyped(inputs, np.float32, dtype)
        rounded = retyped(values, dtype, np.float32) if dtype != np.float32 else values
        expected = oracle(*build(rounded, len(inputs))) if callable(oracle) else oracle
        with np.errstate(over="ignore"):
            expected = retyped(expected, np.float32, dtype)
        for fed in {len(inputs), min(len(inputs), 1)}:
            label = f"{op_type}-{opset} {np.dtype(dtype)} {shapes} {str(attributes)[:200]}"
            yield Case(label, *build(values, fed), expected)


exact_types = functools.partial(node_cases, floats=())
microsoft = functools.partial(node_cases, domain=MICROSOFT, opset=1, floats=[np.float16])


@functools.cache
def settings():
    """Each instruction set of this build that this processor has, and the passes off."""
    built, best = tenon("ops").stdout.split("Instruction sets: ")[1].split("; this processor uses ")
    isas = built.split(", ")
    isas = isas[: isas.index(best.strip()) + 1]
    return [["--set", f"cpu.isa={isa}", "--threads", 3] for isa in isas] + [
        ["--set", "graph.optimize=none", "--threads", 1]
    ]


def check(cases, folder, all_flags=None):
    cases = list(cases)
    assert cases
    for number, case in enumerate(cases):
        case.write(folder / str(number))
    for setting in all_flags or settings():
        done = tenon("test", folder, *setting, status=None)
        failures = [
            f"{cases[int(line.split(':')[0].rsplit('/')[-1])].label}\n    {line}"
            for line in done.stdout.splitlines()
            if line.startswith("FAIL")
        ]
        if failures or done.returncode != 0:
            pytest.fail("\n".join([f"{setting} {done.stderr}", *failures[:8]]), pytrace=False)
        assert f"\n{len(cases)} passed, 0 failed" in done.stdout


def compared(generate):
    """Makes a test of a function that takes a `Draw` and yields lists of cases."""

    def test(tmp_path):
        groups = generate(Draw(generate.__name__))
        check((case for group in groups for case in group), tmp_path)

    test.__doc__ = generate.__doc__
    return test


def refusal(folder, op_type, *inputs, **options):
    """What tenon says of a node that it must refuse."""
    case = next(exact_types(op_type, *inputs, oracle=[], **options))
    case.write(folder)
    data = folder / "test_data_set_0"
    return tenon("run", folder / "model.onnx", "--input-dir", data, status=1).stderr
