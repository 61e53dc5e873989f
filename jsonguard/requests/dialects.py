"""The subset of JSON Schema that each vendor's strict mode takes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

_VALIDATE_AFTERWARDS = "drop it, and validate the answer"
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_BOUNDS = (
    "minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf maxItems"
).split()
_REFUSED_BY_ALL = {
    "oneOf": "use anyOf",
    "not": "list what is allowed, with enum or anyOf",
    "prefixItems": "give every item one schema, or use an object",
    "patternProperties": "name each property, or use a list of pairs",
    **dict.fromkeys(
        "if then else dependencies dependentRequired dependentSchemas".split(),
        "write each case as a branch of anyOf",
    ),
    **dict.fromkeys(
        "uniqueItems contains minContains maxContains additionalItems unevaluatedItems "
        "minProperties maxProperties propertyNames unevaluatedProperties".split(),
        _VALIDATE_AFTERWARDS,
    ),
}
# Escapes and character classes are matched first, so that nothing inside them is taken for syntax.
_REGEX_PARTS = re.compile(r"(\\[1-9]|\\k<|\(\?<?[=!])|\\.|\[(?:\\.|[^\]\\])*\]")


@dataclass(frozen=True)
class Dialect:
    """`refused` gives the remedy for each keyword that the vendor refuses."""

    name: str
    refused: Mapping[str, str]
    formats: tuple[str, ...]
    most_min_items: int | None = None

    def remedy(self, keyword: str, value: Any) -> str | None:
        """What to do about a keyword that is refused with this value, or None if it is taken."""
        if keyword in self.refused:
            return self.refused[keyword]
        if keyword == "format" and value not in self.formats:
            return f"drop it, or use one of {', '.join(self.formats)}"
        if keyword == "pattern" and looks_around(value):
            return "write it without look-arounds and back-references, or drop it"
        is_bounded = keyword == "minItems" and self.most_min_items is not None
        if is_bounded and isinstance(value, int) and value > (self.most_min_items or 0):
            return f"it may be {self.most_min_items} at most, so {_VALIDATE_AFTERWARDS}"
        return None


def looks_around(pattern: Any) -> bool:
    """Whether a regular expression has a look-around or a back-reference, as no grammar can."""
    return isinstance(pattern, str) and any(_REGEX_PARTS.findall(pattern))


OPENAI = Dialect(
    "OpenAI's strict mode",
    {**_REFUSED_BY_ALL, "allOf": "merge its parts into one schema"},
    _FORMATS,
)
OPENAI_FINE_TUNED = replace(
    OPENAI,
    name="A fine-tuned model's strict mode",
    refused={
        **OPENAI.refused,
        **dict.fromkeys([*_BOUNDS, "minItems", "pattern", "format"], _VALIDATE_AFTERWARDS),
    },
)
ANTHROPIC = Dialect(
    "Anthropic's strict mode",
    {**_REFUSED_BY_ALL, **dict.fromkeys(_BOUNDS, _VALIDATE_AFTERWARDS)},
    (*_FORMATS, "uri"),
    most_min_items=1,
)
BEDROCK = replace(ANTHROPIC, name="Bedrock's strict mode")
