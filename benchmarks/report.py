"""Turns pytest-benchmark's JSON into the tables and the chart of docs/performance.md."""

import json
import sys
from collections import defaultdict
from importlib.metadata import version
from operator import truediv
from pathlib import Path
from statistics import median

import matplotlib
from matplotlib.figure import Figure
from pages import ROOT, fill, table

from jsonguard.cli.bench import is_compiled

PEERS = (
    "streaming-json-parser streaming-json-parser-native ijson jiter fast-json-repair "
    "partial-json-parser langchain-core json_repair orjson instructor openai"
).split()
MB = 1_000_000

run = json.loads(Path(sys.argv[1]).read_bytes())
# Each pass's seconds for one token, byte or row, or its ratio: by table, row and column.
passes = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
memory = {}
for benchmark in run["benchmarks"]:
    info = benchmark["extra_info"]
    figure = info.get("ratio") or benchmark["stats"]["median"] / info["amount"]
    passes[info["table"]][info["row"]][info["column"]].append(figure)
    if "memory" in info:
        memory[info["row"]] = info["memory"]
cost = {
    name: {row: {c: median(each) for c, each in cells.items()} for row, cells in rows.items()}
    for name, rows in passes.items()
}


def label(column):
    if isinstance(column, str):
        return column
    return f"{column} B" if column < 1000 else f"{column // 1000} KB" if column < MB else "1 MB"


def grid(name, figure):
    columns = list(dict.fromkeys(column for cells in cost[name].values() for column in cells))
    rows = [
        [
            row,
            *(
                f"{figure(cells[c]):,.{int(figure(cells[c]) < 10)}f}" if c in cells else ""
                for c in columns
            ),
        ]
        for row, cells in cost[name].items()
    ]
    return table(["", *map(label, columns)], rows)


def spread(ratios):
    digits = 2 if median(ratios) < 3 else 1 if median(ratios) < 30 else 0
    middle, low, high = (f"{pick(ratios):.{digits}f}" for pick in (median, min, max))
    return [f"{middle}×", f"{low} to {high}"]


def comparisons(name):
    return [
        (row, rival, ratios)
        for row, cells in passes[name].items()
        for rival, ratios in cells.items()
    ]


def batch_comparisons():
    """The ratios of whole commands, paired by their pass."""
    times, loop = passes["batch"], "json_repair and jsonschema"
    pairs = [
        ("`batch` on long rows", loop, "jsonguard batch", loop, "long rows"),
        ("`batch` on short rows", loop, "jsonguard batch", loop, "short rows"),
        (
            "`batch --jobs 2` on long rows",
            "One job",
            "jsonguard batch --jobs 2",
            "jsonguard batch",
            "long rows",
        ),
    ]
    return [
        (title, rival_title, list(map(truediv, times[ours][rows], times[rival][rows])))
        for title, rival_title, ours, rival, rows in pairs
    ]


def against_peers():
    rows = [
        [title, rival, *spread([1 / ratio for ratio in ratios])]
        for title, rival, ratios in comparisons("peers") + batch_comparisons()
    ]
    return table(["Work", "Against", "Times as fast", "Range"], rows)


def feature_costs():
    rows = [[title, rival, *spread(ratios)] for title, rival, ratios in comparisons("features")]
    return table(["Work", "Against", "Times the cost", "Range"], rows)


def draw_chart():
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "jsonguard"})
    figure = Figure(figsize=(10, 4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, name in zip(panels, ("records", "file_write"), strict=True):
        for tool, cells in cost[f"streaming {name}"].items():
            width = 3 if tool == "jsonguard" else 1
            axes.loglog(
                list(cells), [s * 1e9 for s in cells.values()], "o-", label=tool, lw=width, ms=4
            )
        axes.set(title=name, xlabel="Length of the answer, in characters")
    panels[0].set_ylabel("Nanoseconds a token")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(ROOT / "docs/cost-per-token.svg", metadata={"Date": None})


machine = run["machine_info"]
blocks = {
    "peers": against_peers(),
    "features": feature_costs(),
    "memory": (
        f"While it streams 10 MB, `Parser` peaks at {max(memory.values()):.1f} times the memory "
        "of the text and its value."
    ),
    **{
        name: grid(name, lambda s: s * 1e9)
        for name in ("streaming records", "streaming file_write", "real tokens", "views")
    },
    **{name: grid(name, lambda s: 1e-6 / s) for name in ("valid", "sloppy")},
    "batch": grid("batch", lambda s: 1 / s),
    "machine": (
        f"{machine['cpu']['brand_raw']}, {machine['cpu']['count']} cores, {machine['system']}, "
        f"CPython {machine['python_version']}, {'compiled' if is_compiled() else 'interpreted'}.\n"
        f"Peers: {', '.join(f'{name} {version(name)}' for name in PEERS)}."
    ),
}
for name, content in blocks.items():
    fill("docs/performance.md", name, content)
draw_chart()
print(blocks["peers"], blocks["features"], sep="\n\n")
