"""Measures the runaway guards on published model outputs, and writes the table in docs/accuracy.md.

The outputs are not part of this repository. JSONGUARD_OUTSIDE_DATA names the folder that has them.
"""

import json
import os
import sysconfig
from pathlib import Path
from statistics import median

from pages import ROOT, fill, table

import jsonguard

SETTINGS = {
    "Defaults": {},
    "`max_text_repeat=1024`": {"max_text_repeat": 1024},
    "The same, and `stop_counting=True`": {"max_text_repeat": 1024, "stop_counting": True},
}


def read_cases(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def halves(cases):
    """The development half and the held-out half, with each kind of case shared evenly."""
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
    """For each loop that is stopped, how many characters after its start that happens."""
    stops = ((stopped_at(loop["text"], options), loop["start"]) for loop in loops)
    return [offset - start for offset, start in stops if offset is not None]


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
    outside = Path(os.environ.get("JSONGUARD_OUTSIDE_DATA", ROOT.parent / "shared" / "outside"))
    loops, honest = (read_cases(outside / f"outputs/{n}.jsonl") for n in ("loops", "not_loops"))
    parts = {"all": (loops, honest)}
    parts["development"], parts["held out"] = zip(halves(loops), halves(honest), strict=True)
    rows = []
    for name, options in SETTINGS.items():
        for part, (some_loops, some_honest) in parts.items():
            found = delays(some_loops, options)
            false_alarms = alarms([case["text"] for case in some_honest], options)
            cells = [share(len(found), len(some_loops)), f"{median(found):,.0f}"]
            rows.append(
                [name * (part == "all"), part, *cells, share(false_alarms, len(some_honest))]
            )
    header = ["Settings", "Cases", "Loops stopped", "Median delay", "False alarms"]
    files = source_files()
    file_rows = [[name, share(alarms(files, one), len(files))] for name, one in SETTINGS.items()]
    tables = {"loops": table(header, rows), "files": table(["Settings", "False alarms"], file_rows)}
    for name, content in tables.items():
        print(content, end="\n\n")
        fill("docs/accuracy.md", name, content)


if __name__ == "__main__":
    main()
