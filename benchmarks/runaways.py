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
    (recent, recent_honest), (older, older_honest) = case_sets(OUTSIDE / "outputs").values()
    honest, files = [case["text"] for case in recent_honest + older_honest], source_files()
    rows = []
    for name, options in SETTINGS.items():
        found = delays(older, options)
        rows.append(
            [
                name,
                share(len(delays(recent, options)), len(recent)),
                share(len(found), len(older)),
                f"{median(found):,.0f}",
                share(alarms(honest, options), len(honest)),
                share(alarms(files, options), len(files)),
            ]
        )
    stopped = ["Recent loops stopped", "Older loops stopped", "Median delay"]
    content = table(["Settings", *stopped, "False alarms", "In source files"], rows)
    print(content)
    fill("docs/accuracy.md", "loops", content)


if __name__ == "__main__":
    main()
