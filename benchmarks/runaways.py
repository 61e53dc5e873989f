"""Measures the runaway guards on published model outputs, and writes the table in docs/accuracy.md.

The outputs are not part of this repository. JSONGUARD_OUTSIDE_DATA names the folder that has them.
"""

import json
import sysconfig
from pathlib import Path
from statistics import median

from labelled import OUTSIDE
from pages import fill, table

import jsonguard

SETTINGS = {
    "Defaults": {},
    "`max_text_repeat=1024`": {"max_text_repeat": 1024},
    "The same, and `stop_counting=True`": {"max_text_repeat": 1024, "stop_counting": True},
}


def read_cases(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def halves(cases):
    """The half that the guards were tuned on and the other, with each kind shared evenly."""
    ordered = sorted(cases, key=lambda case: (case["kind"], case["id"]))
    return ordered[0::2], ordered[1::2]


def stopped_at(text, options):
    """The offset at which a guard stops `text` as a runaway while it arrives, or None."""
    parser = jsonguard.Parser(**options)
    parser.feed(text)
    if not parser.stopped:
        return None
    result = parser.close()
    return len(result.text) if result.ending in ("repetition", "whitespace") else None


def delays(loops, options):
    """For each loop that is stopped, the characters from its start, or the text's, to the stop."""
    stops = ((stopped_at(loop["text"], options), loop.get("start", 0)) for loop in loops)
    return [offset - start for offset, start in stops if offset is not None]


def case_sets(folder):
    """The loops and the honest texts of each set. Texts that may be called either are left out."""
    recent = [one for one in read_cases(folder / "recent_loops.jsonl") if not one.get("may_reject")]
    return {
        "recent": tuple(
            [one for one in recent if one["loop"] is is_loop] for is_loop in (True, False)
        ),
        "older": (read_cases(folder / "loops.jsonl"), read_cases(folder / "not_loops.jsonl")),
    }


def alarms(texts, options):
    return sum(stopped_at(text, options) is not None for text in texts)


def source_files(step=1):
    """Modules of the standard library, each as the `content` of a call that writes a file."""
    library = Path(sysconfig.get_path("stdlib"))
    paths = sorted([*library.glob("*.py"), *library.glob("*/*.py")])
    paths = [path for path in paths if path.parent.name not in ("test", "site-packages")]
    return [json.dumps({"content": path.read_text("utf-8", "replace")}) for path in paths[::step]]


def share(count, total):
    return f"{count} of {total} ({count / total:.0%})"


def main():
    rows = []
    for name, options in SETTINGS.items():
        for part, (loops, honest) in case_sets(OUTSIDE / "outputs").items():
            found = delays(loops, options)
            held_out = halves(loops)[1]
            rows.append(
                [
                    name * (part == "recent"),
                    part,
                    share(len(found), len(loops)),
                    share(len(delays(held_out, options)), len(held_out)),
                    f"{median(found):,.0f}" if part == "older" else "",
                    share(alarms([case["text"] for case in honest], options), len(honest)),
                ]
            )
    header = ["Settings", "Set", "Loops stopped", "Second half", "Median delay", "False alarms"]
    files = source_files()
    file_rows = [[name, share(alarms(files, one), len(files))] for name, one in SETTINGS.items()]
    tables = {"loops": table(header, rows), "files": table(["Settings", "False alarms"], file_rows)}
    for name, content in tables.items():
        print(content, end="\n\n")
        fill("docs/accuracy.md", name, content)


if __name__ == "__main__":
    main()
