"""Arguments that a server left in the message's text, when it made a call of the model's markup.

The call then lacks them, and if they are optional it still fits its schema:

    text: <parameter=dry_run>true</parameter></function>     call: delete({"path": "a"})

An argument's tag counts anywhere. JSON counts only where it opens or ends the text, since a
sentence may quote some.
"""

from collections.abc import Sequence

from ..grammar.patterns import LazyPattern
from .findings import TextFindings
from .leaked_markup import ARGUMENT_START
from .verdict import Verdict

_MAY_HOLD_ARGUMENTS = LazyPattern(r'[<{}("]')
_CALL_END = r"(?P<call_end></[^\s<>]*?(?:function|invoke|tool_call)>)"
_ELEMENT = r"<(?P<element>[\w.-]++)>[^<{(]*+</(?P=element)>"
# A member that is null means the default, so a call loses nothing without it.
_MEMBER = r"(?:[\"']|(?<=[{(,]) ?)(?P<member>\w[\w.-]*+)[\"']?\s*+[:=](?!\s*+(?:null|None)\b)"
_STRING = r'<\|"\|>[^<]*+<\|"\|>|"(?:[^"\\\n]|\\.)*+"?|(?<!\w)\'[^\'\n]*+\'?'
_MARKUP_OR_LITERAL = r"<[^<>]*+>|```\w*+|\d[\w.]*+|(?:[Tt]rue|[Ff]alse|null|None)\b"
_TOKEN = LazyPattern(
    rf"{ARGUMENT_START}|{_CALL_END}|{_ELEMENT}|{_MEMBER}|{_STRING}|{_MARKUP_OR_LITERAL}"
    r"|(?P<opener>[{(])|(?P<closer>[})])|(?P<words>`[^`\n]*+`?|\w++)"
)


def keys_in_text(text: str) -> list[set[str]]:
    """The keys of each group of arguments that the text holds."""
    if _MAY_HOLD_ARGUMENTS.search(text) is None:
        return []
    tagged: list[set[str]] = [set()]
    # The objects since the last word. The first stands for one that opened before the text did.
    objects: list[set[str]] = [set()]
    opening, still_open = objects, objects[:]
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind in ("key", "glm_key"):
            tagged[-1].add(token[kind])
        elif kind in ("member", "element"):
            still_open[-1].add(token[kind])
        elif kind == "call_end":
            tagged.append(set())
        elif kind == "opener":
            objects.append(set())
            still_open.append(objects[-1])
        elif kind == "closer" and len(still_open) > 1:
            still_open.pop()
        elif kind == "words":
            objects = [set()]
            still_open = objects[:]
    return [keys for keys in (*tagged, *opening, *objects) if keys]


def reject_calls_that_lack_them(verdicts: Sequence[Verdict], words: TextFindings) -> None:
    """Reject each call whose tool takes all of a group's keys, and that lacks one of them."""
    bounds = [0, *(at for span in words.scan.reasoning or () for at in span), len(words.text)]
    said = "".join(words.text[bounds[n] : bounds[n + 1]] for n in range(0, len(bounds), 2))
    calls = [one for one in verdicts if one.ok and isinstance(one.data, dict)]
    # Servers also leave a copy of a whole call in the text.
    groups = set(map(frozenset, keys_in_text(said))) - {frozenset(one.data) for one in calls}
    for call in calls:
        schema = call.config.schema
        own = (keys for keys in groups if schema is not None and keys <= schema.layout.properties)
        if any(
            key not in call.data and f'"{key}"' not in call.text for keys in own for key in keys
        ):
            call.reject(call.wording.arguments_left_in_text())
