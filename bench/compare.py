#!/usr/bin/env python3
"""Compare tenon with onnxruntime and OpenVINO on the benchmark models: outputs, then speed."""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np
import publish
from engines import PEERS, Case, Outputs, Timing, relative_error
from model_set import MODELS, Model, default_folder, find_model

ERROR_LIMIT = 1e-4
THREADS = (1, 2)
AWKWARD_TEXT = ((3, 17), (1, 1), (2, 512))  # (batch, tokens)
DIRECT = "tenon --set conv.algorithm=direct"

Rows = Iterator[list[str]]


class Comparison:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.models = [model for model in MODELS if not args.only or model.name in args.only]
        self.float_models = [model for model in self.models if not model.quantised_from]
        self.speeds: publish.Speeds = {count: {} for count in THREADS}

    @contextmanager
    def case(
        self, model: Model, file: int = 0, batch: int | None = None, tokens: int | None = None
    ) -> Iterator[Case]:
        path = model.files(self.args.folder)[file]
        if not path.exists():
            sys.exit(f"{path} is missing: run bench/prepare_models.py")
        with tempfile.TemporaryDirectory() as folder:
            yield Case(self.args.tenon, path, model.feeds(batch, tokens), Path(folder))

    @staticmethod
    def steady_outputs(case: Case) -> Outputs:
        found = case.outputs("tenon")
        for threads in (2, 3):
            if not all(map(np.array_equal, found, case.outputs("tenon", threads))):
                sys.exit(f"{case.model}: the outputs on {threads} threads are not those on one")
        return found

    @staticmethod
    def error(case: Case, found: Outputs) -> float:
        error = relative_error(found, case.outputs("onnxruntime", max(THREADS)))
        if error > ERROR_LIMIT:
            sys.exit(f"{case.model}: expected an error within {ERROR_LIMIT}, found {error:.1e}")
        return error

    def errors(self) -> Rows:
        yield ["Model", "Worst relative L2 error"]
        for model in self.float_models:
            errors = []
            for file in range(len(model.suffixes)):
                for shape in ((None, None), *(AWKWARD_TEXT if model.has_tokens else ())):
                    with self.case(model, file, *shape) as case:
                        errors.append(self.error(case, self.steady_outputs(case)))
            yield [model.name, f"{max(errors):.1e}"]

    def latency(self) -> Rows:
        """A model's speed is against whichever peer it leads by less."""
        columns = [*(f"{name} ms" for name in ("tenon", *PEERS)), "Speed"]
        yield ["Model", *columns, *(f"{column} on 2" for column in columns)]
        for model in self.float_models:
            with self.case(model) as case:
                self.error(case, case.outputs("tenon"))
                self.error(case, case.outputs("openvino"))
                row = [model.name]
                for threads in THREADS:
                    ours, *peers = case.time(["tenon", *PEERS], threads, self.args.rounds, 0.25)
                    speed = min(ours.speed_against(peer) for peer in peers)
                    self.speeds[threads][model.name] = speed
                    row += [*(f"{one.median():.1f}" for one in (ours, *peers)), f"{speed:.2f}"]
                yield row
        row = ["Geometric mean"]
        for by_model in self.speeds.values() if self.float_models else ():
            by_model["geometric mean"] = mean = statistics.geometric_mean(by_model.values())
            row += ["", "", "", f"**{mean:.2f}**"]
        yield row

    def shapes(self) -> Rows:
        yield ["Model", "Batch", "Tokens", "tenon ms", "onnxruntime ms", "Speed"]
        for model in self.float_models:
            if model.wheel:
                continue
            for batch, tokens in ((8, 128), *(((1, 16), (1, 512)) if model.has_tokens else ())):
                with self.case(model, 0 if model.has_tokens else -1, batch, tokens) as case:
                    self.error(case, case.outputs("tenon", max(THREADS)))
                    ours, peer = case.time(["tenon", "onnxruntime"], max(THREADS), 3, 0.3)
                yield [
                    *(model.name, str(batch), str(tokens) if model.has_tokens else ""),
                    *(f"{ours.median():.1f}", f"{peer.median():.1f}"),
                    f"{ours.speed_against(peer):.2f}",
                ]

    def quantised(self) -> Rows:
        """Rounding to bytes magnifies a last bit, so each engine is judged by the float model."""
        speeds = (f"Speed on {threads}" for threads in THREADS)
        yield ["Model", "tenon error", "onnxruntime error", "tenon ms", "onnxruntime ms", *speeds]
        engines = ["tenon", "onnxruntime"]
        for model in self.models:
            if not model.quantised_from:
                continue
            with self.case(find_model(model.quantised_from), -1, 8) as case:
                exact = case.outputs("onnxruntime", max(THREADS))
            for file in range(len(model.suffixes)):
                with self.case(model, file, 8) as case:
                    ours = relative_error(self.steady_outputs(case), exact)
                    theirs = relative_error(case.outputs("onnxruntime"), exact)
                if ours > 1.1 * theirs:
                    sys.exit(f"{case.model}: the error is {ours:.3f}, and the peer's {theirs:.3f}")
                with self.case(model, file) as case:
                    turns = [case.time(engines, count, self.args.rounds, 0.3) for count in THREADS]
                yield [
                    *(case.model.stem, f"{ours:.4f}", f"{theirs:.4f}"),
                    *(f"{timing.median():.1f}" for timing in turns[0]),
                    *(f"{own.speed_against(peer):.2f}" for own, peer in turns),
                ]

    def loading(self) -> Rows:
        names = ("tenon", "`direct`", "onnxruntime")
        yield ["Model", *(f"{name} {unit}" for unit in ("ms", "MB") for name in names)]
        for model in self.models:
            with self.case(model) as case:
                engines = ["tenon", DIRECT, "onnxruntime"]
                loads = [case.time(engines, max(THREADS), 1, 0.01) for _ in range(3)]
            timings = [Timing([t.turns[0] for t in own]) for own in zip(*loads, strict=True)]
            keys = ("load_ms", "peak_rss_mb")
            yield [model.name, *(f"{one.median(key):.0f}" for key in keys for one in timings)]


TABLES: dict[str, Callable[[Comparison], Rows]] = {
    "errors": Comparison.errors,
    "latency": Comparison.latency,
    "shapes": Comparison.shapes,
    "quantised": Comparison.quantised,
    "loading": Comparison.loading,
}


def print_table(rows: Rows) -> str:
    lines: list[str] = []
    for row in rows:
        line = f"| {' | '.join(row)} |".replace("|  ", "| ")
        lines.append(line if lines else f"{line}\n|---|{'--:|' * (len(row) - 1)}")
        print(lines[-1], flush=True)
    print()
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=Path("build/release/bin/tenon"))
    parser.add_argument("--folder", type=Path, default=default_folder())
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--rounds", type=int, default=7, help="turns for each engine")
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--only", nargs="+", choices=[model.name for model in MODELS])
    group.add_argument("--publish", action="store_true", help="redraw docs/performance.md")
    args = parser.parse_args()

    comparison = Comparison(args)
    peers = f"The peers are {' and '.join(f'{peer} {version(peer)}' for peer in PEERS)}, from PyPI."
    print(peers, end="\n\n")
    for name in args.tables:
        table = print_table(TABLES[name](comparison))
        if args.publish:
            publish.replace_table(name, f"{peers}\n\n{table}" if name == "latency" else table)
        if args.publish and name == "latency":
            publish.draw_chart(comparison.speeds)


if __name__ == "__main__":
    main()
