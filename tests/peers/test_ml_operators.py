"""The operators of ai.onnx.ml, against other engines."""

import functools
import itertools

import numpy as np
import onnx
from conftest import tenon
from differential import ML, compared, exact_types, graph_model, ints, ort, reference, strings
from onnx import helper, numpy_helper

ml = functools.partial(exact_types, domain=ML, opset=1)
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]


@compared
def test_features(draw):
    x = draw(5, 3)
    for dtype in [np.float32, np.float64, np.int64]:
        values = (x * 5).astype(dtype)
        yield ml("Scaler", values, offset=[1.0, 2.0, 3.0], scale=[0.5, 2.0, -1.0])
        for norm in ["MAX", "L1", "L2"]:
            yield ml("Normalizer", values, norm=norm)
        yield ml("ArrayFeatureExtractor", values, ints(2, 0))
        yield ml("ArrayFeatureExtractor", values[0], ints(1))
        yield ml("OneHotEncoder", values, cats_int64s=[3, -1, 0])
    yield ml("Binarizer", x, threshold=0.2)
    yield ml(
        "Imputer",
        np.where(x > 0, np.nan, x),
        imputed_value_floats=[1.0, 2.0, 3.0],
        replaced_value_float=np.nan,
    )
    yield ml("Imputer", draw.ints(4, 2, high=3), imputed_value_int64s=[9], replaced_value_int64=1)
    yield ml("FeatureVectorizer", x, draw(5, 2), inputdimensions=[2, 4])


@compared
def test_encoders(draw):
    words, numbers = strings("b", "?", "a"), ints(1, 7, 0, -4)
    yield ml("OneHotEncoder", words, cats_strings=["a", "b"])
    for x in [words, numbers]:
        yield ml(
            "CategoryMapper",
            x,
            cats_strings=["a", "b"],
            cats_int64s=[7, 1],
            default_int64=5,
            default_string="",
        )
        yield ml(
            "LabelEncoder", x, classes_strings=["a", "b"], default_int64=-1, default_string="-"
        )
    yield ml("LabelEncoder", words, opset=2, keys_strings=["a", "b"], values_floats=[0.5, 2.0])
    floats = np.array([np.nan, 0.5, -0.0, 3], np.float32)
    yield ml(
        "LabelEncoder", floats, opset=4, keys_floats=[0.5, np.nan, 0.0], values_int64s=[1, 2, 3]
    )
    many = draw.generator.permutation(1000) << 40
    yield ml(
        "LabelEncoder", many, opset=2, keys_int64s=many[::2].tolist(), values_int64s=range(500)
    )


@compared
def test_linear_models_and_support_vectors(draw):
    x = draw(70, 5)

    def numbers(count):
        return draw(count).tolist()

    yield ml("LinearRegressor", x, targets=2, coefficients=numbers(10), intercepts=numbers(2))
    for transform in TRANSFORMS:
        options = {"classlabels_strings": ["a", "b", "c"], "post_transform": transform}
        yield ml(
            "LinearClassifier",
            x,
            coefficients=numbers(15),
            intercepts=numbers(3),
            outputs=2,
            **options,
        )
    options = {"classlabels_ints": [3, 4], "post_transform": "LOGISTIC", "oracle": reference}
    yield ml("LinearClassifier", x, coefficients=numbers(5), intercepts=[0.1], outputs=2, **options)
    p = np.array([[0.5], [0.975], [1e-6], [0], [1]], np.float32)
    quantiles = np.array([[0], [1.959964], [-4.753424], [-np.inf], [np.inf]], np.float32)
    yield ml("LinearRegressor", p, coefficients=[1.0], post_transform="PROBIT", oracle=[quantiles])
    for kernel in ["LINEAR", "POLY", "RBF", "SIGMOID"]:
        options = {
            "kernel_type": kernel,
            "kernel_params": [0.4, 0.5, 3.0],
            "support_vectors": numbers(30),
        }
        for one_class in [0, 1]:
            yield ml(
                "SVMRegressor",
                x,
                coefficients=numbers(6),
                rho=[0.1],
                n_supports=6,
                one_class=one_class,
                **options,
            )
        for counts, probable in itertools.product([[4, 2], [1, 2, 2, 1]], [False, True]):
            pairs = len(counts) * (len(counts) - 1) // 2
            yield ml(
                "SVMClassifier",
                x,
                outputs=2,
                classlabels_ints=range(5, 5 + len(counts)),
                vectors_per_class=counts,
                coefficients=numbers(6 * (len(counts) - 1)),
                rho=numbers(pairs),
                prob_a=numbers(pairs) if probable else None,
                prob_b=numbers(pairs) if probable else None,
                **options,
            )


def random_trees(draw, prefix, targets, modes, low=-1):
    nodes, leaves = [], []

    def grow(tree, number, depth):
        mode = "LEAF" if depth == 0 or draw.one_of(range(5)) == 0 else draw.one_of(modes)
        children = (0, 0) if mode == "LEAF" else (2 * number + 1, 2 * number + 2)
        missing = draw.one_of([0, 1]) if len(modes) > 1 else 0
        nodes.append(
            (
                tree,
                number,
                draw.one_of(range(5)),
                draw.one_of([-1.0, 0.0, 1.0]),
                mode,
                *children,
                missing,
            )
        )
        if mode == "LEAF":
            leaves.extend((tree, number, t, float(draw(low=low)) / 6) for t in range(targets))
        else:
            for child in children:
                grow(tree, child, depth - 1)

    for tree in range(6):
        grow(tree, 0, 4)
    names = (
        "treeids nodeids featureids values modes truenodeids falsenodeids missing_value_tracks_true"
    )
    names = [f"nodes_{name}" for name in names.split()]
    names += [f"{prefix}_{name}" for name in ["treeids", "nodeids", "ids", "weights"]]
    return dict(zip(names, [*zip(*nodes, strict=True), *zip(*leaves, strict=True)], strict=True))


@compared
def test_trees(draw):
    x = np.round(draw(150, 5) * 2)
    x[x == 2] = np.nan
    every_mode = [f"BRANCH_{test}" for test in ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]]
    for modes in [every_mode[:1], every_mode]:
        for aggregate in ["SUM", "AVERAGE", "MIN", "MAX"]:
            trees = random_trees(draw, "target", 2, modes)
            yield ml(
                "TreeEnsembleRegressor",
                x,
                n_targets=2,
                aggregate_function=aggregate,
                base_values=[1.0, 2.0],
                **trees,
            )
        for transform in TRANSFORMS:
            trees = random_trees(draw, "class", 3, modes)
            yield ml(
                "TreeEnsembleClassifier",
                x,
                outputs=2,
                classlabels_strings=["a", "b", "c"],
                post_transform=transform,
                **trees,
            )
        # Two classes, as a random forest has them and as boosting does.
        binary = {"outputs": 2, "classlabels_int64s": [0, 1]}
        yield ml(
            "TreeEnsembleClassifier", x, **binary, **random_trees(draw, "class", 1, modes, low=0)
        )
        trees = random_trees(draw, "class", 1, modes)
        yield ml(
            "TreeEnsembleClassifier",
            x,
            post_transform="LOGISTIC",
            base_values=[0.1],
            **binary,
            **trees,
        )


def run_on_file(folder, model, value, result):
    onnx.save(model, folder / "model.onnx")
    (folder / "x.pb").write_bytes(value.SerializeToString())
    written = ["--output-dir", folder, "--format", "pb"]
    done = tenon("run", folder / "model.onnx", "--input", f"x={folder}/x.pb", *written)
    return result.FromString((folder / "output_0.pb").read_bytes()), done.stdout


def test_zipmap_gives_a_sequence_of_maps(tmp_path):
    x = np.array([[0.25, 0.75], [1, 0]], np.float32)
    node = helper.make_node("ZipMap", ["x"], ["y"], domain=ML, classlabels_strings=["no", "yes"])
    model = graph_model([node], {"x": x}, ["y"], opsets={ML: 1})
    maps, printed = run_on_file(tmp_path, model, numpy_helper.from_array(x), onnx.SequenceProto)
    found = [{k.decode(): v for k, v in m.items()} for m in numpy_helper.to_list(maps)]
    assert [found] == ort(model, {"x": x})
    assert "'no', 'yes' to float32[2] 0.25, 0.75" in printed


def test_maps_become_rows(tmp_path):
    given = {3: np.float32(1.5), 1: np.float32(-2)}
    value = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [])
    declared = helper.make_value_info(
        "x", helper.make_map_type_proto(onnx.TensorProto.INT64, value)
    )
    stored = helper.make_map(
        "x",
        onnx.TensorProto.INT64,
        list(given),
        numpy_helper.from_list([np.array(one) for one in given.values()]),
    )
    for op_type, attributes, row in [
        ("DictVectorizer", {"int64_vocabulary": [1, 2, 3]}, [-2, 0, 1.5]),
        ("CastMap", {"cast_to": "TO_INT64"}, [-2, 1]),
        ("CastMap", {"map_form": "SPARSE", "max_map": 5}, [0, -2, 0, 1.5, 0]),
    ]:
        node = helper.make_node(op_type, ["x"], ["y"], domain=ML, **attributes)
        model = graph_model([node], {}, ["y"], opsets={ML: 1})
        model.graph.input.append(declared)
        found, _ = run_on_file(tmp_path, model, stored, onnx.TensorProto)
        assert numpy_helper.to_array(found).tolist() == [row]
