"""Hostile shapes of text, each of about a given size."""

from collections.abc import Callable


def _run(start: str, unit: str, end: str = "") -> Callable[[int], str]:
    return lambda size: start + unit * (size // len(unit)) + end


def _numbered(template: str) -> Callable[[int], str]:
    return lambda size: "".join(
        template.replace("N", str(n)) for n in range(size // (len(template) + 3))
    )


_UNITS = [
    *"[]{}()\"'`“\\<#/*~-7,:. ",
    *[
        '{"a":',
        "{}",
        "[]",
        "[1] ",
        "{x} ",
        "{ ",
        "[x ",
        '{"',
        "{'",
        "```",
        "```\n",
        "```json\n",
        "```py\n",
    ],
    *[
        "/*",
        "//\n",
        "<think>",
        "</think>",
        "<think></think>",
        "<|",
        "<|x|>",
        "\\u",
        "\\ud83d",
        "...",
        "C:\\",
    ],
    *['", "', '": "', '"a', "a", "a b ", "1,", "$", ".\\", '\\"'],
]
_PLACES = {
    "alone": "",
    "in an array": "[",
    "as a key": '{"k": 1, ',
    "in a string": '{"k": "\\d',
    "after": '{"k": 1}',
}

SHAPES: dict[str, Callable[[int], str]] = {
    **{
        f"{unit!a} {place}": _run(start, unit, '"}')
        for unit in _UNITS
        for place, start in _PLACES.items()
    },
    "candidates": _numbered('{"n": N}\n'),
    "broken candidates": _numbered('{"n": N ?}\n'),
    "fenced candidates": _numbered("```json\n[N]\n```\n"),
    "inner quotes": _run('{"k": "', 'say "x", ', '"}'),
    "members in a string": _run('{"k": "{', '"a": 1, ', '}"}'),
    "unclosed strings": _run("{", '"k": "v, ', '"k": 1}'),
    "wrong closers": _run('["k", ', '{"k": [1}, ', "1]"),
    "early closers": _run('{"k": 1', '}, "k": 1', "}"),
    "long key": _run('{"', "key\\n ", '": 1}'),
    "long numbers": _run("[", "7" * 4000 + ", ", "1]"),
}
