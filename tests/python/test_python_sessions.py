"""Sessions from Python, beside onnxruntime's."""

import json
import multiprocessing
import os
import pickle
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tenon
from conftest import BUILD, PYTHON, declare, make_model, negating_body, run
from differential import Draw
from onnx import helper
from small_networks import resnet18, small_minilm, small_resnet
from tenon import errors


def options(**entries):
    made = tenon.SessionOptions()
    for key, value in entries.items():
        made.add_session_config_entry(key.replace("_", ".", 1), value)
    return made


def python(code, *arguments):
    environment = os.environ | {"PYTHONPATH": str(PYTHON)}
    return run(sys.executable, "-c", textwrap.dedent(code), *arguments, env=environment, timeout=60)


@pytest.fixture
def endless(tmp_path):
    node = helper.make_node("Loop", ["n", "", "x"], ["y"], body=negating_body())
    inputs = [declare("n", [], onnx.TensorProto.INT64), declare("x", [1])]
    onnx.save(make_model([node], inputs, ["y"]), tmp_path / "loop.onnx")
    return tmp_path / "loop.onnx"


def test_a_program_for_onnxruntime_needs_only_its_import_changed(tmp_path):
    net = small_minilm(Draw("same"))
    model = net.model()
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    model.producer_name, model.domain, model.doc_string, model.model_version = "p", "d", "ü", 7
    model.graph.doc_string = "about"
    helper.set_model_props(model, {"rate": "22050"})
    onnx.save(model, tmp_path / "model.onnx")

    def program(engine):
        chosen = engine.SessionOptions()
        chosen.intra_op_num_threads, chosen.enable_cpu_mem_arena = 2, False
        chosen.execution_mode = engine.ExecutionMode.ORT_PARALLEL
        chosen.graph_optimization_level = engine.GraphOptimizationLevel.ORT_ENABLE_BASIC
        chosen.add_session_config_entry("session.use_env_allocators", "1")
        providers = [("CPUExecutionProvider", {"arena_extend_strategy": "kSameAsRequested"})]
        session = engine.InferenceSession(tmp_path / "model.onnx", chosen, providers)
        ports = [(one.name, one.type, one.shape) for one in session.get_inputs()]
        about = session.get_modelmeta()
        facts = [getattr(about, name) for name in tenon.ModelMetadata.__annotations__]
        binding = session.io_binding()
        for name, value in net.feeds.items():
            binding.bind_input(name, "cpu", 0, value.dtype, value.shape, value.ctypes.data)
        names = [one.name for one in session.get_outputs()]
        binding.bind_output(names[0])
        session.run_with_iobinding(binding)
        outputs = session.run(names, net.feeds, engine.RunOptions()) + binding.copy_outputs_to_cpu()
        return (ports, facts, session.get_providers()), outputs

    ours, theirs = program(tenon), program(onnxruntime)
    assert ours[0] == theirs[0]
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-4)


def test_faults_have_their_types(dense, tmp_path):
    model, x, _ = dense
    unknown = make_model([helper.make_node("Nothing", ["x"], ["y"])], [declare("x", [1])], ["y"])
    session, large = tenon.InferenceSession(model), np.zeros((10**5, 3), np.float32)
    limited = tenon.InferenceSession(model, options(memory_limit_bytes="100000"))
    for kind, message, call in [
        (
            errors.NoSuchFile,
            "absent.onnx",
            lambda: tenon.InferenceSession(tmp_path / "absent.onnx"),
        ),
        (errors.InvalidProtobuf, "npy", lambda: tenon.InferenceSession(x)),
        (
            errors.NotImplemented,
            "Nothing",
            lambda: tenon.InferenceSession(unknown.SerializeToString()),
        ),
        (ValueError, "'x'.* is missing", lambda: session.run(None, {})),
        (errors.InvalidArgument, "add_output", lambda: session.run(["s"], {"x": np.load(x)})),
        (errors.InvalidArgument, "one string", lambda: session.run("y", {"x": np.load(x)})),
        (
            errors.InvalidArgument,
            "Did you mean",
            lambda: tenon.InferenceSession(model, options(gemm_precison="bf16")),
        ),
        (MemoryError, "memory.limit_bytes", lambda: limited.run(None, {"x": large})),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_options_that_change_the_model(dense, tmp_path):
    model, x, _ = dense
    chosen = tenon.SessionOptions(enable_profiling=True, profile_file_prefix=str(tmp_path / "p"))
    chosen.optimized_model_filepath = str(tmp_path / "simple.onnx")
    chosen.add_output("s")
    chosen.add_free_dimension_override_by_name("n", 1)
    chosen.add_initializer("w", tenon.OrtValue.ortvalue_from_numpy(np.ones((3, 2), np.float32)))
    session = tenon.InferenceSession(model, chosen)
    assert session.get_inputs()[0].shape == [1, 3]
    assert session.run(["s"], {"x": np.load(x)})[0].tolist() == [[-0.5, -0.5]]
    assert len(onnx.load(tmp_path / "simple.onnx").graph.node) == 2
    events = json.loads(Path(session.end_profiling()).read_text())
    assert "product" in [event["name"] for event in events if event["cat"] == "node"]


def test_a_missing_provider_is_passed_over_or_refused(dense):
    model, _, _ = dense
    with pytest.warns(UserWarning, match="TensorrtExecutionProvider"):
        session = tenon.InferenceSession(model, providers=["TensorrtExecutionProvider"])
    assert session.get_providers() == ["CPUExecutionProvider"]
    with pytest.raises(errors.InvalidArgument, match="'tensorrt' is not built in"):
        tenon.InferenceSession(model, providers=["tensorrt"])


@pytest.mark.parametrize("provider", ["OpenCLExecutionProvider", "XnnpackExecutionProvider"])
def test_a_model_runs_wholly_on_a_provider(dense, provider):
    model, x, expected = dense
    wholly = options(session_disable_cpu_ep_fallback="1")
    if provider == "XnnpackExecutionProvider":
        wholly.register_custom_ops_library(BUILD / "bin/tenon_xnnpack.so")
    session = tenon.InferenceSession(model, wholly, [provider])
    assert session.get_providers()[0] == provider
    np.testing.assert_allclose(session.run(None, {"x": np.load(x)})[0], expected, atol=1e-6)


def test_state_is_carried_rewound_and_forked():
    nodes = [helper.make_node("Concat", ["past", "x"], ["present"], axis=1)]
    model = make_model(nodes, [declare("x", [1, "n"]), declare("past", [1, "p"])], ["present"])
    session = tenon.InferenceSession(model.SerializeToString())

    def say(binding, *tokens):
        binding.bind_cpu_input("x", [tokens])
        session.run_with_iobinding(binding)
        return binding.output("present")[0].tolist()

    first = session.io_binding()
    first.carry_caches()
    say(first, 1, 2, 3)
    second = first.fork()
    first.rewind(1)
    assert (say(first, 4), say(second, 5), second.cache_length()) == ([1, 4], [1, 2, 3, 5], 4)


def test_a_bound_buffer_can_be_given_up(dense):
    session, buffer = tenon.InferenceSession(dense[0]), np.zeros((1, 2), np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("x", np.load(dense[1]))
    binding.bind_output("y", "cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    np.testing.assert_allclose(binding.get_outputs()[0].numpy(), dense[2], atol=1e-6)
    assert not buffer.any()
    binding.clear_binding_inputs()
    with pytest.raises(errors.InvalidArgument, match="is missing"):
        session.run_with_iobinding(binding)


@pytest.mark.parametrize("engine", [tenon, onnxruntime])
def test_bindings_own_their_results_and_may_update_in_place(engine):
    nodes = [helper.make_node("Add", ["x", "x"], ["y"])]
    model = make_model(nodes, [declare("x", ["n", 2]), declare("unread", [3])], ["y"])
    session = engine.InferenceSession(model.SerializeToString())
    session.get_outputs()[0].shape.clear()
    assert session.get_outputs()[0].shape == ["n", 2]
    first, second = session.io_binding(), session.io_binding()
    state = engine.OrtValue.ortvalue_from_numpy(np.float32([[1, 2], [3, 4]]).T)
    first.bind_input("x", "cpu", 0, np.float32, state.shape(), state.data_ptr())
    first.bind_ortvalue_output("y", state)
    session.run_with_iobinding(first)
    first.bind_output("y")
    session.run_with_iobinding(first)
    first.clear_binding_inputs()
    second.bind_input("x", "cpu", 0, np.float32, [2, 2], first.get_outputs()[0].data_ptr())
    second.bind_output("y")
    session.run_with_iobinding(second)
    assert second.copy_outputs_to_cpu()[0].tolist() == [[8, 24], [16, 32]]


def test_diff_takes_what_a_run_takes_and_compares_every_output():
    nodes = [
        helper.make_node("Cast", ["k"], ["narrow"], to=onnx.TensorProto.BFLOAT16),
        helper.make_node("Cast", ["narrow"], ["wide"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Add", ["wide", "w"], ["y"]),
        helper.make_node("SequenceConstruct", ["y"], ["list"]),
    ]
    weights = [helper.make_tensor("w", onnx.TensorProto.FLOAT, [1], [1])]
    model = make_model(nodes, [declare("k", [])], ["y", "list"], weights).SerializeToString()
    chosen = tenon.SessionOptions()
    chosen.add_initializer("w", tenon.OrtValue.ortvalue_from_numpy(np.float32([5])))
    for k in [2.0, np.float32([2])]:
        assert tenon.diff(model, {"k": k}, chosen).outputs == {"y": 0, "list": 0}
    assert not tenon.diff(model, {"k": 2.0}, against={"y": [9.0]}).agrees
    assert not tenon.diff(model, {"k": 2.0}, against={"list": [[9.0]]}).agrees


def test_a_run_lets_another_thread_stop_it(endless):
    session, stopping = tenon.InferenceSession(endless), tenon.RunOptions()
    threading.Timer(0.05, lambda: setattr(stopping, "terminate", True)).start()
    with pytest.raises(errors.Cancelled):
        session.run(None, {"n": 2**60, "x": [1]}, stopping)
    stopping.terminate = False
    assert session.run(None, {"n": 3, "x": [1]}, stopping) == [-1]


def test_ctrl_c_stops_a_run_unless_the_program_handles_it(endless):
    code = """
        import os, signal, sys, threading, tenon
        signal.signal(signal.SIGINT, signal.default_int_handler)
        session, options = tenon.InferenceSession(sys.argv[1]), tenon.RunOptions()

        def interrupted(steps):
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            return session.run(None, {"n": steps, "x": [1]}, options)

        try:
            interrupted(2**60)
        except KeyboardInterrupt:
            print("stopped", options.terminate)
        signal.signal(signal.SIGINT, lambda *_: None)
        print(interrupted(4_000_001)[0])
    """
    assert python(code, endless).stdout == "stopped False\n[-1.]\n"


def test_sessions_serve_threads_forks_and_pickles(tmp_path, monkeypatch):
    net = small_resnet(Draw("shared"))
    monkeypatch.chdir(tmp_path)
    onnx.save(net.model(), "model.onnx")
    chosen = tenon.SessionOptions(intra_op_num_threads=2)
    chosen.add_output("v0")
    session = tenon.InferenceSession("model.onnx", chosen)
    expected = session.run(None, net.feeds)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: session.run(None, net.feeds), range(16)))

    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(session.run(None, net.feeds)))
    child.start()
    found.append(queue.get(timeout=60))
    child.join()

    monkeypatch.chdir("/")
    for one in [session, tenon.InferenceSession(net.model().SerializeToString(), chosen)]:
        found.append(pickle.loads(pickle.dumps(one)).run(None, net.feeds))
    np.testing.assert_equal(found, [expected] * 19)


def test_it_can_stand_in_under_onnxruntimes_name(dense):
    code = """
        import importlib.util, sys, tenon
        tenon.install_as_onnxruntime()
        tenon.install_as_onnxruntime()
        import onnxruntime
        from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
        assert importlib.util.find_spec("onnxruntime") and onnxruntime.__version__ > "1.2"
        try:
            onnxruntime.InferenceSession(sys.argv[1]).run(None, {})
        except InvalidArgument:
            print("onnxruntime" in open("/proc/self/maps").read())
    """
    assert python(code, dense[0]).stdout == "False\n"
    with pytest.raises(RuntimeError, match="imported already"):
        tenon.install_as_onnxruntime()


def test_diff_compares_with_onnxruntime_in_one_call(tmp_path):
    net = resnet18(Draw("planted"))
    onnx.save(net.model(), tmp_path / "model.onnx", save_as_external_data=True)
    assert tenon.diff(tmp_path / "model.onnx", net.feeds).agrees
    faulty = tenon.SessionOptions()
    faulty.register_custom_ops_library(BUILD / "bin/faulty_plugin.so")
    report = tenon.diff(tmp_path / "model.onnx", net.feeds, faulty)
    fifth_sum = [i for i, node in enumerate(net.nodes) if node.op_type == "Add"][4]
    first = report.differences[0]
    assert (report.agrees, first.value, first.cause) == (False, f"v{fifth_sum + 1}", "own")
    assert first.input_error < 1e-5 < 1e-3 < first.own_error
    assert "is itself off" in str(report)


def test_a_misspelt_limit_is_refused_and_onnxruntimes_own_keys_are_not(dense):
    tenon.InferenceSession(dense[0], options(memory_enable_memory_arena_shrinkage="cpu:0"))
    with pytest.raises(Exception, match=r"Did you mean 'memory\.limit_bytes'"):
        tenon.InferenceSession(dense[0], options(memory_limit_byte="1"))
