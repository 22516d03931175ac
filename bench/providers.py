#!/usr/bin/env python3
"""Check that models run wholly on each provider and agree with the CPU, and time them."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from engines import Case, relative_error
from model_set import default_folder, find_model

MOST_ERROR = 1e-4
MODELS = ("resnet18", "resnet50", "mobilenetv2", "minilm")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=Path("build/dev/bin/tenon"))
    parser.add_argument("--folder", type=Path, default=default_folder())
    parser.add_argument("--providers", nargs="+", default=["opencl", "openvino", "xnnpack"])
    parser.add_argument("--threads", type=int, default=2, help="PoCL takes every core regardless")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    print("| Model | Provider | Relative L2 error | Its ms | CPU ms | Speed |")
    print("|---|---|--:|--:|--:|--:|")
    worst = 0.0
    for model in map(find_model, MODELS):
        for provider in args.providers:
            engine = f"tenon --provider {provider} --set session.disable_cpu_ep_fallback=1"
            if provider == "xnnpack":
                if model.has_tokens:
                    continue
                engine += f" --plugin {args.tenon.with_name('tenon_xnnpack.so')}"
            with tempfile.TemporaryDirectory() as folder:
                error = 0.0
                # The last case is the one that is timed.
                files = model.files(args.folder)
                for file, feeds in ((files[-1], model.feeds(3, 21)), (files[0], model.feeds())):
                    case = Case(args.tenon, file, feeds, Path(folder))
                    error = max(error, relative_error(case.outputs(engine), case.outputs("tenon")))
                ours, cpu = case.time([engine, "tenon"], args.threads, args.rounds, seconds=1)
            worst = max(worst, error)
            print(
                f"| {model.name} | {provider} | {error:.1e} | {ours.median():.1f} "
                f"| {cpu.median():.1f} | {ours.speed_against(cpu):.2f} |"
            )
    return 0 if worst <= MOST_ERROR else 1


if __name__ == "__main__":
    sys.exit(main())
