"""Scores each tool on corpus/repairs.jsonl, and writes the table in docs/repairs.md."""

import json
from collections import Counter
from importlib.metadata import version

import fast_json_repair
import json_repair
from langchain_core.utils.json import parse_json_markdown
from pages import ROOT, fill, table

import jsonguard
from jsonguard.grammar.values import same

# By distribution name. Each gets the case's schema and options if it can take them.
TOOLS = {
    "jsonguard": lambda c: jsonguard.loads(c["text"], c.get("schema"), **c.get("options", {})),
    "json_repair": lambda c: json_repair.loads(c["text"], schema=c.get("schema")),
    "fast-json-repair": lambda c: fast_json_repair.loads(c["text"]),
    "langchain-core": lambda c: parse_json_markdown(c["text"]),
}


def score(tool, case):
    try:
        value = tool(case)
    except ValueError:
        value = None
    if value is None or value == "":  # how the peers say that they found nothing
        return "right" if case.get("reject") else "rejected"
    return "right" if "value" in case and same(value, case["value"]) else "wrong"


cases = [json.loads(line) for line in (ROOT / "corpus/repairs.jsonl").read_bytes().splitlines()]
rows = []
for name, tool in TOOLS.items():
    scores = Counter(score(tool, case) for case in cases)
    rows.append(
        [f"{name} {version(name)}", *(str(scores[s]) for s in ("right", "rejected", "wrong"))]
    )
result = table(["Tool", "Right", "Rejected", "Silently wrong"], rows)
fill("docs/repairs.md", "accuracy", result)
print(result, "\njsonguard was developed on this corpus, so expect less of it on other text.")
