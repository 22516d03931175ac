#!/usr/bin/env python3
"""Check the published quantised Kokoro against onnxruntime.

Its waveform cannot be compared whole. Each dynamic quantisation turns a last-bit difference into a
whole step, and the vocoder takes the angles of spectra that are almost zero. A change in the last
bit of a few weights moves onnxruntime's own durations by several percent. So the model is cut at
those places, and each stretch between two cuts starts from onnxruntime's values.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import onnxruntime
from engines import Case, Outputs, relative_error
from huggingface_hub import hf_hub_download
from model_set import Feeds
from onnx import helper

MODEL = "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"


def cuts_of(graph: onnx.GraphProto) -> list[str]:
    """What is about to be quantised, the sines of phases in the thousands, and the spectra."""
    cuts = [node.input[0] for node in graph.node if node.op_type.startswith("DynamicQuantize")]
    cuts += [node.input[0] for node in graph.node if node.name.endswith("l_sin_gen/Sin")]
    cuts += [
        node.output[0] for node in graph.node if node.op_type in {"STFT", "DynamicQuantizeLSTM"}
    ]
    made = {name for node in graph.node for name in node.output}
    return [name for name in dict.fromkeys(cuts) if name in made]


def peer_outputs(model: onnx.ModelProto, feeds: Feeds) -> Outputs:
    options = onnxruntime.SessionOptions()
    # Without VNNI, its products of bytes would otherwise saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return list(onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds))


def feed_instead(graph: onnx.GraphProto, values: Feeds) -> Feeds:
    """The readers of these values get new inputs, whose feeds are returned."""
    inputs = {name: f"cut{i}" for i, name in enumerate(values)}
    for node in graph.node:
        node.input[:] = [inputs.get(name, name) for name in node.input]
    for name, value in values.items():
        graph.input.append(
            helper.make_tensor_value_info(inputs[name], onnx.TensorProto.FLOAT, value.shape)
        )
    return {inputs[name]: value for name, value in values.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=Path("build/release/bin/tenon"))
    args = parser.parse_args()

    file = Path(hf_hub_download(*MODEL))
    model = onnx.load(file)
    random = np.random.default_rng(0)
    feeds: Feeds = {
        "input_ids": np.array([[0, *random.integers(43, 69, 20), 0]]),
        "style": random.standard_normal((1, 256), np.float32) / 9,
        "speed": np.ones(1, np.float32),
    }
    with tempfile.TemporaryDirectory() as folder:
        whole = Case(args.tenon, file, feeds, Path(folder)).outputs("tenon")[0]
        cuts = cuts_of(model.graph)
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in cuts)
        values = peer_outputs(model, feeds)
        feeds |= feed_instead(model.graph, dict(zip(cuts, values[1:], strict=True)))
        onnx.save(model, Path(folder) / "cut.onnx")
        found = Case(args.tenon, Path(folder) / "cut.onnx", feeds, Path(folder)).outputs("tenon")
    errors = [relative_error([a], [b]) for a, b in zip(found, values, strict=True)]
    worst, name = max(zip(errors, ["waveform", *cuts], strict=True))
    print(f"Whole: {whole.size} samples, and {values[0].size} in onnxruntime")
    print(f"Cut in {len(cuts)} places: a relative L2 error of at most {worst:.1e}, in {name}")
    is_sound = np.isfinite(whole).all() and 0.8 < whole.size / values[0].size < 1.25
    return 0 if is_sound and worst < 1e-4 else 1


if __name__ == "__main__":
    sys.exit(main())
