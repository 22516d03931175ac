#!/usr/bin/env python3
"""Check Resize against PyTorch's `F.interpolate`, as each of its exporters writes it."""

from __future__ import annotations

import argparse
import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import no_telemetry  # noqa: F401
import numpy as np
import torch
from engines import Case
from numpy.typing import NDArray

Arguments = dict[str, Any]

SHAPES = [(1, 2, 75), (1, 2, 75, 101), (2, 1, 30, 45), (1, 1, 6, 15, 9)]
SCALES = [0.2, 1 / 3, 0.5, 0.7, 1.0, 1.01, 1.5, 2.0, 2.3, 3.0]
SIZES = [1, 7, 25, 64]
BLENDS = {3: ["linear"], 4: ["bilinear", "bicubic"], 5: ["trilinear"]}
# Whether it is the newer exporter, and the opset.
EXPORTERS = [(False, 9), (False, 10), (False, 11), (False, 13), (False, 17), (True, 18)]


def calls(rank: int, dynamo: bool, opset: int) -> Iterator[Arguments]:
    """All that this exporter can write."""
    modes: list[Arguments] = [{"mode": "nearest"}]
    modes += [{"mode": "nearest-exact"}] if dynamo else []
    for mode, corners in itertools.product(BLENDS[rank], [False, True]):
        if opset >= 11 or (mode != "bicubic" and not corners):
            modes.append({"mode": mode, "align_corners": corners})
        if dynamo and rank == 4 and not corners:
            modes.append({"mode": mode, "antialias": True})
    targets: list[Arguments] = [{"scale_factor": scale} for scale in SCALES]
    targets += [{"scale_factor": s, "recompute_scale_factor": True} for s in SCALES[1:4]]
    targets += [{"size": size} for size in SIZES]
    if opset < 10:  # Upsample cannot shrink
        targets = [target for target in targets if target.get("scale_factor", 0) >= 1]
    return (mode | target for mode, target in itertools.product(modes, targets))


class Resizes(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, all_calls: list[Arguments]) -> None:
        super().__init__()
        self.all_calls = all_calls

    def forward(self, x: Any) -> tuple[Any, ...]:
        return tuple(torch.nn.functional.interpolate(x, **call) for call in self.all_calls)


def agree(a: NDArray[Any], b: NDArray[Any]) -> bool:
    return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=2e-4)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=Path("build/release/bin/tenon"))
    parser.add_argument("--providers", nargs="+", default=["cpu"])
    args = parser.parse_args()

    judged = disputed = failures = 0
    for shape, (dynamo, opset) in itertools.product(SHAPES, EXPORTERS):
        x = torch.randn(shape, generator=torch.Generator().manual_seed(0))
        network = Resizes(list(calls(len(shape), dynamo, opset))).eval()
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "resizes.onnx"
            options = {"dynamo": dynamo, "opset_version": opset, "verbose": False}
            torch.onnx.export(network, (x,), file, input_names=["x"], **options)
            case = Case(args.tenon, file, {"x": x.numpy()}, Path(folder))
            peer = case.outputs("onnxruntime")
            found = {name: case.outputs(f"tenon --provider {name}") for name in args.providers}
        for i, expected in enumerate(y.numpy() for y in network(x)):
            # The file then does not say what PyTorch did.
            if not agree(peer[i], expected):
                disputed += 1
                continue
            judged += 1
            for name in (name for name in found if not agree(found[name][i], expected)):
                failures += 1
                print(f"{name} differs: {shape}, opset {opset}, {network.all_calls[i]}")
    print(f"{failures} differences in {judged} calls on which PyTorch and onnxruntime agree;")
    print(f"they disagree on {disputed} more")
    return 1 if failures or not judged else 0


if __name__ == "__main__":
    sys.exit(main())
