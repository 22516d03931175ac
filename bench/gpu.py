#!/usr/bin/env python3
"""Test, check and time the providers on an NVIDIA GPU. It downloads nothing."""

from __future__ import annotations

import argparse
import csv
import ctypes.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import no_telemetry  # noqa: F401
import torch
import torchvision
import transformers
from engines import Case, Timing, relative_error
from model_set import Feeds, find_model
from networks import TextEncoder, calibrated
from peer import time_runs

Run = Callable[[], torch.Tensor]

WHOLLY = "--set session.disable_cpu_ep_fallback=1"
CUDA = f"tenon --provider cuda {WHOLLY}"
BF16 = f"{CUDA} --set gemm.precision=bf16"
OPENCL = f"tenon --provider opencl --provider-option device=gpu {WHOLLY}"
# The provider finds where a kernel's parameters end by asking for one too many.
SANITIZER = ["compute-sanitizer", "--error-exitcode=1", "--report-api-errors=no", "--tool"]
# The sanitizer waits for each kernel, which these cases forbid.
HELD_UP = "--test-case-exclude=*held up*,*keep their order*"

NETWORKS: dict[str, Callable[[], torch.nn.Module]] = {
    "resnet50": lambda: calibrated(torchvision.models.resnet50()),
    "mobilenetv2": lambda: calibrated(torchvision.models.mobilenet_v2()),
    "minilm": lambda: TextEncoder(
        transformers.BertModel(
            transformers.BertConfig(
                hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
            )
        )
    ),
}
# The published MiniLM has a third input, which `TextEncoder` leaves out.
FED_LIKE = {"minilm": "distilbert"}


def eager(network: torch.nn.Module, feeds: Feeds, device: str, tf32: bool = False) -> Run:
    inputs = [torch.from_numpy(value) for value in feeds.values()]

    def run() -> torch.Tensor:
        torch.backends.cudnn.allow_tf32 = tf32
        return network(*(value.to(device) for value in inputs)).cpu()

    return run


def replayed(network: torch.nn.Module, feeds: Feeds) -> Run:
    inputs = [torch.from_numpy(value) for value in feeds.values()]
    fixed = [value.cuda() for value in inputs]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = network(*fixed)

    def run() -> torch.Tensor:
        for target, value in zip(fixed, inputs, strict=True):
            target.copy_(value)
        graph.replay()
        return output.cpu()

    return run


class Checks:
    """Time on a GPU is scarce, so one failure does not stop the rest."""

    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        self.failures: list[str] = []
        self.engines = {"cuda": CUDA, "cuda bf16": BF16}
        if not args.rehearse and self.find_opencl():
            self.engines["opencl"] = OPENCL

    def find_opencl(self) -> bool:
        """Containers often have NVIDIA's library without the file that names it."""
        library = ctypes.util.find_library("nvidia-opencl")
        if library and ctypes.util.find_library("OpenCL"):
            (self.folder / "nvidia.icd").write_text(f"{library}\n")
            os.environ["OCL_ICD_VENDORS"] = str(self.folder)
            return True
        print("OpenCL is not run: NVIDIA's library for it, or the loader, is missing")
        return False

    def attempt(self, what: str, work: Callable[[], object]) -> None:
        print(f"\n== {what}", flush=True)
        try:
            work()
        except (Exception, SystemExit) as error:
            print(f"FAILED: {error}", flush=True)
            self.failures.append(what)

    def command(self, what: str, *words: object) -> None:
        self.attempt(what, partial(subprocess.run, list(map(str, words)), check=True))

    def suites(self) -> None:
        cuda_test = self.args.programs / "cuda_test"
        self.command("the CUDA suite", cuda_test)
        for tool in () if self.args.rehearse else ("memcheck", "racecheck", "initcheck"):
            self.command(f"the CUDA suite under {tool}", *SANITIZER, tool, cuda_test, HELD_UP)
        if "opencl" in self.engines:
            self.command("the OpenCL suite", self.args.programs / "opencl_test")

    def model(self, name: str) -> None:
        torch.manual_seed(0)
        network, feeds = NETWORKS[name]().eval(), find_model(FED_LIKE.get(name, name)).feeds()
        folder = self.folder / name
        folder.mkdir()
        inputs = tuple(map(torch.from_numpy, feeds.values()))
        path = folder / "model.onnx"
        torch.onnx.export(network, inputs, path, input_names=list(feeds), verbose=False)
        case = Case(self.args.programs / "tenon", path, feeds, folder)
        with torch.no_grad():
            self.attempt(f"{name} against PyTorch", partial(self.compare, case, network, feeds))
        if self.args.rehearse:
            return
        once = case.words(CUDA, "run")
        self.command(f"{name} under memcheck", *SANITIZER, "memcheck", *once)
        if shutil.which("ncu"):
            self.attempt(f"{name} by kernel", partial(self.profile, once))

    def compare(self, case: Case, network: torch.nn.Module, feeds: Feeds) -> None:
        """Every run is at batch 1, and goes from the host's memory to the host's memory."""
        expected = case.outputs("tenon")
        errors = {
            name: relative_error(case.outputs(engine), expected)
            for name, engine in self.engines.items()
        }
        # Seeded weights magnify bf16's rounding, so its error is only reported.
        for name, error in errors.items():
            print(f"{name} differs from the CPU by {error:.1e}", flush=True)
            if error > 1e-4 and "bf16" not in name:
                self.failures.append(f"the error of {case.folder.name} on {name}")

        device = "cpu" if self.args.rehearse else "cuda"
        peers = {"eager": eager(network.to(device), feeds, device)}
        peers["eager"]()
        if not self.args.rehearse:
            self.attempt("PyTorch's graph", lambda: peers.update(graph=replayed(network, feeds)))
        peers["eager with TF32"] = eager(network, feeds, device, tf32=True)
        for name, run in peers.items():
            errors[name] = relative_error([run().numpy()], expected)

        timings = {name: Timing([]) for name in errors}
        for _ in range(self.args.rounds):
            for name, engine in self.engines.items():
                timings[name].turns.extend(case.time([engine], 1, 1, seconds=0.3)[0].turns)
            for name, run in peers.items():
                timings[name].turns.append({"median_ms": statistics.median(time_runs(run, 0.3, 3))})

        print(f"| Engine | Error | ms | {' | '.join(f'Against {name}' for name in peers)} |")
        print("|---|--:|--:|" + "--:|" * len(peers))
        for name, timing in timings.items():
            speeds = " | ".join(f"{timing.speed_against(timings[peer]):.2f}" for peer in peers)
            print(f"| {name} | {errors[name]:.1e} | {timing.median():.3f} | {speeds} |")

    @staticmethod
    def profile(words: list[str]) -> None:
        flags = ["--csv", "--clock-control=none", "--print-units=base"]
        command = ["ncu", *flags, "--metrics=gpu__time_duration.sum", *words]
        lines = subprocess.check_output(command, text=True).splitlines()
        totals: Counter[str] = Counter()
        for row in csv.DictReader(line for line in lines if line.startswith('"')):
            nanoseconds = round(float(row["Metric Value"].replace(",", "")))
            totals[f"{row['Kernel Name']} on a grid of {row['Grid Size']}"] += nanoseconds
        print(f"{totals.total() / 1000:9.1f} µs in all")
        for kernel, nanoseconds in totals.most_common(15):
            print(f"{nanoseconds / 1000:9.1f} µs {kernel}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path("build/gpu/bin"))
    parser.add_argument("--models", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-suites", action="store_true")
    parser.add_argument("--rehearse", action="store_true", help="on the test driver, without a GPU")
    args = parser.parse_args()
    if args.rehearse:
        os.environ["LD_LIBRARY_PATH"] = str(args.programs.resolve() / "cuda_driver")
        print("A rehearsal on the CPU. Its times say nothing about a GPU.")
    elif torch.cuda.is_available():
        print(f"{torch.cuda.get_device_name()}, against PyTorch {torch.__version__}")
    else:
        sys.exit("expected an NVIDIA GPU that PyTorch can use")

    with tempfile.TemporaryDirectory() as folder:
        checks = Checks(args, Path(folder))
        if not args.no_suites:
            checks.suites()
        for name in args.models:
            checks.attempt(name, partial(checks.model, name))
    print("\nFailed: " + "; ".join(checks.failures) if checks.failures else "\nAll passed")
    return 1 if checks.failures else 0


if __name__ == "__main__":
    sys.exit(main())
