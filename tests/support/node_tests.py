"""The node tests of the installed onnx, which ships them only as the code that makes them."""

import re
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

# Floats that are out of range for the integer: the expected values depend on ml_dtypes' version.
UNDEFINED = re.compile(r"test_cast(like)?_FLOAT(16)?_to_U?INT[24](_expanded)?")


def as_message(value, port):
    if isinstance(value, onnx.TensorProto):
        return value
    kind = port.type.WhichOneof("value")
    if kind == "tensor_type":
        return numpy_helper.from_array(np.asarray(value), port.name)
    convert = numpy_helper.from_list if kind == "sequence_type" else numpy_helper.from_optional
    return convert(value, port.name)


def write_case(case, folder):
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    onnx.save(case.model, folder / "model.onnx")
    inputs, outputs = case.data_sets[0]
    graph = case.model.graph
    for side, ports, values in [("input", graph.input, inputs), ("output", graph.output, outputs)]:
        for i, value in enumerate(values):
            (data / f"{side}_{i}.pb").write_bytes(as_message(value, ports[i]).SerializeToString())


def written_node_tests(cache):
    folder = cache / f"node-tests-{onnx.__version__}"
    if not folder.exists():
        from onnx.backend.test.case.node import collect_testcases

        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as staging, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for case in collect_testcases(None):
                if not UNDEFINED.fullmatch(case.name):
                    write_case(case, Path(staging, "node", case.name))
            Path(staging, "node").rename(folder)
    return folder
