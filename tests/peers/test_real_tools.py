"""Files as onnxruntime's quantisers and optimisers, skl2onnx and onnxscript really write them."""

import numpy as np
import onnx
import onnxruntime
import onnxscript
import pytest
import skl2onnx
from differential import (
    MICROSOFT,
    Case,
    Draw,
    check,
    describe,
    ints,
    ort,
    scalar,
    strings,
)
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from onnxruntime.quantization import matmul_bnb4_quantizer, matmul_nbits_quantizer, registry
from onnxruntime.transformers import optimizer
from onnxscript import FLOAT, INT64
from onnxscript import opset18 as op
from skl2onnx.common.data_types import StringTensorType
from sklearn import ensemble, feature_extraction, linear_model, pipeline
from small_networks import Network

LEVELS = onnxruntime.GraphOptimizationLevel
QInt8, QUInt8 = quantization.QuantType.QInt8, quantization.QuantType.QUInt8


def own_operators(model):
    return {node.op_type for node in model.graph.node if node.domain == MICROSOFT}


def matches(model, feeds, folder, error):
    """As a whole: a byte that rounds the other way near a tie changes all that follows a little."""
    case = Case("", model, feeds, ort(model, feeds))
    check([case], folder / "case", [["--relative-l2", error]])


def optimised(model, folder, level):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(folder / "optimised.onnx")
    machine_specific = {"NchwcTransformer"}
    onnxruntime.InferenceSession(
        model.SerializeToString(), options, disabled_optimizers=machine_specific
    )
    return onnx.load(folder / "optimised.onnx")


def image_network(draw):
    """SiLU blocks with a gate, and every other operator that has a QOperator form."""
    net = Network(x=draw(2, 3, 32, 32))

    def conv(x, channels, filters, size=3, **attributes):
        weights = draw(filters, channels, size, size) * np.float32(2 / size / channels**0.5)
        return net.Conv(x, weights, draw(filters) / 9, pads=[size // 2] * 4, **attributes)

    def silu(x):
        return net.Mul(x, net.Sigmoid(x))

    stem = silu(conv("x", 3, 16, strides=[2, 2]))
    inner = silu(conv(silu(conv(stem, 16, 32, 1)), 1, 32, group=32))
    gated = net.Mul(inner, net.Sigmoid(conv(net.GlobalAveragePool(inner), 32, 32, 1)))
    x = net.LeakyRelu(conv(net.Add(stem, conv(gated, 32, 16, 1)), 16, 16), alpha=0.1)
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    x = net.Concat(net.MaxPool(x, **window), net.AveragePool(x, **window), axis=1)
    x = net.Resize(net.Relu(conv(x, 32, 8)), "", np.float32([1, 1, 2, 2]), mode="nearest")
    x = net.Where(draw(16, 16) > 0, conv(stem, 16, 8), x)
    x = net.Tanh(net.Gemm(net.Flatten(x), draw(2048, 24) / 20, draw(24)))
    net.Softmax(net.MatMul(x, draw(24, 10)))
    return net


def sequence_network(draw):
    net = Network(x=draw(6, 2, 32))
    weights = draw(2, 64, 32) / 4, draw(2, 64, 16) / 4, draw(2, 128)
    x = net.LSTM("x", *weights, hidden_size=16, direction="bidirectional")
    x = net.Reshape(net.Transpose(x, perm=[0, 2, 1, 3]), ints(6, 2, 32))
    x = net.Add(net.MatMul(x, draw(32, 48)), draw(48))
    left, right = (net.MatMul(x, draw(48, 16)) for _ in range(2))
    net.Add(net.Relu(left), right)
    return net


class Samples(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.samples = iter([feeds])

    def get_next(self):
        return next(self.samples, None)


@pytest.mark.parametrize("level", [None, LEVELS.ORT_ENABLE_EXTENDED, LEVELS.ORT_ENABLE_ALL])
@pytest.mark.parametrize(
    ("form", "activations", "contrib"),
    [("QOperator", QUInt8, False), ("QOperator", QInt8, False), ("QDQ", QUInt8, True)],
)
def test_static_quantisation(tmp_path, form, activations, contrib, level):
    net = image_network(Draw(1))
    quantization.quantize_static(
        net.model(),
        tmp_path / "q.onnx",
        Samples(net.feeds),
        quantization.QuantFormat[form],
        per_channel=True,
        reduce_range=True,
        activation_type=activations,
        extra_options={"UseQDQContribOps": contrib, "ForceQuantizeNoInputCheck": True},
    )
    model = onnx.load(tmp_path / "q.onnx")
    if form == "QOperator":
        kinds = "Add AveragePool Concat GlobalAveragePool LeakyRelu Mul Sigmoid Softmax Where"
        assert own_operators(model) == {"QGemm", *(f"QLinear{kind}" for kind in kinds.split())}
    matches(optimised(model, tmp_path, level) if level else model, net.feeds, tmp_path, 0.02)


def test_the_quantisers_have_no_operator_that_these_tests_lack():
    """A newer onnxruntime that quantises more shows here."""
    tried = {
        node.op_type for make in (image_network, sequence_network) for node in make(Draw(0)).nodes
    }
    on_minilm = {"Attention", "EmbedLayerNormalization", "Gather"}
    stay_standard = {"ArgMax", "Clip", "Pad", "Split", "Squeeze", "Unsqueeze"}
    known = {*registry.QLinearOpsRegistry, *registry.IntegerOpsRegistry}
    assert known - tried - on_minilm - stay_standard == set()


@pytest.mark.parametrize("weights", [QInt8, QUInt8])
def test_dynamic_quantisation(tmp_path, weights):
    net = sequence_network(Draw(2))
    options = {"per_channel": weights == QInt8, "reduce_range": True, "weight_type": weights}
    quantization.quantize_dynamic(net.model(), tmp_path / "q.onnx", **options)
    model = optimised(onnx.load(tmp_path / "q.onnx"), tmp_path, LEVELS.ORT_ENABLE_EXTENDED)
    assert own_operators(model) == {
        "DynamicQuantizeLSTM",
        "DynamicQuantizeMatMul",
        "MatMulIntegerToFloat",
    }
    matches(model, net.feeds, tmp_path, 0.002)


@pytest.mark.parametrize(
    ("quantiser", "written"),
    [
        (lambda model: matmul_bnb4_quantizer.MatMulBnb4Quantizer(model, 0, 64), "MatMulBnb4"),
        (lambda model: matmul_bnb4_quantizer.MatMulBnb4Quantizer(model, 1, 16), "MatMulBnb4"),
        (lambda model: matmul_nbits_quantizer.MatMulNBitsQuantizer(model, 4, 16), "MatMulNBits"),
    ],
)
def test_weights_of_four_bits(tmp_path, quantiser, written):
    net = sequence_network(Draw(3))
    tool = quantiser(net.model())
    tool.process()
    assert own_operators(tool.model.model) == {written}
    matches(tool.model.model, net.feeds, tmp_path, 1e-5)


def test_the_graph_optimiser(tmp_path):
    net = image_network(Draw(4))
    model = optimised(net.model(), tmp_path, LEVELS.ORT_ENABLE_ALL)
    assert {"FusedConv", "FusedGemm", "QuickGelu"} <= own_operators(model)
    matches(model, net.feeds, tmp_path, 1e-5)


def cut_before_quantisers(model, feeds):
    """Layer upon layer of dynamic quantisation makes much of a last bit. So whatever is quantised
    becomes an output, and the next stretch starts from onnxruntime's value for it."""
    graph = model.graph
    cuts = [node.input[0] for node in graph.node if node.op_type.startswith("DynamicQuantize")]
    inputs = {name: f"cut{i}" for i, name in enumerate(cuts)}
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in inputs)
    fed = dict(zip(inputs.values(), ort(model, feeds)[1:], strict=True))
    for node in graph.node:
        node.input[:] = [inputs.get(name, name) for name in node.input]
    graph.input.extend(describe(*item) for item in fed.items())
    return model, feeds | fed


@pytest.fixture(scope="module")
def minilm_at_o2(tmp_path_factory):
    """The two steps of `optimize_model`, whose own call of the first would need PyTorch."""
    source = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    model = optimised(source, tmp_path_factory.mktemp("o2"), LEVELS.ORT_ENABLE_BASIC)
    return optimizer.optimize_by_fusion(model, num_heads=12, hidden_size=384).model


@pytest.mark.parametrize("in_bytes", [False, True])
def test_minilm_at_o2(minilm_at_o2, tmp_path, in_bytes):
    model, draw = minilm_at_o2, Draw(5)
    feeds = {
        "input_ids": draw.ints(2, 19, low=1000, high=20000),
        "attention_mask": (np.arange(19) < ints([19], [11])).astype(np.int64),
        "token_type_ids": draw.ints(2, 19, high=2),
    }
    if in_bytes:
        onnx.save(model, tmp_path / "o2.onnx")
        floats = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        quantization.quantize_dynamic(
            tmp_path / "o2.onnx", tmp_path / "q.onnx", reduce_range=True, extra_options=floats
        )
        model = onnx.load(tmp_path / "q.onnx")
    assert ("QAttention" if in_bytes else "Attention") in own_operators(model)
    matches(*cut_before_quantisers(model, feeds), tmp_path, 1e-5)


@pytest.mark.parametrize(("trees", "classes"), [(10, 2), (6, 2), (14, 2), (100, 2), (10, 3)])
def test_a_forests_ties_go_as_in_scikit_learn(tmp_path, trees, classes):
    draw = Draw(trees)
    x, y = draw(3300, 4), draw.ints(300, high=classes)
    forest = ensemble.RandomForestClassifier(trees, random_state=0).fit(x[:300], y)
    shares = forest.predict_proba(x)
    assert ((shares == shares.max(1, keepdims=True)).sum(1) > 1).sum() > 30
    model = skl2onnx.to_onnx(forest, x[:1], options={"zipmap": False})
    check([Case("", model, {"X": x}, [forest.predict(x), np.float32(shares)])], tmp_path)


def test_text_pipelines(tmp_path):
    texts = strings("The red fox", "a hen, a RED hen!", "fox eats hen_2", "nothing", "the fox?")
    text, cases = feature_extraction.text, []
    for vectoriser, options in [
        (text.CountVectorizer(), {}),
        (text.TfidfVectorizer(ngram_range=(1, 2)), {"tokenexp": r"\b\w\w+\b"}),
        (text.TfidfVectorizer(stop_words=["the"]), {}),
        (text.CountVectorizer(), {"separators": [" ", "[,!?]"]}),
    ]:
        steps = pipeline.make_pipeline(vectoriser, linear_model.LogisticRegression())
        model = skl2onnx.convert_sklearn(
            steps.fit(texts, [0, 1, 0, 1, 0]),
            initial_types=[("x", StringTensorType([None, 1]))],
            options={id(vectoriser): options | {"locale": "C"}, id(steps[1]): {"zipmap": False}},
        )
        assert own_operators(model) == {"Tokenizer"}
        expected = [steps.predict(texts), np.float32(steps.predict_proba(texts))]
        cases.append(Case(str(vectoriser), model, {"x": texts[:, None]}, expected))
    check(cases, tmp_path)


def test_break_in_onnxscript(tmp_path):
    @onnxscript.script()
    def doubled(x: FLOAT, turns: INT64) -> FLOAT:
        for _ in range(turns):
            x = op.Add(x, x)
            is_large = x > 20.0
            if is_large:
                break
        return x

    feeds = {"x": scalar(1, np.float32), "turns": scalar(10)}
    check([Case("", doubled.to_model_proto(), feeds, [scalar(32, np.float32)])], tmp_path)
