"""Scores each tool on the labelled broken outputs, and writes the tables in docs/accuracy.md."""

import json
import os
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import fast_json_repair
import json_repair
import jsonschema_rs
from langchain_core.utils.json import parse_json_markdown
from pages import ROOT, fill, table

import jsonguard
from jsonguard.grammar.values import same

OUTSIDE = Path(os.environ.get("JSONGUARD_OUTSIDE_DATA", ROOT.parent / "shared" / "outside"))
SETS = {
    "large models": OUTSIDE / "outputs/malformed.jsonl",
    "repairs": ROOT / "corpus/repairs.jsonl",
    "repairs2": ROOT / "corpus/repairs2.jsonl",
}
RIGHT, REFUSED, MISSED, WRONG = SCORES = (
    "Right value",
    "Right rejection",
    "Needless rejection",
    "Wrong value",
)
REJECTED = object()


def run_jsonguard(case):
    reason, options = case.get("finish_reason"), case.get("options", {})
    result = jsonguard.parse(case["text"], case.get("schema"), finish_reason=reason, **options)
    return result.value if result.ok else REJECTED


def validated(loads):
    """A peer as a careful caller uses it: what it returns is then checked against the schema."""

    def run(case):
        try:
            value = loads(case)
        except ValueError:
            return REJECTED
        found_nothing = value is None or value == ""
        fits = jsonschema_rs.is_valid(case.get("schema") or {}, value)
        return value if fits and not found_nothing else REJECTED

    return run


JSON_REPAIR = f"json_repair {version('json_repair')}"
TOOLS = {
    f"jsonguard {jsonguard.__version__}": run_jsonguard,
    JSON_REPAIR: validated(lambda case: json_repair.loads(case["text"])),
    f"{JSON_REPAIR}, given the schema": validated(
        lambda case: json_repair.loads(case["text"], schema=case.get("schema"))
    ),
    f"fast-json-repair {version('fast-json-repair')}": validated(
        lambda case: fast_json_repair.loads(case["text"])
    ),
    f"langchain-core {version('langchain-core')}": validated(
        lambda case: parse_json_markdown(case["text"])
    ),
}


def score(value, case):
    if value is REJECTED:
        return REFUSED if case.get("reject") or case.get("may_reject") else MISSED
    return RIGHT if "value" in case and same(value, case["value"]) else WRONG


def scores_table(cases):
    rows = []
    for name, tool in TOOLS.items():
        counts = Counter(score(tool(case), case) for case in cases)
        share = (counts[RIGHT] + counts[REFUSED]) / len(cases)
        rows.append([name, f"{share:.1%}", *(str(counts[s]) for s in SCORES)])
    return table(["Tool", "Right", *SCORES], rows)


for block, path in SETS.items():
    if not path.exists():
        print(f"{block}: not measured, since {path.name} is not in JSONGUARD_OUTSIDE_DATA\n")
        continue
    scores = scores_table([json.loads(line) for line in path.read_bytes().splitlines()])
    fill("docs/accuracy.md", block, scores)
    print(f"{block}:\n{scores}\n")
print("jsonguard was developed on these cases, so expect less of it on other text.")
