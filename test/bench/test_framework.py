import os
import sys
from types import SimpleNamespace

import pytest

from qual_learner.bench.framework import Curves, Result, Table, Target
from qual_learner.cli.main import main


@pytest.fixture
def bench(monkeypatch, tmp_path):
    """Stand a tiny bench in for `baby`: it notes which process ran each seed."""
    ran = []

    def run(options):
        ran.extend(options.map(lambda seed: (seed, os.getpid()), options.seed_range(3)))
        runs = [[(10, 0.0), (100, seed % 2)] for seed, _ in ran]
        return Result(
            [Table("Steps", ["Method", "Median"], [["ours", 12345.6]])],
            [Target("seeds", "3", str(len(ran)), len(ran) == 3)],
            [Curves("baby", "share learned", {"ours": runs})],
        )

    monkeypatch.setitem(sys.modules, "qual_learner.bench.baby", SimpleNamespace(run=run))
    monkeypatch.chdir(tmp_path)
    return ran


def test_a_bench_prints_its_tables_and_draws_its_curves(bench, tmp_path, capsys):
    assert main(["bench", "baby", "--jobs", "1"]) == 0
    assert [seed for seed, _ in bench] == [1000, 1001, 1002]
    assert "12,346" in capsys.readouterr().out
    assert (tmp_path / "bench-baby.png").read_bytes().startswith(b"\x89PNG")


def test_a_missed_target_exits_1(bench, capsys):
    assert main(["bench", "baby", "--jobs", "1", "--seeds", "2"]) == 1
    assert "MISSED" in capsys.readouterr().out


def test_seeds_run_on_a_dask_cluster(bench):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert main(["bench", "baby", "--jobs", "1", "--dask", cluster.scheduler_address]) == 0
    assert os.getpid() not in {process for _, process in bench}
