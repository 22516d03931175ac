#!/usr/bin/env python3
"""Score a Parquet data set with Ray Data. Each of the model's inputs is the column of that name."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import Any

import numpy as np
import ray
import tenon
from numpy.typing import NDArray

Batch = dict[str, NDArray[Any]]


class Scorer:
    """An actor. It builds one session, and Ray builds it again if the actor is lost."""

    def __init__(self, model: bytes, threads: int) -> None:
        # A session would otherwise take every core of its machine.
        options = tenon.SessionOptions(intra_op_num_threads=threads)
        self.session = tenon.InferenceSession(model, options)

    def __call__(self, batch: Batch) -> Batch:
        feeds = {}
        for port in self.session.get_inputs():
            # A column of flat lists comes as an array of arrays.
            rows = np.stack(list(batch[port.name]))
            dims = [size if isinstance(size, int) else -1 for size in port.shape[1:]]
            feeds[port.name] = rows.reshape(len(rows), *dims)
        names = [port.name for port in self.session.get_outputs()]
        return batch | dict(zip(names, self.session.run(names, feeds), strict=True))


def score(
    model: Path, source: str, target: str, actors: int, threads: int, scorer: type[Scorer] = Scorer
) -> None:
    scored = ray.data.read_parquet(source).map_batches(
        scorer,
        fn_constructor_args=(model.read_bytes(), threads),
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=threads,
        batch_size=256,
    )
    scored.write_parquet(target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("source", help="a Parquet file, or a folder of them")
    parser.add_argument("target", help="the folder to add the scored files to")
    parser.add_argument("--actors", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1, help="of each actor")
    args = parser.parse_args()
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    score(args.model, args.source, args.target, args.actors, args.threads)


if __name__ == "__main__":
    main()
