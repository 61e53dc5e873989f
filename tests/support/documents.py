"""Seeded documents of the kinds that models are asked for, their schemas, and bracket damage."""

import json
import re

FIELDS = [
    "id",
    "name",
    "title",
    "status",
    "score",
    "city",
    "note",
    "active",
    "price",
    "kind",
    "url",
]
OBJECTS = ["owner", "address", "meta", "config", "source", "result", "size"]
LISTS = ["tags", "items", "rows", "steps", "data", "history", "points"]
WORDS = ["north", "Ada Byron", "done", "a, b", "see [1]", "x: y", "città", "{name}", "2024-05-01"]
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\w.-]+|\S')


def _scalar_maker(rng):
    return rng.choice(
        [
            lambda: rng.choice(WORDS),
            lambda: rng.choice(WORDS),
            lambda: rng.randint(0, 999),
            lambda: rng.randint(1, 99) + 0.5,
            lambda: rng.random() < 0.5,
        ]
    )


def _object_maker(rng, depth):
    makers = {name: _scalar_maker(rng) for name in rng.sample(FIELDS, rng.randint(1, 4))}
    for _ in range(rng.randint(depth == 0, 2) if depth < 2 else depth == 2 and rng.random() < 0.3):
        if rng.random() < 0.5:
            makers[rng.choice(OBJECTS)] = _object_maker(rng, depth + 1)
        else:
            makers[rng.choice(LISTS)] = _list_maker(rng, depth + 1)
    names = rng.sample(list(makers), len(makers))
    optional = names[-1] if len(names) > 2 and rng.random() < 0.3 else None
    return lambda: {n: makers[n]() for n in names if n != optional or rng.random() < 0.6}


def _list_maker(rng, depth):
    kind = rng.choice(["records", "records", "matrix"] + ["scalars"] * 2 * depth)
    if kind == "matrix":
        width = rng.randint(2, 4)
        return lambda: [[rng.randint(0, 9) for _ in range(width)] for _ in range(rng.randint(2, 4))]
    item = _object_maker(rng, depth + 1) if kind == "records" else _scalar_maker(rng)
    return lambda: [item() for _ in range(rng.randint(1 if depth else 2, 3))]


def realistic_document(rng):
    """Records with like siblings, nested objects and matrices."""
    return (_object_maker if rng.random() < 0.7 else _list_maker)(rng, 0)()


def irregular_document(rng, depth=0):
    """Random trees, in which no value says anything about its siblings."""
    kind = rng.randrange(2 if depth == 0 else 3 if depth == 1 else 7)
    if depth > 2 or kind > 1:
        return _scalar_maker(rng)()
    if kind == 0:
        return [irregular_document(rng, depth + 1) for _ in range(rng.randint(1, 3))]
    names = rng.sample(FIELDS + OBJECTS + LISTS, rng.randint(1, 4))
    return {name: irregular_document(rng, depth + 1) for name in names}


def schema_of(*values):
    """The schema that a programmer would write for values like these. It allows other keys."""
    first = values[0]
    if isinstance(first, list):
        return {"type": "array", "items": schema_of(*[item for one in values for item in one])}
    if isinstance(first, dict):
        names = dict.fromkeys(name for one in values for name in one)
        return {
            "type": "object",
            "properties": {n: schema_of(*[one[n] for one in values if n in one]) for n in names},
            "required": [name for name in names if all(name in one for one in values)],
        }
    return {"type": {str: "string", int: "integer", float: "number", bool: "boolean"}[type(first)]}


def _without(brackets):
    def damage(text):
        for token in TOKEN.finditer(text):
            if token[0] in brackets:
                before, after = text[: token.start()], text[token.end() :]
                # A bracket that had a line to itself takes the line with it.
                is_alone = before.rstrip(" ").endswith("\n") and after[:1] in "\n,"
                yield (before.rstrip() if is_alone else before) + after

    return damage


def _doubled(brackets):
    def damage(text):
        for token in TOKEN.finditer(text):
            if token[0] in brackets:
                yield text[: token.end()] + text[token.start() :]

    return damage


def _stray_closer(text):
    """A closer of either kind after each value."""
    for token in TOKEN.finditer(text):
        if token[0] not in "{[:," and not text.startswith(":", token.end()):
            yield from (text[: token.end()] + closer + text[token.end() :] for closer in "]}")


def _stray_opener(text):
    """An opener of either kind before each key and each value."""
    for token in TOKEN.finditer(text):
        if token[0] not in "]}:,":
            yield from (text[: token.start()] + opener + text[token.start() :] for opener in "[{")


# Each gives every text that its damage can make of a document.
BRACKET_DAMAGE = {
    "missing closer": _without("]}"),
    "missing opener": _without("[{"),
    "doubled closer": _doubled("]}"),
    "doubled opener": _doubled("[{"),
    "stray closer": _stray_closer,
    "stray opener": _stray_opener,
}


def damaged_documents(kind, rng, count, per_document, document=realistic_document):
    """Each damaged text with its original: compact and indented, bare and in a fence."""
    for number in range(count):
        original = document(rng)
        text = json.dumps(original, ensure_ascii=False, indent=2 if number % 2 else None)
        texts = list(BRACKET_DAMAGE[kind](text))
        for damaged in rng.sample(texts, min(len(texts), per_document)):
            yield f"```json\n{damaged}\n```" if number % 4 > 1 else damaged, original


# Each writes one token of a text with a fault, and says what that token then means.
SECOND_FAULTS = {
    "inch mark": ('"north"', '"a 27" tv"', 'a 27" tv'),
    "quotation": ('"done"', '"say "hi" now"', 'say "hi" now'),
    "single quotes": ('"Ada Byron"', "'Ada Byron'", "Ada Byron"),
    "backslash": ('"città"', r'"\sqrt{2}"', r"\sqrt{2}"),
    "bare word": ('"north"', "far north", "far north"),
    "literal": ("true", "True /* ] */", True),
}


def with_second_fault(kind, text, value):
    """A damaged text with a fault of this kind too, and what then becomes of its value."""
    token, written, meant = SECOND_FAULTS[kind]
    meant_text = json.dumps(value, ensure_ascii=False).replace(token, json.dumps(meant))
    return text.replace(token, written), json.loads(meant_text)
