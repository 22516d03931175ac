#!/usr/bin/env python3
"""Download the benchmark models from the Hugging Face hub and export them to ONNX."""

from __future__ import annotations

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from model_set import EXPORTERS, MODELS, Model, default_folder


class TextEncoder(torch.nn.Module):  # type: ignore[misc]
    """Gives a Transformers model positional inputs and one tensor output."""

    def __init__(self, hub_id: str) -> None:
        super().__init__()
        self.encoder = transformers.AutoModel.from_pretrained(hub_id)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


def calibrated(architecture: str) -> torch.nn.Module:
    """Seeded weights, with BatchNorm statistics measured so that activations keep their scale."""
    torch.manual_seed(0)
    network = timm.create_model(architecture).train()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
            torch.nn.init.normal_(layer.bias, std=0.1)
    with torch.no_grad():
        network(torch.randn(8, 3, 224, 224))
    return network


def load_network(model: Model) -> torch.nn.Module:
    if model.text_inputs:
        return TextEncoder(model.hub_id)
    try:
        return timm.create_model(f"hf_hub:{model.hub_id}", pretrained=True)
    except OSError as error:
        if model.name != "mobilenetv2":
            raise
        print(f"{model.hub_id} is not available ({type(error).__name__}): using seeded weights")
        return calibrated("mobilenetv2_100")


def export(model: Model, network: torch.nn.Module, path: Path, dynamo: bool) -> None:
    # A batch of one would be traced as a fixed size.
    feeds = model.feeds(batch=2 if model.text_inputs else 1)
    free = {name: {0: "batch", 1: "tokens"} for name in model.text_inputs} or None
    options: dict[str, Any] = (
        {"dynamic_shapes": free} if dynamo else {"dynamic_axes": free, "opset_version": 17}
    )
    torch.onnx.export(
        network,
        tuple(torch.from_numpy(value) for value in feeds.values()),
        path,
        input_names=list(feeds),
        output_names=["output"],
        dynamo=dynamo,
        verbose=False,
        **options,
    )


def prepare(model: Model, folder: Path) -> None:
    """Write the model's files elsewhere first, so that a failure leaves none in `folder`."""
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        paths = model.files(Path(staging))
        if model.published_file:
            shutil.copyfile(hf_hub_download(model.hub_id, model.published_file), paths[0])
        else:
            network = load_network(model).eval()
            for path, dynamo in zip(paths, EXPORTERS.values(), strict=True):
                export(model, network, path, dynamo)
        for path in Path(staging).iterdir():
            path.replace(folder / path.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=default_folder())
    parser.add_argument("--only", nargs="+", choices=[model.name for model in MODELS])
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for model in MODELS:
        if args.only and model.name not in args.only:
            continue
        if not all(path.exists() for path in model.files(args.folder)):
            prepare(model, args.folder)
        print(f"{model.name}: ready in {args.folder}")


if __name__ == "__main__":
    main()
