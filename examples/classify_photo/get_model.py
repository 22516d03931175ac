#!/usr/bin/env python3
"""Download timm's ResNet-18 from the Hugging Face hub, and write resnet18.onnx and labels.txt."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

MODEL = "timm/resnet18.a1_in1k"
LABELS = "microsoft/resnet-50"  # its configuration names ImageNet's classes


class Network:
    """Builds the graph straight from the weights, so that PyTorch is not needed."""

    def __init__(self, weights: dict[str, NDArray[Any]]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(value.astype("f"), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def conv(self, x: str, conv: str, norm: str, stride: int = 1) -> str:
        """A convolution, with the batch normalisation after it folded in."""
        scale = self.weights[f"{norm}.weight"] / np.sqrt(self.weights[f"{norm}.running_var"] + 1e-5)
        bias = self.weights[f"{norm}.bias"] - scale * self.weights[f"{norm}.running_mean"]
        filters = self.weights[f"{conv}.weight"] * scale[:, None, None, None]
        window = {"strides": [stride] * 2, "pads": [filters.shape[-1] // 2] * 4}
        return self.node("Conv", x, self.constant(filters), self.constant(bias), **window)

    def block(self, x: str, name: str) -> str:
        stride = 2 if f"{name}.downsample.0.weight" in self.weights else 1
        y = self.node("Relu", self.conv(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = self.conv(y, f"{name}.conv2", f"{name}.bn2")
        if stride == 2:
            x = self.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.node("Relu", self.node("Add", y, x))

    def model(self, mean: list[float], deviation: list[float]) -> onnx.ModelProto:
        x = self.node("Sub", "photo", self.constant(np.reshape(mean, (3, 1, 1))))
        x = self.node("Div", x, self.constant(np.reshape(deviation, (3, 1, 1))))
        x = self.node("Relu", self.conv(x, "conv1", "bn1", 2))
        x = self.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for position in range(8):
            x = self.block(x, f"layer{position // 2 + 1}.{position % 2}")
        x = self.node("Flatten", self.node("GlobalAveragePool", x))
        readout = [self.constant(self.weights[f"fc.{part}"]) for part in ("weight", "bias")]
        x = self.node("Softmax", self.node("Gemm", x, *readout, transB=1))
        photo = helper.make_tensor_value_info("photo", onnx.TensorProto.FLOAT, [1, 3, 224, 224])
        chances = helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, 1000])
        graph = helper.make_graph(self.nodes, "resnet18", [photo], [chances], self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def read_config(repository: str) -> Any:
    return json.loads(Path(hf_hub_download(repository, "config.json")).read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    scaling = read_config(MODEL)["pretrained_cfg"]
    labels = read_config(LABELS)["id2label"]
    network = Network(load_file(hf_hub_download(MODEL, "model.safetensors")))
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(network.model(scaling["mean"], scaling["std"]), folder / "resnet18.onnx")
    (folder / "labels.txt").write_text("".join(f"{labels[str(i)]}\n" for i in range(len(labels))))


if __name__ == "__main__":
    main()
