#!/usr/bin/env python3
"""Train the digit classifier and write digits.onnx beside this script.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository, CC BY 4.0). Needs torch, onnx and scikit-learn.
"""

from __future__ import annotations

from pathlib import Path

import torch
from sklearn.datasets import load_digits
from torch import nn

HELD_OUT = 300


def make_network() -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 4 * 4, 10),
    )


def train(network: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), lr=3e-3)
    for _ in range(3000):
        batch = torch.randint(len(images), (64,))
        # Shifts and noise let it read digits that are drawn less carefully than the data's.
        shifted = images[batch].roll(int(torch.randint(-1, 2, ())), dims=3)
        noisy = shifted + 0.15 * torch.randn_like(shifted)
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(noisy), labels[batch]).backward()
        optimizer.step()


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)
    network = make_network()
    train(network, images[HELD_OUT:], labels[HELD_OUT:])
    correct = network(images[:HELD_OUT]).argmax(1) == labels[:HELD_OUT]
    print(f"{int(correct.sum())} of {HELD_OUT} held-out digits are right")
    torch.onnx.export(
        nn.Sequential(network, nn.Softmax(1)).eval(),
        (images[:2],),
        Path(__file__).with_name("digits.onnx"),
        input_names=["image"],
        output_names=["probabilities"],
        dynamic_axes={"image": {0: "batch"}, "probabilities": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
