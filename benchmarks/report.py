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
KB100, MB = 100_000, 1_000_000

run = json.loads(Path(sys.argv[1]).read_bytes())
# Seconds for one token, byte or row: by table, row and column.
cost = defaultdict(lambda: defaultdict(dict))
memory = {}
sdk_turns = defaultdict(list)
for benchmark in run["benchmarks"]:
    info = benchmark["extra_info"]
    cells, seconds = cost[info["table"]][info["row"]], benchmark["stats"]["min"] / info["amount"]
    cells[info["column"]] = min(seconds, cells.get(info["column"], seconds))
    if info["table"] == "sdk":
        sdk_turns[info["row"]].append(seconds)
    if "memory" in info:
        memory[info["row"]] = info["memory"]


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


def speedup(name, peer, column=KB100, ours="jsonguard"):
    return cost[name][peer][column] / cost[name][ours][column]


def growth(name, row):
    return cost[name][row][MB] / cost[name][row][KB100]


def sdk_overhead():
    """The gap is smaller than the noise between best rounds, so neighbouring turns are paired."""
    return median(map(truediv, sdk_turns["jsonguard"], sdk_turns["iterating"]))


def targets():
    native, batch, loop = "streaming-json-parser", "jsonguard batch", "json_repair and jsonschema"
    at_least = [
        (
            "`Parser` on `records`, against streaming-json-parser",
            speedup("streaming records", native),
            2,
        ),
        (
            "`Parser` on `file_write`, against streaming-json-parser",
            speedup("streaming file_write", native),
            10,
        ),
        ("`loads` on valid `records`, against `json.loads`", speedup("valid", "json.loads"), 1),
        (
            "The same, with its schema",
            speedup("valid", "json.loads", ours="jsonguard, with the schema"),
            0.8,
        ),
        ("`loads` on `sloppy`, against fast-json-repair", speedup("sloppy", "fast-json-repair"), 1),
        ("`loads` on `sloppy`, against json_repair", speedup("sloppy", "json_repair"), 25),
        (
            "`partials()` on 100 items, against instructor",
            speedup("partials", "instructor", "100 items"),
            20,
        ),
        (
            f"`batch` on long rows, against {loop}",
            speedup("batch", loop, "long rows", batch),
            10,
        ),
        ("The same, on short rows", speedup("batch", loop, "short rows", batch), 2),
        (
            "`batch --jobs 2`, against one job",
            speedup("batch", batch, "long rows", f"{batch} --jobs 2"),
            1.5,
        ),
    ]
    at_most = [
        (
            "A token at 1 MB over one at 100 KB: `records`",
            growth("streaming records", "jsonguard"),
            1.5,
        ),
        ("The same: `file_write`", growth("streaming file_write", "jsonguard"), 1.5),
        ("The same: `items`", growth("views", "items"), 1.5),
        ("The same: `text`", growth("views", "text"), 1.5),
        (
            "`loads` on 300 characters, over `json.loads`",
            1 / speedup("valid", "json.loads", 300),
            3,
        ),
        ("`stream` on the openai SDK, over only iterating", sdk_overhead(), 1.05),
        ("Peak memory at 10 MB, over the text plus its value", max(memory.values()), 2),
    ]
    rows = [
        [what, f"{got:.2f}×", f"at least {bar}×" + " (missed)" * (got < bar)]
        for what, got, bar in at_least
    ]
    rows += [
        [what, f"{got:.2f}×", f"at most {bar}×" + " (missed)" * (got > bar)]
        for what, got, bar in at_most
    ]
    return table(["Work", "Measured", "Target"], rows)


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
    "targets": targets(),
    **{
        name: grid(name, lambda s: s * 1e9)
        for name in (
            "streaming records",
            "streaming file_write",
            "real tokens",
            "views",
            "partials",
            "sdk",
        )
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
print(blocks["targets"])
