"""Puts generated tables into the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def fill(page: str, name: str, content: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- end -->`."""
    path = ROOT / page
    pattern = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    text, count = pattern.subn(lambda _: f"{content}\n", path.read_text("utf-8"), count=1)
    if count != 1:
        raise ValueError(f"{page} needs a <!-- {name} --> block")
    path.write_text(text, "utf-8")
