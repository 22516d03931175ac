"""The benchmark models: where they are kept and what they are fed."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]

# File name suffix for each PyTorch exporter, and its `dynamo` argument.
EXPORTERS = {"": True, "-torchscript": False}


@dataclass(frozen=True)
class Model:
    name: str
    hub_id: str
    text_inputs: tuple[str, ...] = ()  # empty for an image model
    published_file: str | None = None  # an ONNX file on the hub, used instead of an export

    def files(self, folder: Path) -> list[Path]:
        """The model's ONNX files; the first is the one that counts in the mean."""
        suffixes = [""] if self.published_file else list(EXPORTERS)
        return [folder / f"{self.name}{suffix}.onnx" for suffix in suffixes]

    def feeds(self, batch: int = 1, tokens: int = 128) -> Feeds:
        """Seeded inputs. Every text row after the first ends in padding."""
        random = np.random.default_rng(batch * 1000 + tokens)
        if not self.text_inputs:
            return {"image": random.standard_normal((batch, 3, 224, 224), dtype=np.float32)}
        lengths = random.integers(1, tokens + 1, (batch, 1))
        lengths[0] = tokens
        values = {
            "input_ids": random.integers(1000, 30000, (batch, tokens)),
            "attention_mask": (np.arange(tokens) < lengths).astype(np.int64),
            "token_type_ids": np.zeros((batch, tokens), np.int64),
        }
        return {name: values[name] for name in self.text_inputs}


MODELS = (
    Model("resnet18", "timm/resnet18.a1_in1k"),
    Model("resnet50", "timm/resnet50.a1_in1k"),
    Model("mobilenetv2", "timm/mobilenetv2_100.ra_in1k"),
    Model(
        "minilm",
        "Xenova/all-MiniLM-L6-v2",
        ("input_ids", "attention_mask", "token_type_ids"),
        "onnx/model.onnx",
    ),
    Model("distilbert", "distilbert/distilbert-base-uncased", ("input_ids", "attention_mask")),
)


def default_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    return cache / "tenon" / "models"
