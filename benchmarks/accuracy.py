"""Scores each tool on the labelled broken outputs, and writes the tables in docs/accuracy.md."""

from collections import Counter
from importlib.metadata import version

import fast_json_repair
import json_repair
import jsonschema_rs
from labelled import (
    CALL_SETS,
    REAL_OUTPUTS,
    REFUSED,
    REJECTED,
    RIGHT,
    SCORES,
    SETS,
    WRONG,
    cases_of,
    result_of,
    score,
    value_of,
)
from langchain_core.utils.json import parse_json_markdown
from pages import fill, table

import jsonguard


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
    f"jsonguard {jsonguard.__version__}": lambda case: value_of(result_of(case)),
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


def answers_table(names):
    rows = []
    for name in names:
        # The other libraries do not read tool calls, so those cases would only count against them.
        cases = [case for case in cases_of(name) if "tools" not in case]
        cells = []
        for tool in TOOLS.values():
            counts = Counter(score(tool(case), case) for case in cases)
            cells.append(f"{(counts[RIGHT] + counts[REFUSED]) / len(cases):.1%} / {counts[WRONG]}")
        rows.append(
            [name.upper() if name == "baml" else name.capitalize(), str(len(cases)), *cells]
        )
    return table(["Set", "Cases", *TOOLS], rows)


def guesses_table(cases):
    """For each kind of guess, the accepted answers that rest on it, and how many are right."""
    made, right = Counter(), Counter()
    for case in cases:
        result = result_of(case)
        kinds = {repair.kind for repair in result.repairs if repair.guess and result.ok}
        made.update(kinds)
        right.update(kinds if score(value_of(result), case) == RIGHT else ())
    rows = [[f"`{kind}`", str(count), str(right[kind])] for kind, count in made.most_common()]
    return table(["Guess", "Answers", "Right"], rows)


def calls_table():
    """Only jsonguard reads whole turns, so each row is a set of cases."""
    rows = []
    for name in CALL_SETS:
        counts = Counter(score(value_of(result_of(case)), case) for case in cases_of(name))
        share = (counts[RIGHT] + counts[REFUSED]) / counts.total()
        rows.append([name, f"{share:.1%}", *(str(counts[s]) for s in SCORES)])
    return table(["Cases", "Right", *SCORES], rows)


def publish(block, content):
    fill("docs/accuracy.md", block, content)
    print(f"{block}:\n{content}\n")


if missing := [path.name for path in (*SETS.values(), *CALL_SETS.values()) if not path.exists()]:
    print(answers_table([name for name, path in SETS.items() if path.exists()]))
    print(f"The manual is left as it is, since JSONGUARD_OUTSIDE_DATA lacks {', '.join(missing)}.")
else:
    publish("answers", answers_table(SETS))
    publish("guesses", guesses_table([case for name in REAL_OUTPUTS for case in cases_of(name)]))
    publish("calls", calls_table())
print("jsonguard was developed on these cases, so expect less of it on other text.")
