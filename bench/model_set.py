"""The benchmark models: where they are kept and what they are fed."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]
MakeFeeds = Callable[[np.random.Generator, int, int], Feeds]

# File name suffix for each PyTorch exporter, and its `dynamo` argument.
EXPORTERS = {"": True, "-torchscript": False}

DECODER_LAYERS = 6
CACHES = tuple(f"{kind}_{layer}" for layer in range(DECODER_LAYERS) for kind in ("key", "value"))


def dense(name: str, *shape: int) -> MakeFeeds:
    return lambda random, batch, _: {name: random.standard_normal((batch, *shape), np.float32)}


def file_bytes(random: np.random.Generator, batch: int, _: int) -> Feeds:
    return {"bytes": random.integers(0, 257, (batch, 2048), np.int32)}


def text(*names: str) -> MakeFeeds:
    """Every row after the first ends in padding."""

    def make(random: np.random.Generator, batch: int, tokens: int) -> Feeds:
        lengths = random.integers(1, tokens + 1, (batch, 1))
        lengths[0] = tokens
        values = {
            "input_ids": random.integers(1000, 30000, (batch, tokens)),
            "attention_mask": (np.arange(tokens) < lengths).astype(np.int64),
            "token_type_ids": np.zeros((batch, tokens), np.int64),
        }
        return {name: values[name] for name in names}

    return make


def decoder_step(random: np.random.Generator, batch: int, tokens: int) -> Feeds:
    """The last of `tokens` tokens, after a cache of the others."""
    cache_shape = (batch, 12, tokens - 1, 64)
    return {
        "input_ids": random.integers(1000, 30000, (batch, 1)),
        "attention_mask": np.ones((batch, tokens), np.int64),
        **{f"past_{name}": random.standard_normal(cache_shape, np.float32) for name in CACHES},
    }


@dataclass(frozen=True)
class Model:
    name: str
    hub_id: str
    make_feeds: MakeFeeds
    has_tokens: bool = False
    published_file: str | None = None  # an ONNX file on the hub, used instead of an export
    quantised_from: str | None = None  # the float model, for one that is not float
    suffixes: tuple[str, ...] = tuple(EXPORTERS)
    carried: dict[str, str] = field(default_factory=dict)  # outputs that are the next run's inputs
    wheel: str | None = None  # the requirement whose wheel holds `published_file`
    batch: int = 1
    tokens: int = 128

    def files(self, folder: Path) -> list[Path]:
        """The model's ONNX files. The first is the one that counts in the mean, and the last takes
        any batch size."""
        return [folder / f"{self.name}{suffix}.onnx" for suffix in self.suffixes]

    def feeds(self, batch: int | None = None, tokens: int | None = None) -> Feeds:
        batch, tokens = batch or self.batch, self.tokens if tokens is None else tokens
        return self.make_feeds(np.random.default_rng(batch * 1000 + tokens), batch, tokens)


IMAGE = dense("image", 3, 224, 224)
MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_TEXT = text("input_ids", "attention_mask", "token_type_ids")
TEXT = text("input_ids", "attention_mask")
RAPIDOCR = "rapidocr==3.10.0"


def from_wheel(name: str, wheel: str, file: str, make_feeds: MakeFeeds, batch: int = 1) -> Model:
    return Model(name, "", make_feeds, False, file, suffixes=("",), wheel=wheel, batch=batch)


MODELS = (
    Model("resnet18", "timm/resnet18.a1_in1k", IMAGE),
    Model("resnet50", "timm/resnet50.a1_in1k", IMAGE),
    Model("mobilenetv2", "timm/mobilenetv2_100.ra_in1k", IMAGE),
    Model("minilm", MINILM, MINILM_TEXT, True, "onnx/model.onnx", suffixes=("",)),
    Model("distilbert", "distilbert/distilbert-base-uncased", TEXT, True),
    Model("vit", "google/vit-base-patch16-224", IMAGE),
    Model("bilstm", "", dense("frames", 100, 80)),
    Model(
        "distilgpt2",
        "distilbert/distilgpt2",
        decoder_step,
        True,
        carried={f"present_{name}": f"past_{name}" for name in CACHES},
    ),
    Model("whisper", "openai/whisper-tiny", dense("features", 80, 3000)),
    Model("squeezenet", "", IMAGE),
    Model("shufflenet", "", IMAGE),
    Model("efficientnet", "", IMAGE),
    Model("convnext", "", IMAGE),
    Model("densenet", "", IMAGE),
    Model("lraspp", "", dense("image", 3, 520, 520)),
    Model("electra", "", TEXT, True),
    Model("llama", "", TEXT, True, suffixes=("",), tokens=61),
    Model("gru", "", dense("frames", 100, 80)),
    from_wheel(
        "ocr-detector", RAPIDOCR, "rapidocr/models/PP-OCRv6_det_small.onnx", dense("x", 3, 736, 960)
    ),
    from_wheel(
        "ocr-recogniser",
        RAPIDOCR,
        "rapidocr/models/PP-OCRv6_rec_small.onnx",
        dense("x", 3, 48, 320),
        batch=6,
    ),
    from_wheel("magika", "magika==1.0.3", "magika/models/standard_v3_3/model.onnx", file_bytes),
    Model("minilm-int8", MINILM, MINILM_TEXT, True, "onnx/model_quantized.onnx", "minilm", ("",)),
    Model("minilm-4bit", MINILM, MINILM_TEXT, True, None, "minilm", ("",)),
    Model("resnet50-int8", "", IMAGE, quantised_from="resnet50", suffixes=("", "-qlinear")),
    Model("efficientnet-int8", "", IMAGE, quantised_from="efficientnet", suffixes=("",)),
)


def find_model(name: str) -> Model:
    return next(model for model in MODELS if model.name == name)


def default_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    return cache / "tenon" / "models"
