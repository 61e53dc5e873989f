"""A real cluster of two worker processes on loopback, which loses one mid-run."""

import gzip
import os
from typing import Annotated

import duckdb
import fsspec
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from dask_partitions import parse_partitions
from pydantic import AfterValidator
from support.cli import write_lines

import jsonguard
from jsonguard.batch import parse_files


@pytest.fixture
def client(tmp_path):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path / "dask",
    )
    with cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture
def fatal_guard(tmp_path):
    """A guard that kills the first worker to meet row 1500."""
    marker = tmp_path / "killed"

    def kill_once(number):
        if number == 1500 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), 9)
        return number

    yield jsonguard.Guard(list[Annotated[int, AfterValidator(kill_once)]])
    assert marker.exists()


def test_the_cluster_as_an_executor(client, fatal_guard, tmp_path):
    source = write_lines(tmp_path / "in.jsonl", [f"[{n},]" for n in range(3000)])
    parse_files(source, tmp_path / "out.jsonl", fatal_guard, executor=client.get_executor())
    frame = pd.read_json(tmp_path / "out.jsonl", lines=True)
    assert list(frame["value"]) == [[n] for n in range(3000)]


def test_workers_read_and_write_their_own_partitions(client, fatal_guard, tmp_path):
    (tmp_path / "in").mkdir()
    for part in range(6):
        write_lines(tmp_path / "in" / f"{part}.jsonl", [f"[{part * 600 + n}]" for n in range(600)])
    summary = parse_partitions(client, tmp_path / "in", tmp_path / "out", fatal_guard)
    frame = pd.concat(
        pd.read_json(p, lines=True) for p in sorted((tmp_path / "out").glob("*.jsonl"))
    )
    assert list(frame["value"]) == [[n] for n in range(3600)]
    assert summary.statuses == {"valid": 3600}
    tables = duckdb.read_parquet(str(tmp_path / "out" / "*.parquet"))
    assert tables.order("file, row").select("value").fetchall() == [([n],) for n in range(3600)]


@pytest.mark.parametrize("schema", [None, {"properties": {"n": {}}}])
def test_the_recipe_reads_every_format_at_any_url_and_skips_what_is_done(schema):
    store, guard = fsspec.filesystem("memory"), jsonguard.Guard(schema)
    store.store.clear()
    frame = pd.DataFrame({"out": ['{"n": 1}']})
    store.pipe("run/in/a.jsonl.gz", gzip.compress(b'{"id": 7, "out": "Sorry."}'))
    store.pipe("run/in/b.json", frame.to_json(orient="records").encode())
    store.pipe("run/in/more/c.csv", frame.to_csv().encode())
    store.pipe("run/in/d.parquet", frame.to_parquet())
    store.pipe("run/in/e.parquet", b"damaged")
    store.pipe("run/in/_SUCCESS", b"")
    # Workers in this process share its memory, which stands in for a bucket.
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with Client(processes=False, n_workers=1, **loopback) as client:
        arguments = client, "memory://run/in", "memory://run/out", guard, "out"
        first = parse_partitions(*arguments)
        store.pipe("run/in/e.parquet", frame.to_parquet())
        second = parse_partitions(*arguments)
    assert (first.statuses, len(first.unreadable)) == ({"valid": 3, "rejected": 1}, 1)
    assert (second.statuses, second.unreadable) == ({"valid": 1}, {})
    table = pd.read_parquet(store.glob("run/out/**/*.parquet"), filesystem=store)
    assert (table["value.n"].count(), table["id"].dropna().tolist()) == (4, ["7"])
