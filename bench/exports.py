#!/usr/bin/env python3
"""Check that tenon gives onnxruntime's results on files as many exporters write them."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import no_telemetry  # noqa: F401
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import skl2onnx
import torch
import transformers
import xgboost
from huggingface_hub import hf_hub_download
from model_set import MINILM, default_folder
from onnx import numpy_helper
from onnxmltools.convert.common import data_types as boosting_types
from onnxruntime.transformers import onnx_model, optimizer
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn import compose, ensemble, impute, pipeline, preprocessing
from wheels import read_from_wheel

Feeds = dict[str, np.ndarray[Any, Any]]
# It writes a model to the path, and returns the inputs to try.
Export = Callable[[Path], list[Feeds]]

random = np.random.default_rng(0)


def noise(*shape: int) -> np.ndarray[Any, Any]:
    return random.standard_normal(shape, np.float32)


def tokens(batch: int, length: int) -> np.ndarray[Any, Any]:
    return random.integers(1000, 20000, (batch, length))


def padding_mask(batch: int, length: int) -> np.ndarray[Any, Any]:
    return (np.arange(length) < length - 2 * np.arange(batch)[:, None]).astype(np.int64)


class Outputs(torch.nn.Module):  # type: ignore[misc]
    """Calls a transformers model by its inputs' names, and keeps some of its outputs."""

    def __init__(self, network: Any, inputs: list[str], outputs: list[str]) -> None:
        super().__init__()
        self.network, self.inputs, self.outputs = network, inputs, outputs

    def forward(self, *values: Any) -> tuple[Any, ...]:
        results = self.network(**dict(zip(self.inputs, values, strict=True)))
        return tuple(results[name] for name in self.outputs)


def from_torch(
    network: Any, outputs: list[str], feeds: list[Feeds], path: Path, dynamo: bool
) -> list[Feeds]:
    """An axis is free if it differs between the first two feeds."""
    axes = {
        name: {
            i: f"{name}_{i}" for i, size in enumerate(x.shape) if size != feeds[1][name].shape[i]
        }
        for name, x in feeds[0].items()
    }
    free = tuple(dict.fromkeys(own, torch.export.Dim.AUTO) for own in axes.values())
    options: dict[str, Any] = (
        {"dynamic_shapes": (free,)} if dynamo else {"dynamic_axes": axes, "opset_version": 17}
    )
    torch.onnx.export(
        Outputs(network, list(axes), outputs).eval(),
        tuple(map(torch.from_numpy, feeds[0].values())),
        path,
        input_names=list(axes),
        output_names=outputs,
        dynamo=dynamo,
        verbose=False,
        **options,
    )
    return feeds


def detr(path: Path, dynamo: bool) -> list[Feeds]:
    network = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    feeds = [{"pixel_values": noise(1, 3, *size)} for size in [(320, 416), (256, 353)]]
    return from_torch(network, ["logits", "pred_boxes"], feeds, path, dynamo)


def t5(path: Path, dynamo: bool) -> list[Feeds]:
    """The newer exporter fails on T5's default attention."""
    network = transformers.T5ForConditionalGeneration.from_pretrained(
        "google-t5/t5-small", use_cache=False, attn_implementation="eager" if dynamo else "sdpa"
    )
    feeds = [
        {
            "input_ids": tokens(b, n),
            "attention_mask": padding_mask(b, n),
            "decoder_input_ids": tokens(b, m),
        }
        for b, n, m in [(2, 17, 5), (3, 40, 9), (1, 8, 2)]
    ]
    return from_torch(network, ["logits"], feeds, path, dynamo)


def whisper_decoder(path: Path, dynamo: bool) -> list[Feeds]:
    network = transformers.WhisperModel.from_pretrained("openai/whisper-tiny", use_cache=False)
    feeds = [
        {
            "input_ids": tokens(b, n),
            "attention_mask": padding_mask(b, n),
            "encoder_hidden_states": noise(b, 1500, 384),
        }
        for b, n in [(2, 6), (3, 11), (1, 2)]
    ]
    return from_torch(network.decoder, ["last_hidden_state"], feeds, path, dynamo)


def silero(path: Path) -> list[Feeds]:
    path.write_bytes(read_from_wheel("silero-vad", "silero_vad/data/silero_vad.onnx"))
    return [
        {
            "input": noise(batch, samples) / 9,
            "state": noise(2, batch, 128) / 9,
            "sr": np.array(rate),
        }
        for batch, samples, rate in [(1, 576, 16000), (3, 288, 8000)]
    ]


def minilm(path: Path, in_float16: bool) -> list[Feeds]:
    """With onnxruntime's own operators, as its optimiser leaves it; or else in float16."""
    source = hf_hub_download(MINILM, "onnx/model.onnx")
    if in_float16:
        model = onnx_model.OnnxModel(onnx.load(source))
        model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    else:
        model = optimizer.optimize_model(source, num_heads=12, hidden_size=384, opt_level=0)
    model.save_model_to_file(str(path))
    return [
        {
            "input_ids": tokens(b, n),
            "attention_mask": padding_mask(b, n),
            "token_type_ids": tokens(b, n) % 2,
        }
        for b, n in [(1, 128), (3, 19)]
    ]


def labelled(rows: int, classes: int) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
    """Features with some missing, and labels that depend on them."""
    x = noise(rows, 8)
    y = (x[:, :classes] + x[:, -classes:] ** 2).argmax(1)
    x[noise(rows, 8) > 2] = np.nan
    return x, y


def forest(path: Path) -> list[Feeds]:
    x, y = labelled(2000, 3)
    colours = np.array(["red", "green", "blue"], object)[(y + (noise(2000) > 1)) % 3, None]
    numeric = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    columns = compose.make_column_transformer(
        (numeric, list(range(8))), (preprocessing.OneHotEncoder(handle_unknown="ignore"), [8])
    )
    model = pipeline.make_pipeline(columns, ensemble.RandomForestClassifier(random_state=0))
    model.fit(np.hstack([x, colours])[:1000], np.array(["a", "b", "c"])[y[:1000]])
    inputs = [("x", FloatTensorType([None, 8])), ("colour", StringTensorType([None, 1]))]
    onnx.save(skl2onnx.convert_sklearn(model, initial_types=inputs), path)
    return [{"x": x[rows], "colour": colours[rows]} for rows in [slice(1000, None), slice(1)]]


def boosted(path: Path, library: str, classes: int) -> list[Feeds]:
    x, y = labelled(2000, classes)
    inputs = [("x", boosting_types.FloatTensorType([None, 8]))]
    if library == "xgboost":
        model = onnxmltools.convert_xgboost(
            xgboost.XGBClassifier().fit(x[:1000], y[:1000]), initial_types=inputs
        )
    else:
        fitted = lightgbm.LGBMClassifier(verbose=-1).fit(x[:1000], y[:1000])
        model = onnxmltools.convert_lightgbm(fitted, initial_types=inputs, zipmap=False)
    onnx.save(model, path)
    return [{"x": x[1000:]}]


# Each with the relative L2 error that it may have. The engines round float16 in different places.
EXPORTS: dict[str, tuple[Export, float]] = {
    **{
        f"{export.__name__}-{exporter}": (partial(export, dynamo=exporter == "dynamo"), 1e-4)
        for export in [detr, t5, whisper_decoder]
        for exporter in ["dynamo", "torchscript"]
    },
    "silero-vad": (silero, 1e-4),
    "minilm-fused": (partial(minilm, in_float16=False), 1e-4),
    "minilm-fp16": (partial(minilm, in_float16=True), 1e-2),
    "random-forest": (forest, 1e-4),
    **{
        f"{library}-{classes}": (partial(boosted, library=library, classes=classes), 1e-4)
        for library in ["xgboost", "lightgbm"]
        for classes in [2, 4]
    },
}


def serialized(value: Any, name: str) -> bytes:
    if isinstance(value, list):
        maps = [{key: np.array(one, np.float32) for key, one in row.items()} for row in value]
        return bytes(numpy_helper.from_list(maps, name).SerializeToString())
    return bytes(numpy_helper.from_array(value, name).SerializeToString())


def write_case(export: Export, folder: Path) -> None:
    """In the layout of ONNX's test data. It is written elsewhere first, in case of a failure."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        case = Path(staging, "case")
        case.mkdir()
        all_feeds = export(case / "model.onnx")
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        # With more, each thread sums some of a forest's trees, and rounding then decides a tie.
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(case / "model.onnx", options)
        for number, feeds in enumerate(all_feeds):
            data = case / f"test_data_set_{number}"
            data.mkdir()
            for i, (name, value) in enumerate(feeds.items()):
                (data / f"input_{i}.pb").write_bytes(serialized(value, name))
            for i, value in enumerate(session.run(None, feeds)):
                (data / f"output_{i}.pb").write_bytes(serialized(value, ""))
        case.rename(folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tenon", type=Path, default=Path(__file__).parents[1] / "build/release/bin/tenon"
    )
    parser.add_argument("--folder", type=Path, default=default_folder() / "exports")
    parser.add_argument("--only", nargs="+", choices=list(EXPORTS), default=list(EXPORTS))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    failures = 0
    for name in args.only:
        export, limit = EXPORTS[name]
        if not (args.folder / name).exists():
            write_case(export, args.folder / name)
        command = [args.tenon, "test", args.folder / name, "--relative-l2", str(limit)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        print((done.stdout + done.stderr).partition("\n")[0], flush=True)
        failures += done.returncode != 0
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
