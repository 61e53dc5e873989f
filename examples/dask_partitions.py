"""Has a Dask cluster's workers read and write their own files. Needs the dask extra.

Each output appears whole or not at all, so Dask can safely rerun the task of a lost worker.
"""

import argparse
from pathlib import Path

from dask.distributed import Client

from jsonguard import Guard
from jsonguard.batch import Summary, parse_files


def parse_partitions(client: Client, inputs: Path, outputs: Path, guard: Guard) -> Summary:
    outputs.mkdir(exist_ok=True)
    futures = [
        client.submit(parse_files, path, outputs / path.name, guard, pure=False)
        for path in sorted(inputs.glob("*.jsonl*"))
    ]
    return sum(client.gather(futures), Summary())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", help="for example tcp://127.0.0.1:8786")
    parser.add_argument("inputs", type=Path, help="a folder that every worker can read")
    parser.add_argument("outputs", type=Path, help="a folder that every worker can write")
    arguments = parser.parse_args()
    with Client(arguments.scheduler) as client:
        folders = arguments.inputs.resolve(), arguments.outputs.resolve()
        print(parse_partitions(client, *folders, Guard()).to_dict())
