"""Has a Dask cluster's workers read and write their own files. Needs the dask and tables extras.

Each input gives a file of reports and a Parquet table. They appear whole or not at all, so Dask can
safely rerun the task of a lost worker.
"""

import argparse
from pathlib import Path

from dask.distributed import Client

from jsonguard import Guard
from jsonguard.batch import Summary, parse_files


def parse_partitions(
    client: Client, inputs: Path, outputs: Path, guard: Guard, field: str | None = None
) -> Summary:
    outputs.mkdir(exist_ok=True)
    futures = [
        client.submit(
            parse_files,
            path,
            outputs / f"{path.name}.jsonl",
            guard,
            field=field,
            table=outputs / f"{path.name}.parquet",
            pure=False,
        )
        for path in sorted([*inputs.glob("*.jsonl*"), *inputs.glob("*.parquet")])
    ]
    return sum(client.gather(futures), Summary())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", help="for example tcp://127.0.0.1:8786")
    parser.add_argument("inputs", type=Path, help="a folder that every worker can read")
    parser.add_argument("outputs", type=Path, help="a folder that every worker can write")
    parser.add_argument("--field", help="the key or column that holds the answer")
    arguments = parser.parse_args()
    with Client(arguments.scheduler) as client:
        folders = arguments.inputs.resolve(), arguments.outputs.resolve()
        print(parse_partitions(client, *folders, Guard(), arguments.field).to_dict())
