"""Turns pytest-benchmark's JSON into the tables and the chart of docs/performance.md."""

import json
import sys
from collections import defaultdict
from importlib.metadata import version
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

run = json.loads(Path(sys.argv[1]).read_bytes())
# Each pass's figure, by table, row and column: a ratio of costs, or the seconds for one token.
passes = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
for benchmark in run["benchmarks"]:
    info = benchmark["extra_info"]
    passes[info["table"]][info["row"]][info["column"]].append(info["figure"])


def nanoseconds(name):
    return {
        tool: {size: median(seconds) * 1e9 for size, seconds in cells.items()}
        for tool, cells in passes[f"streaming {name}"].items()
    }


def cost_of_a_token(name):
    cost = nanoseconds(name)
    sizes = list(cost["jsonguard"])
    rows = [
        [tool, *(f"{cells[size]:,.0f}" if size in cells else "" for size in sizes)]
        for tool, cells in cost.items()
    ]
    return table(["", *(f"{size // 1000} KB" for size in sizes)], rows)


def spread(ratios):
    digits = 2 if median(ratios) < 3 else 1 if median(ratios) < 30 else 0
    middle, low, high = (f"{pick(ratios):.{digits}f}" for pick in (median, min, max))
    return [f"{middle}×", f"{low} to {high}"]


def comparisons(name, heading, figure):
    rows = [
        [title, rival, *spread([*map(figure, ratios)])]
        for title, cells in passes[name].items()
        for rival, ratios in cells.items()
    ]
    return table(["Work", "Against", heading, "Range"], rows)


def draw_chart():
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "jsonguard"})
    figure = Figure(figsize=(10, 4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, name in zip(panels, ("records", "file_write"), strict=True):
        for tool, cells in nanoseconds(name).items():
            width = 3 if tool == "jsonguard" else 1
            axes.loglog(list(cells), list(cells.values()), "o-", label=tool, lw=width, ms=4)
        axes.set(title=name, xlabel="Length of the answer, in characters")
    panels[0].set_ylabel("Nanoseconds a token")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(ROOT / "docs/cost-per-token.svg", metadata={"Date": None})


machine = run["machine_info"]
memory = max(cells["2 MB"][0] for cells in passes["memory"].values())
blocks = {
    "peers": comparisons("peers", "Times as fast", lambda cost: 1 / cost),
    "features": comparisons("features", "Times the cost", lambda cost: cost),
    "memory": (
        f"While it streams 2 MB, `Parser` peaks at {memory:.1f} times the memory of the text and "
        "its value."
    ),
    "streaming": cost_of_a_token("records"),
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
