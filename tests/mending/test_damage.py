"""Damages generated documents as models do. The answer must be the original or a rejection."""

import json
import random
import re
from collections import Counter

import pytest
from support.parsing import assert_same, in_any_chunking

STRING = r'"(?:[^"\\]|\\.)*"'
KEY, TEXT = rf"{STRING}(?=:)", rf"{STRING}(?!:)"
WORDS = [
    *[
        "plain",
        "two words",
        "città",
        "日本語",
        "it's",
        "a, b",
        "x: y",
        "42",
        "end.",
        "50%",
        "[1]",
        "{x}",
    ],
    *[
        'say "hi" now',
        '"quoted"',
        'a 5" nail',
        'f("a", "b")',
        '<a href="/x">',
        "line\nbreak",
        "a\ttab",
    ],
    *[
        r"\sqrt{2} \times \frac{1}{2}",
        r"C:\Users\new\file.txt",
        r"^\d+\b",
        "http://x.org/#a",
        "True",
    ],
]
NAMES = ["id", "name", "tags", "note", "items", "total", "first_name", "ok"]


def document(rng, depth=0):
    kind = rng.randrange(2 if depth == 0 else 3 if depth == 1 else 7)
    if depth > 2 or kind > 1:
        return rng.choice(
            [*rng.choices(WORDS, k=5), rng.randint(-99, 99), 1234567, 0.5, True, None]
        )
    if kind == 0:
        return [document(rng, depth + 1) for _ in range(rng.randint(1, 3))]
    return {name: document(rng, depth + 1) for name in rng.sample(NAMES, rng.randint(1, 4))}


def edit(pattern, change, *, once=False):
    """Change the tokens that match `pattern`: all of them, or one at random."""

    def damage(text, rng):
        found = [m for m in re.finditer(f"({pattern})|{STRING}", text) if m[1] is not None]
        for match in reversed(rng.sample(found, min(1, len(found))) if once else found):
            text = text[: match.start()] + change(match[0]) + text[match.end() :]
        return text

    return damage


def wrap(template):
    return lambda text, _: template.replace("@", text)


def unescape(*escapes):
    def change(token):
        return re.sub(r"\\.", lambda m: json.loads(f'"{m[0]}"') if m[0] in escapes else m[0], token)

    return edit(STRING, change)


def quote(opening, closing):
    return edit(r'"[^"\\]*"', lambda token: opening + token[1:-1] + closing)


# Each with the least share of documents that must come back.
DAMAGE = {
    "fence": (wrap("Sure:\n````json\n@\n````\nDone [1]."), 1),
    "other language first": (wrap("```py\nx = {'a': [1]}\n```\n```json\n@"), 1),
    "reasoning": (wrap('<think>Try {"a": [1</think>@'), 1),
    "unopened reasoning": (wrap('Try {"a": 1}.</think>\n@<|im_end|>'), 1),
    "prose": (wrap("As [2] and {name} say:\n@\nSee [this](x)."), 1),
    "said twice": (wrap("@\n@"), 1),
    "python": (lambda text, _: repr(json.loads(text)), 1),
    "inner quotes": (unescape('\\"'), 0.9),
    "control characters": (unescape("\\n", "\\t"), 1),
    "backslashes": (unescape("\\\\"), 1),
    "needless escapes": (edit(KEY, lambda token: token.replace("_", "\\_")), 1),
    "curly quotes": (quote("“", "”"), 0.95),
    "backticks": (quote("`", "`"), 0.95),
    "triple quotes": (edit(TEXT, lambda token: f'""{token}""', once=True), 0.95),
    "mismatched quote": (edit(STRING, lambda token: token[:-1] + "'", once=True), 0.5),
    "no opening quote": (edit(STRING, lambda token: token[1:], once=True), 0.6),
    "no closing quote": (edit(STRING, lambda token: token[:-1], once=True), 0.5),
    "bare keys": (edit(KEY, lambda token: token[1:-1]), 1),
    "bare values": (edit('"plain"|"two words"|"città"', lambda token: token[1:-1]), 0.8),
    "missing commas": (edit(",", lambda _: " "), 0.9),
    "doubled comma": (edit(",", lambda _: ",,", once=True), 1),
    "trailing commas": (edit(r"\s*[\]}]", lambda token: "," + token), 1),
    "comments": (edit(",", lambda _: ', /* "a" } */ // it\'s ]\n # x\n'), 1),
    "full width": (edit("[,:]", {",": "，", ":": "："}.get), 0.95),
    "doubled braces": (edit("[{}]", lambda token: token * 2), 1),
    "swapped closers": (edit(r"\}\]|\]\}", lambda token: token[::-1], once=True), 0.9),
    "wrong closer": (edit(r"[\]}]", {"]": "}", "}": "]"}.get, once=True), 0.5),
    "extra closer": (lambda text, _: text + text[-1], 0.8),
    "missing bracket": (edit(r"\](?=\s*(?:\}|,\s*\"\w+\":))", lambda _: "", once=True), 0.8),
    "thousands": (edit("(?<=: )1234567", lambda _: "1,234,567"), 1),
    "number forms": (edit(r"0\.5|1234567", {"0.5": "+.5", "1234567": "1_234_567"}.get), 1),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_the_original_or_a_rejection(kind):
    damage, least_share = DAMAGE[kind]
    rng = random.Random(kind)
    statuses = Counter()
    for _ in range(150):
        original = document(rng)
        text = damage(json.dumps(original, ensure_ascii=False, indent=rng.choice([None, 2])), rng)
        result = in_any_chunking(text)
        statuses[result.status] += 1
        if result.status == "repaired":  # damage that leaves valid JSON cannot be seen
            assert_same([result.value, text], [original, text])
    assert statuses["repaired"] >= least_share * (statuses["repaired"] + statuses["rejected"]) > 0
