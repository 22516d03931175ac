"""The Ray example, on a cluster of this one machine."""

import os
import signal
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
import tenon
from conftest import DIGITS, PYTHON, ROOT

EXAMPLE = ROOT / "examples/ray_scoring"
sys.path.append(str(EXAMPLE))


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("PYTHONPATH", f"{PYTHON}:{EXAMPLE}")
        ray.init("local", num_cpus=4, include_dashboard=False, _node_ip_address="127.0.0.1")
        yield
        ray.shutdown()


@pytest.mark.usefixtures("cluster")
@pytest.mark.parametrize("kills", [False, True])
def test_the_scores_are_those_of_one_process(kills, tmp_path):
    from score import Scorer, score

    session = tenon.InferenceSession(DIGITS)
    (port,), (output, *_) = session.get_inputs(), session.get_outputs()
    x = np.random.default_rng(0).random((4000, *port.shape[1:]), np.float32)
    (tmp_path / "in").mkdir()
    for part, rows in enumerate(np.split(np.arange(len(x)), 8)):
        column = pa.array(list(x[rows].reshape(len(rows), -1)))
        pq.write_table(pa.table({"row": rows, port.name: column}), tmp_path / f"in/{part}.parquet")

    class Mortal(Scorer):
        def __call__(self, batch):
            if 2100 in batch["row"] and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().__call__(batch)

    score(DIGITS, str(tmp_path / "in"), str(tmp_path / "out"), 2, 1, Mortal if kills else Scorer)
    found = ray.data.read_parquet(tmp_path / "out").take_batch(2 * len(x))
    order = np.argsort(found["row"])
    assert (tmp_path / "killed").exists() == kills
    np.testing.assert_array_equal(found["row"][order], np.arange(len(x)))
    np.testing.assert_array_equal(found[output.name][order], session.run(None, {port.name: x})[0])
