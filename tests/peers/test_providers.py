"""The providers on the command line, and against the suites that judge the CPU."""

import itertools
import json
import os
import re

import numpy as np
import pytest
from conftest import BUILD, DIGITS, NODE_TESTS, RELEASE, failed_cases, known_misses, run, tenon
from differential import Case, Draw, check, exact_types, graph_model, ints, ort, reference
from onnx import helper
from random_graphs import RandomGraph
from small_networks import Network, small_minilm, small_mobilenet, small_resnet
from test_accuracy import TIGHT, cases_of, interpolations, long_sums

# PoCL takes about a second to compile each program.
IS_FULL = "TENON_FULL_SWEEP" in os.environ
BUILT = re.search(r"Providers: (.*)", tenon("ops").stdout)[1].split(", ")
TEST_DRIVER = BUILD / "bin/cuda_driver"
XNNPACK = BUILD / "bin/tenon_xnnpack.so"
if not TEST_DRIVER.exists():
    BUILT = [name for name in BUILT if name != "cuda"]
if XNNPACK.exists():
    BUILT.append("xnnpack")
WHOLLY = ["--set", "session.disable_cpu_ep_fallback=1"]
DEVICES = [
    pytest.param(
        ["--provider", name, *options],
        id="-".join([name, *options[1:]] if name == "opencl" else [name]),
        marks=pytest.mark.skipif(name not in BUILT, reason="it is not built in"),
    )
    for name, *options in (
        ["opencl", "--provider-option", "tiles=registers"],
        ["opencl", "--provider-option", "tiles=local"],
        ["openvino"],
        ["cuda"],
        ["xnnpack", "--plugin", XNNPACK],
    )
]
BUILT_IN_DEVICES = DEVICES[:-1]


@pytest.fixture(autouse=True)
def on_the_test_driver(monkeypatch):
    """CUDA's kernels run on the CPU here, whatever the machine has."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(TEST_DRIVER), prepend=os.pathsep)


def providers(done):
    return {node["provider"] for node in json.loads(done.stdout)["nodes"]}


def cases_on_device(device, *folders):
    """How many cases pass with no node left to the CPU. It shows that the provider is at work."""
    report = tenon("test", *device, *WHOLLY, *folders, status=None).stdout
    return report.count("PASS ")


@pytest.mark.parametrize("device", DEVICES)
def test_node_tests(device):
    cases = sorted(NODE_TESTS.glob("test_*"))[:: 1 if IS_FULL else 7]
    report = tenon("test", *device, *cases, status=None).stdout
    assert report.count("PASS ") > 0.95 * len(cases)
    known = known_misses("package")
    assert [line for name, line in failed_cases(report).items() if name not in known] == []
    assert cases_on_device(device, *cases) > (0.04 if "xnnpack" in device else 0.2) * len(cases)


@pytest.mark.parametrize("device", DEVICES)
def test_random_graphs(device, tmp_path):
    count = 600 if IS_FULL else 30
    for seed in range(count):
        graph = RandomGraph(Draw(seed), steps=2 + seed % 10)
        expected = [graph.values[name] for name in graph.outputs]
        Case("", graph.model(), graph.feeds, expected).write(tmp_path / str(seed))
    assert tenon("test", *device, tmp_path).stdout.count("PASS ") == count
    assert cases_on_device(device, tmp_path) > (0 if "xnnpack" in device else 0.1 * count)


@pytest.mark.parametrize("device", DEVICES)
def test_small_networks_run_wholly_on_the_provider(device, tmp_path):
    networks = [small_resnet, small_mobilenet, *([] if "xnnpack" in device else [small_minilm])]
    built = [network(Draw(0)) for network in networks]
    cases = [Case("", net.model(), net.feeds, ort(net.model(), net.feeds)) for net in built]
    close = ["--relative-l2", 1e-5]
    check(cases, tmp_path, [close, [*device, *WHOLLY, *close]])


@pytest.mark.parametrize("device", DEVICES)
def test_long_sums_and_resizes(device, tmp_path):
    check(cases_of(long_sums()), tmp_path / "sums", [[*device, *TIGHT]])
    check(cases_of(interpolations(Draw(0))), tmp_path / "resizes", [device])


@pytest.mark.parametrize("device", DEVICES)
def test_only_a_query_that_sees_no_key_gives_zeros(device, tmp_path):
    q, mask = Draw(0)(1, 1, 3, 8), np.zeros((3, 70), np.float32)
    q[0, 0, :2, 0], mask[0] = np.nan, -np.inf
    k = Draw(1)(1, 1, 70, 8)
    check(exact_types("Attention", q, k, k, mask, opset=24, oracle=reference), tmp_path, [device])


@pytest.mark.parametrize("device", DEVICES[1:])
def test_ties_infinities_and_nans(device, tmp_path):
    x = np.float32([[0, 2, -np.inf], [-np.inf, -np.inf, -np.inf]])
    nodes = [helper.make_node("Sqrt", ["x"], ["r"]), helper.make_node("Cast", ["r"], ["y"], to=9)]
    cases = [Case("Cast", graph_model(nodes, {"x": x}, ["y"]), {"x": x}, [x != 0])]
    cases += exact_types("ReduceMax", x, ints(1), oracle=[x.max(1, keepdims=True)])
    for length, size in [(26, 7), (20, 6), (14, 3), (6, 9)]:
        # The exact position, rounded half up.
        picked = (2 * np.arange(size) + 1) * length // (2 * size)
        line = np.arange(length, dtype=np.float32).reshape(1, 1, 1, -1)
        options = {"nearest_mode": "round_prefer_ceil", "oracle": [line[..., picked]]}
        cases += exact_types("Resize", line, None, None, ints(1, 1, 1, size), **options)
    check(cases, tmp_path, [device])


def integer_cases(dtype):
    limits = np.iinfo(dtype)
    x = np.array([[limits.max, limits.max - 2, limits.min + 1], [7, limits.max // 3, 100]], dtype)
    y = np.array([[3, 7, 2], [9, 1, 101]], dtype)
    with np.errstate(over="ignore"):
        quotient = np.sign(x) * (np.abs(x) // y)
        results = {
            "Add": x + y,
            "Sub": x - y,
            "Mul": x * y,
            "Div": quotient,
            "Max": np.maximum(x, y),
            "Equal": x == x - 1,
        }
    for op_type, z in results.items():
        yield exact_types(op_type, x, x - 1 if op_type == "Equal" else y, oracle=[z])
    yield exact_types("Transpose", x, oracle=[x.T])
    yield exact_types("Gather", x, ints(1, 0), oracle=[x[::-1]])
    yield exact_types("Concat", x, y, axis=0, oracle=[np.concat([x, y])])
    yield exact_types("Expand", x, ints(2, 1, 1), oracle=[np.stack([x, x])])
    yield exact_types("Where", y > 5, x, y, oracle=[np.where(y > 5, x, y)])
    yield exact_types("ArgMax", x[:, ::-1].copy(), axis=1, oracle=[x[:, ::-1].argmax(1)[:, None]])
    yield exact_types("Cast", x, to=2, oracle=[x.astype(np.uint8)])
    yield exact_types("Cast", x, to=1, oracle=[x.astype(np.float32)])
    if limits.bits > 8:
        yield exact_types("ReduceSum", x // 4, oracle=[(x // 4).sum(dtype=dtype, keepdims=True)])


@pytest.mark.parametrize("device", DEVICES[1:])
def test_integers_are_exact(device, tmp_path):
    groups = itertools.chain(*map(integer_cases, [np.int64, np.int32, np.uint8, np.int8]))
    wrapped = exact_types("Cast", np.float32([300, -1]), to=2, oracle=[np.uint8([44, 255])])
    check([*cases_of(groups), *wrapped], tmp_path, [device])


@pytest.mark.skipif("openvino" not in BUILT, reason="it is not built in")
def test_without_the_cpu_openvino_takes_a_mask_and_checks_it(tmp_path):
    nodes = [
        helper.make_node("Transpose", ["mask"], ["t"]),
        helper.make_node("Cast", ["t"], ["y"], to=1),
    ]
    for name, mask in {"fits": ints(1, 0, 2**31 - 1, -(2**24) - 3), "wide": ints(1, 2**31)}.items():
        feeds = {"mask": mask}
        Case("", graph_model(nodes, feeds, ["y"]), feeds, [np.float32(mask)]).write(tmp_path / name)
    command = ["test", "--provider", "openvino", "--relative-l2", 1e-9]
    assert tenon(*command, tmp_path).stdout.count("PASS ") == 2
    assert tenon(*command, *WHOLLY, tmp_path / "fits").stdout.count("PASS ") == 1
    assert "'mask' holds 2147483648" in tenon(*command, *WHOLLY, tmp_path / "wide", status=1).stdout


@pytest.mark.skipif("openvino" not in BUILT, reason="it is not built in")
def test_openvino_keeps_shapes_and_indices(tmp_path):
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["rows"]),
        helper.make_node("Shape", ["rows"], ["dims"]),
        helper.make_node("Mul", ["dims", "factors"], ["scaled"]),
        helper.make_node("Div", ["scaled", "divisors"], ["shape"]),
        helper.make_node("Reshape", ["rows", "shape"], ["y"]),
    ]
    feeds = {"ids": ints(2, 0)}
    constants = {"table": Draw(0)(3, 4), "factors": ints(2, 1), "divisors": ints(1, 2)}
    model = graph_model(nodes, feeds, ["y"], constants)
    check([Case("", model, feeds, ort(model, feeds))], tmp_path, [["--provider", "openvino"]])
    inspected = tenon("inspect", tmp_path / "0/model.onnx", "--json", "--provider", "openvino")
    assert providers(inspected) == {"openvino"}


@pytest.mark.parametrize("device", DEVICES)
def test_inspect_shows_the_placement_and_cpu_overrides_it(device):
    whole = [*device, *WHOLLY]
    assert providers(tenon("inspect", DIGITS, "--json", *whole)) == {device[1]}
    assert device[1] in tenon("inspect", DIGITS, *whole).stdout
    assert providers(tenon("inspect", DIGITS, "--json", *whole, "--cpu")) == {"cpu"}


@pytest.mark.parametrize("device", BUILT_IN_DEVICES)
def test_a_packed_program_keeps_its_provider_and_its_cache(device, dense, tmp_path):
    model, x, y = dense
    program = tmp_path / "program"
    tenon("pack", model, "-o", program, *device, "--set", "ep.context_enable=1")
    assert providers(run(program, "inspect", "--json", "--cpu")) == {"cpu"}
    for is_first in (True, False):
        trace = tmp_path / "trace.json"
        run(program, "run", "--input", f"x={x}", "--output-dir", tmp_path, "--trace", trace)
        np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), y, atol=1e-6)
        spans = json.loads(trace.read_text())["traceEvents"]
        assert any(span["cat"] == "compile" for span in spans) == is_first
    assert (tmp_path / "program.ctx").exists()
    assert providers(run(program, "inspect", "--json")) == {device[1]}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--provider", "openvino"], "this program has cpu, cuda, opencl. To add"),
        (["--provider", "opencl", "--provider-option", "queue=0x10"], "only the C++ API"),
        (["--provider", "opencl", "--provider-option", "devise=gpu"], "device"),
        (["--provider", "opencl", "--provider-option", "device=Abacus"], "asks for 'Abacus'"),
        (["--provider", "cuda", "--provider-option", "stream=0x10"], "only the C++ API"),
        (["--set", "session.disable_cpu_ep_fallback=1"], "(Softmax): no provider takes it"),
    ],
)
def test_refusals(flags, message):
    command = [RELEASE / "bin/tenon", "run", DIGITS, "--make-up-inputs"]
    assert message in run(*command, *flags, status=1).stderr


def test_the_release_program_starts_without_opencl(tmp_path):
    assert "OpenCL" not in run("ldd", RELEASE / "bin/tenon").stdout
    command = [RELEASE / "bin/tenon", "run", DIGITS, "--make-up-inputs"]
    no_driver = {"OCL_ICD_VENDORS": str(tmp_path)}
    run(*command, env=no_driver)
    refused = run(*command, "--provider", "opencl", env=no_driver, status=1)
    assert "found no OpenCL device" in refused.stderr


def test_the_release_program_starts_without_cuda():
    assert not re.search("libcuda|libnvrtc", run("ldd", RELEASE / "bin/tenon").stdout)
    command = [RELEASE / "bin/tenon", "run", DIGITS, "--make-up-inputs"]
    no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
    run(*command, env=no_gpu)
    refused = run(*command, "--provider", "cuda", env=no_gpu, status=1)
    assert re.search("provider cuda: (cannot load libcuda|cuInit failed)", refused.stderr)


def xnnpack_forms(draw):
    """Each is followed by a Flatten, which needs the channels first again."""
    x = draw(2, 6, 9, 7)
    for group, filters in [(1, 5), (2, 4), (6, 6), (6, 12)]:
        for window in [
            {"pads": [1, 0, 2, 1], "strides": [2, 1]},
            {"dilations": [2, 1], "auto_pad": "VALID"},
            {"auto_pad": "SAME_UPPER", "strides": [2, 3]},
            {"auto_pad": "SAME_LOWER"},
        ]:
            net = Network(x=x)
            yield net, net.Conv("x", draw(filters, 6 // group, 3, 2), group=group, **window)
    for op_type in ["MaxPool", "AveragePool"]:
        for window in [{"pads": [1, 0, 2, 1]}, {"strides": [4, 3]}, {"auto_pad": "SAME_UPPER"}]:
            net = Network(x=x)
            yield net, getattr(net, op_type)("x", kernel_shape=[3, 2], **window)
    for shape in [(), (7,), (6, 1, 1), (2, 1, 9, 1), (3, 1, 1, 1, 1)]:
        net = Network(x=x, z=np.asarray(draw(*shape)))
        image = net.Conv("x", draw(6, 6, 1, 1))
        yield net, net.Mul(net.Sub(np.asarray(draw(*shape)), image), net.Add(image, "z"))
    for axis in [1, -1]:
        net = Network(x=x)
        image = net.HardSwish(net.LeakyRelu(net.Conv("x", draw(6, 6, 1, 1)), alpha=0.3))
        y = net.Softmax(net.Abs(net.Neg(net.Sigmoid(image))), axis=axis)
        yield net, net.MatMul(net.Add(y, net.Relu(image)), draw(7, 3))


@pytest.mark.parametrize("device", DEVICES[-1:])
def test_xnnpack_takes_its_operators_in_every_form(device, tmp_path):
    cases = []
    for net, result in xnnpack_forms(Draw(0)):
        net.Flatten(result, axis=2)
        cases.append(Case(str(net.nodes), net.model(), net.feeds, ort(net.model(), net.feeds)))
    close = ["--relative-l2", 1e-5]
    check(cases, tmp_path, [[*device, *WHOLLY, *close, "--threads", count] for count in (1, 3)])
