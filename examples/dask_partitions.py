"""Has a Dask cluster's workers read and write their own files. Needs the dask and tables extras.

The folders may be local, or any that fsspec knows, such as `s3://bucket/run`. Each input gives a
file of reports and a Parquet table. An input whose table exists is skipped, so the same command
finishes a run that was interrupted. In the end all tables have the same columns.
"""

import argparse
import json
import tempfile
from pathlib import Path, PurePosixPath

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
from dask.distributed import Client

from jsonguard import Guard
from jsonguard.batch import Summary, parse_files


def parse_partition(source: str, target: str, guard: Guard, field: str | None) -> Summary:
    store, target = fsspec.url_to_fs(target)
    with tempfile.TemporaryDirectory() as folder:
        reports, table = Path(folder, "reports.jsonl"), Path(folder, "table.parquet")
        try:
            summary = parse_files(source, reports, guard, field=field, table=table)
        except ValueError as error:  # the other inputs go on, and the next run tries this again
            return Summary(unreadable={source: str(error)})
        store.makedirs(str(PurePosixPath(target).parent), exist_ok=True)
        # The table marks the input as done, so it comes last and gets its name only when whole.
        for made in (reports, table):
            store.put_file(str(made), f"{target}.tmp")
            store.mv(f"{target}.tmp", f"{target}{made.suffix}")
    return summary


def common_schema(schemas: list[pa.Schema]) -> pa.Schema:
    """Every column of some tables. One whose type differs among them becomes floats, or text."""
    types: dict[str, pa.DataType] = {}
    for column in (column for schema in schemas for column in schema):
        if (known := types.setdefault(column.name, column.type)) != column.type:
            are_numbers = {known, column.type} == {pa.int64(), pa.float64()}
            types[column.name] = pa.float64() if are_numbers else pa.string()
    return pa.schema(types)


def widen_table(store: fsspec.AbstractFileSystem, path: str, schema: pa.Schema) -> None:
    with store.open(path, "rb") as file:  # given a path, pyarrow would add columns from its folders
        table = pq.read_table(file, schema=schema)
    pq.write_table(table, f"{path}.tmp", filesystem=store)
    store.mv(f"{path}.tmp", path)


def align_tables(client: Client, store: fsspec.AbstractFileSystem, folder: str) -> None:
    """Without a JSON Schema, each table has only the columns that its own answers gave it."""
    paths = store.glob(f"{folder}/**/*.parquet")
    futures = [client.submit(pq.read_schema, path, filesystem=store, pure=False) for path in paths]
    schemas = [future.result() for future in futures]
    common = common_schema(schemas)
    narrow = [path for path, schema in zip(paths, schemas, strict=True) if schema != common]
    client.gather([client.submit(widen_table, store, path, common, pure=False) for path in narrow])


def parse_partitions(
    client: Client, inputs: str | Path, outputs: str | Path, guard: Guard, field: str | None = None
) -> Summary:
    """The summary of the inputs that were not done yet."""
    (sources, source_root), (targets, target_root) = map(fsspec.url_to_fs, (inputs, outputs))
    done, futures = set(targets.find(target_root)), []
    for path in sources.find(source_root):
        name = PurePosixPath(path).relative_to(source_root)
        is_hidden = any(part.startswith((".", "_")) for part in name.parts)
        if not is_hidden and f"{target_root}/{name}.parquet" not in done:
            urls = sources.unstrip_protocol(path), targets.unstrip_protocol(f"{target_root}/{name}")
            futures.append(client.submit(parse_partition, *urls, guard, field, pure=False))
    total = sum((future.result() for future in futures), Summary())
    align_tables(client, targets, target_root)
    return total


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", help="for example tcp://127.0.0.1:8786")
    parser.add_argument("inputs", help="a folder that every worker can read")
    parser.add_argument("outputs", help="a folder that every worker can write")
    parser.add_argument("--field", help="the key or column that holds the answer")
    parser.add_argument("--schema", type=Path, help="a JSON Schema, which gives the columns")
    arguments = parser.parse_args()
    guard = Guard(arguments.schema and json.loads(arguments.schema.read_bytes()))
    with Client(arguments.scheduler) as client:
        total = parse_partitions(
            client, arguments.inputs, arguments.outputs, guard, arguments.field
        )
    print(json.dumps(total.to_dict(), indent=2))
    raise SystemExit(2 if total.unreadable else 0)
