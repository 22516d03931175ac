"""Values from inside a run, and `tenon diff`."""

import re
import zipfile

import numpy as np
import onnx
import pytest
from conftest import BUILD, declare, make_model, tenon
from differential import Draw, ints, ort, scalar
from onnx import helper
from small_networks import Network, resnet18, small_minilm, small_resnet

FAULTY = ["--plugin", BUILD / "bin/faulty_plugin.so"]


def saved(net, folder):
    """The arguments that run it."""
    onnx.save(net.model(), folder / "model.onnx")
    np.savez(folder / "inputs.npz", **net.feeds)
    return [folder / "model.onnx", "--input", folder / "inputs.npz"]


def every_value(net):
    model = net.model()
    names = [node.output[0] for node in model.graph.node]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names[:-1])
    return dict(zip([names[-1], *names[:-1]], ort(model, net.feeds), strict=True))


@pytest.mark.parametrize("make", [small_resnet, small_minilm])
def test_any_value_can_be_an_output_and_is_saved_by_name(make, tmp_path):
    net = make(Draw("values"))
    expected = every_value(net)
    for names in [list(expected)[3::7], list(expected)]:
        flags = [word for name in names for word in ("--output", name)]
        tenon("run", *saved(net, tmp_path), *flags, "--save", tmp_path / "out.npz")
        found = dict(np.load(tmp_path / "out.npz"))
        assert set(found) == {*names, next(iter(expected))}
        for name, value in found.items():
            np.testing.assert_allclose(value, expected[name], atol=2e-4, rtol=1e-4, strict=True)


def test_names_are_saved_as_they_are(tmp_path):
    names = ["/layer1/Conv_output_0", "a:0", "../up", "größe 一"]
    nodes = [helper.make_node("Neg", ["x"], [name]) for name in names]
    onnx.save(make_model(nodes, [declare("x", [0, 2])], names), tmp_path / "model.onnx")
    flags = ["--make-up-inputs", "--output", "x", "--save", tmp_path / "out.npz"]
    tenon("run", tmp_path / "model.onnx", *flags)
    assert list(np.load(tmp_path / "out.npz")) == [*names, "x"]
    report = tenon("diff", tmp_path / "model.onnx", "--against", tmp_path / "out.npz").stdout
    assert "Values compared: 4." in report


def test_saving_replaces_only_an_earlier_archive_of_arrays(dense, tmp_path):
    model, x, _ = dense
    with zipfile.ZipFile(tmp_path / "weights.pt", "w") as checkpoint:
        checkpoint.writestr("data.pkl", "weights")
    np.savez(tmp_path / "inputs.npz", x=np.load(x))
    for file in [tmp_path / "weights.pt", tmp_path / "inputs.npz", model]:
        before = file.read_bytes()
        refused = tenon("run", model, "--input", tmp_path / "inputs.npz", "--save", file, status=1)
        assert file.name in refused.stderr
        assert file.read_bytes() == before


def test_a_value_that_cannot_be_saved_leaves_no_file(tmp_path):
    nodes = [helper.make_node("SequenceConstruct", ["x"], ["y"])]
    onnx.save(make_model(nodes, [declare("x", [2])], ["y"]), tmp_path / "model.onnx")
    flags = ["--make-up-inputs", "--save", tmp_path / "out.npz"]
    assert (
        "output 'y' is sequence" in tenon("run", tmp_path / "model.onnx", *flags, status=1).stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


def test_a_wrong_name_is_explained(dense):
    for name, message in [("product", "is a node, whose value is 's'"), ("ss", "Did you mean 's'")]:
        assert message in tenon("run", dense[0], "--output", name, status=1).stderr


@pytest.mark.parametrize("make", [small_resnet, small_minilm])
def test_the_passes_agree_with_no_passes_and_with_another_engine(make, tmp_path):
    net = make(Draw("agreeing"))
    np.savez(tmp_path / "theirs.npz", **every_value(net))
    for flags in [[], ["--against", tmp_path / "theirs.npz"], ["--provider", "opencl"]]:
        report = tenon("diff", *saved(net, tmp_path), *flags).stdout
        compared = int(re.match(r"Values compared: (\d+)\. Off by more than 1.0e-04: 0", report)[1])
        assert 8 < compared < len(net.nodes) * 2 / 3, "the fusions must stay"


def test_bf16_is_off_first_in_a_product(tmp_path):
    arguments = [*saved(small_minilm(Draw("bf16")), tmp_path), "--set", "gemm.precision=bf16"]
    assert re.search(r"First: .*MatMul.* is itself off", tenon("diff", *arguments, status=1).stdout)
    tenon("diff", *arguments, "--tolerance", 0.1)
    tenon(
        "diff", *arguments, "--against-set=gemm.precision=bf16", "--against-set=graph.optimize=all"
    )


def test_a_fault_in_the_middle_of_resnet18_is_found(tmp_path):
    net = resnet18(Draw("planted"))
    sums = [i for i, node in enumerate(net.nodes) if node.op_type == "Add"]
    wrong = [f"v{i + 1}" for i in sums[4:6]]
    np.savez(tmp_path / "theirs.npz", **every_value(net))
    for flags in [[], ["--against", tmp_path / "theirs.npz"]]:
        report = tenon("diff", *saved(net, tmp_path), *FAULTY, *flags, status=1).stdout
        assert f"First: node '{wrong[0]}' (Relu), with node 'v{sums[4]}' (Add), is itself" in report
        assert re.findall(r"is itself off, by \S+, in '(\w+)'", report) == wrong
    tenon("diff", *saved(net, tmp_path), *FAULTY, "--set", "faulty.channels=1")


def test_a_sine_of_large_arguments_only_magnifies(tmp_path):
    net = Network(x=Draw("phases")(1, 500))
    phases = net.Mul(net.Exp("x"), scalar(2e4, np.float32))
    net.Neg(net.Sin(net.CumSum(phases, scalar(0, np.int64))))
    values = every_value(net)
    values["v2"] = np.nextafter(values["v2"], np.float32(0))
    values["v3"] = np.sin(values["v2"])
    values["v4"] = -values["v3"]
    np.savez(tmp_path / "theirs.npz", **values, **net.feeds)
    model = saved(net, tmp_path)[0]
    report = tenon("diff", model, "--against", tmp_path / "theirs.npz", status=1).stdout
    assert re.search(r"First: node 'v[34]'.*\(Sin\).* only magnifies .* from \S+e-0[78] to", report)
    assert "itself" not in report


def test_a_few_saved_values_are_compared_even_if_they_are_fused_away(tmp_path):
    net = small_resnet(Draw("few"))
    values = every_value(net)
    np.savez(tmp_path / "theirs.npz", v0=values["v0"].astype(np.float64), v4=values["v4"] * 2)
    report = tenon("diff", *saved(net, tmp_path), "--against", tmp_path / "theirs.npz", status=1)
    assert "Values compared: 2." in report.stdout
    assert "First: node 'v4' (Conv), with 3 nodes from node 'v1'" in report.stdout


def test_saved_values_need_their_inputs_and_the_models_names(dense, tmp_path):
    model, x, y = dense
    np.savez(tmp_path / "theirs.npz", y=y)
    flags = ["--against", tmp_path / "theirs.npz"]
    assert "input 'x'" in tenon("diff", model, *flags, status=1).stderr
    np.savez(tmp_path / "theirs.npz", y)
    refused = tenon("diff", model, "--input", f"x={x}", *flags, status=1)
    assert "the reference has none of the values" in refused.stderr


def test_random_numbers_nans_and_shapes_are_told_apart(tmp_path):
    net = Network(x=np.float32([[1, 2]]))
    net.Reshape(net.Add(net.RandomNormalLike("x"), "x"), ints(2, 1))
    assert "draws other random" in tenon("diff", *saved(net, tmp_path), status=1).stdout
    net = Network(x=np.float32([[1, 2]]))
    net.Neg("x")
    for theirs, end in [([[-1, np.nan]], "by inf, in 'v0'\n"), ([-1, -2], "[1, 2] against [2]\n")]:
        np.savez(tmp_path / "theirs.npz", v0=np.float32(theirs))
        flags = ["--against", tmp_path / "theirs.npz"]
        assert end in tenon("diff", *saved(net, tmp_path), *flags, status=1).stdout


def against(net, folder, status=1, **theirs):
    np.savez(folder / "theirs.npz", **theirs)
    return tenon(
        "diff", *saved(net, folder), "--against", folder / "theirs.npz", status=status
    ).stdout


def test_large_indices_and_masks_hide_no_difference(tmp_path):
    net = Network(x=np.arange(40_001, dtype=np.float32))
    net.ArgMax("x")
    assert "(ArgMax) is itself off" in against(net, tmp_path, v0=ints(39_999))
    for mask in [-1e4, -1e9, -np.inf]:
        net = Network(x=np.float32([-1, -2, -mask]))
        net.Neg("x")
        against(net, tmp_path, 0, v0=np.float32([1, 2, mask]))
        assert "(Neg) is itself off" in against(net, tmp_path, v0=np.float32([1, 2.01, mask]))


def test_a_constant_takes_its_own_blame(tmp_path):
    net = Network(x=np.float32([1, 2]))
    net.Add("x", net.Sqrt(np.float32([4, 9])))
    report = against(net, tmp_path, v0=np.float32([2, 4]), v1=np.float32([3, 6]))
    assert re.findall(r"\((\w+)\) is itself off", report) == ["Sqrt"]


def test_what_cannot_be_compared_is_named(tmp_path):
    net = Network(x=np.float32([1, 2]))
    net.Add(net.Softmax("x"), "x")
    report = against(net, tmp_path, v0=np.float32([1, 2, 3]), V1=np.float32([0, 0]))
    assert "First: node 'v0' (Softmax)" in report
    assert "Output 'v1' is not compared" in report
    assert "that the model lacks: 1, such as 'V1'" in report
