"""Reads Parquet files and data frames as rows, and makes frames of tables."""

import importlib
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

_BATCH_ROWS = 256
_READ_BYTES = 1 << 20


def import_pyarrow(module: str = "pyarrow") -> Any:
    """A module of pyarrow, which is an extra."""
    try:
        return importlib.import_module(module)
    except ImportError:
        message = "Parquet and data frames need pyarrow: install jsonguard with its `tables` extra"
        raise ValueError(message) from None


def parquet_rows(path: Path) -> Iterator[dict[str, Any]]:
    """The rows of a Parquet file, read a page at a time however large its row groups are."""
    parquet = import_pyarrow("pyarrow.parquet")
    with path.open("rb") as file:
        reader = parquet.ParquetFile(file, buffer_size=_READ_BYTES, pre_buffer=False)
        # Over several row groups in one call, pyarrow holds on to those that it has read.
        for group in range(reader.num_row_groups):
            yield from _batch_rows(reader.iter_batches(_BATCH_ROWS, [group], use_threads=False))


def is_frame(rows: Any) -> bool:
    """Whether this is a table of pandas, polars, pyarrow or another library that speaks Arrow."""
    return hasattr(rows, "__arrow_c_stream__") and hasattr(rows, "columns")


def frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    """The rows of a data frame."""
    if _library_of(frame) != "pandas":
        yield from _batch_rows(import_pyarrow().RecordBatchReader.from_stream(frame))
        return
    # Arrow would refuse a column of mixed types, and give each object the keys of all the others.
    for start in range(0, len(frame), _BATCH_ROWS):
        yield from frame.iloc[start : start + _BATCH_ROWS].to_dict("records")


def frame_like(original: Any, table: Any) -> Any:
    """A pyarrow table as a frame of the original's library, with a pandas frame's index."""
    library = _library_of(original)
    if library == "pandas":
        return table.to_pandas().set_axis(original.index)
    return importlib.import_module("polars").from_arrow(table) if library == "polars" else table


def plain_row(value: Any) -> Any:
    """A row from Python with lists for its numpy arrays, and None for what pandas calls missing."""
    if type(value) is str:
        return value
    if isinstance(value, dict):
        return {key: plain_row(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain_row(item) for item in value]
    if isinstance(value, float) and math.isnan(value):
        return None
    kind = type(value)
    if kind.__module__ == "numpy":
        plain = value.tolist()
        return plain if type(plain) is kind else plain_row(plain)
    return None if kind.__name__ in ("NAType", "NaTType") else value


def _batch_rows(batches: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for batch in batches:
        for start in range(0, len(batch), _BATCH_ROWS):
            yield from batch.slice(start, _BATCH_ROWS).to_pylist(maps_as_pydicts="strict")


def _library_of(frame: Any) -> str:
    libraries = (kind.__module__.partition(".")[0] for kind in type(frame).__mro__)
    return next((name for name in libraries if name in ("pandas", "polars")), "pyarrow")
