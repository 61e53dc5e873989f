"""pydantic's errors as violations, with paths into the JSON and JSON Schema's keywords."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic_core import ValidationError

from ...grammar.repairs import Path
from ...grammar.values import same
from ..fit import MAX_VIOLATIONS, Violation
from ..losses import Loss
from ..subschemas import has_entry

# The first pattern that matches the whole of an error's type gives its keyword. An error with no
# counterpart in JSON Schema, such as a validator's `value_error`, keeps pydantic's name.
_KEYWORDS = {
    "missing(_.*argument)?|union_tag_not_found": "required",
    "extra_forbidden|unexpected_keyword_argument": "additionalProperties",
    "enum|literal_error|union_tag_invalid": "enum",
    "greater_than": "exclusiveMinimum",
    "greater_than_equal": "minimum",
    "less_than": "exclusiveMaximum",
    "less_than_equal": "maximum",
    "multiple_of": "multipleOf",
    "(string|bytes)_too_short": "minLength",
    "(string|bytes|url)_too_long": "maxLength",
    "too_short": "minItems",
    "too_long|unexpected_positional_argument": "maxItems",
    "string_pattern_mismatch": "pattern",
    ".*_type|none_required|int_from_float|(int|float|bool)_parsing": "type",
    ".*_parsing|url_(scheme|syntax_violation)|uuid_version|date_from_datetime_inexact": "format",
}
# The messages of these, and of any error that is not pydantic's own, may quote the value.
_FROM_VALIDATORS = frozenset({"value_error", "assertion_error"})
_SURROGATE = re.compile("[\ud800-\udfff]")


def violations_of(failure: ValidationError, data: Any) -> list[Violation]:
    """The first reasons why pydantic refused `data`."""
    errors = _errors(failure)[:MAX_VIOLATIONS]
    if errors[0]["type"] in ("json_invalid", "string_unicode") and not errors[0]["loc"]:
        for path in _paths_to_surrogates(data):
            message = "holds half of a surrogate pair, which pydantic cannot read"
            return [Violation(path, message, "string_unicode")]
    return [_violation(error, data) for error in errors]


def raise_if_too_deep(failure: ValidationError) -> None:
    """Raise RecursionError if pydantic gave up on the nesting, which is no fault of the value."""
    if failure.error_count() == 1:
        (error,) = _errors(failure)
        if error["type"] == "json_invalid" and "recursion limit" in error["msg"]:
            raise RecursionError(error["msg"])


def is_from_a_validator(failure: ValidationError) -> bool:
    """Whether a validator refused a value that another branch of a union could convert."""
    kinds = {error["type"] for error in _errors(failure)}
    return bool(kinds & _FROM_VALIDATORS and kinds & {"int_type", "float_type", "bool_type"})


def reached_unchanged(losses: list[Loss], failure: ValidationError | None, data: Any) -> list[Loss]:
    """The losses that the user's validators did nothing about.

    `failure` is from a run that was strict and forbade other keys, so it names each value that
    would be converted and each key that would be ignored.
    """
    errors = [] if failure is None else failure.errors(include_url=False, include_context=False)
    ignored, incomplete, converted = set(), set(), {}
    for error in errors:
        path = _path_in(data, error["loc"], False)
        if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            ignored.add(path)
        elif error["type"] == "missing":
            incomplete.add(path)
        elif error["type"].endswith("_type"):
            converted[path] = error["input"]

    def is_reached(loss: Loss) -> bool:
        path, _, keyword, _ = loss.violation
        if keyword == "additionalProperties":
            return path in ignored
        if keyword == "properties":
            is_unread = all((*path, key) in ignored for key in loss.value)
            return is_unread and (path in incomplete or not loss.branch.needed_keys)
        if keyword in ("type", "format"):
            return path in converted and same(converted[path], loss.value)
        return True

    return list(filter(is_reached, losses))


def _errors(failure: ValidationError) -> list[Any]:
    return failure.errors(include_context=False, include_input=False)


def _violation(error: Any, data: Any) -> Violation:
    kind = error["type"]
    keyword = next((word for kinds, word in _KEYWORDS.items() if re.fullmatch(kinds, kind)), kind)
    if error["msg"].startswith("Dictionary should"):
        keyword = keyword.replace("Items", "Properties")
    path = _path_in(data, error["loc"], "missing" in kind)
    # A custom error may borrow the type of one of pydantic's own, but only those have a URL.
    if "url" not in error or kind in _FROM_VALIDATORS:
        return Violation(path, "a validator refused the value", keyword, error["msg"])
    if kind == "union_tag_invalid":
        tags = error["msg"].rpartition("expected tags: ")[2]
        return Violation(path, f"the tag is not one of {tags}", keyword, error["msg"])
    if kind.endswith(("_parsing", "_invalid", "_violation", "_encoding")):
        # After the first comma or colon, pydantic says what it found in the text.
        return Violation(path, re.split("[,:]", error["msg"])[0], keyword, error["msg"])
    return Violation(path, error["msg"], keyword)


def _path_in(data: Any, location: Path, is_missing: bool) -> Path:
    """pydantic's location without the labels that it adds for the branches of unions."""
    path: list[str | int] = []
    for number, step in enumerate(location, 1):
        if has_entry(data, step):
            data = data[step]
            path.append(step)
        elif is_missing and number == len(location):
            path.append(step)
    return tuple(path)


def _paths_to_surrogates(value: Any, path: Path = ()) -> Iterator[Path]:
    """The paths of the strings, and of the objects with keys, that hold a lone surrogate."""
    texts = [value] if isinstance(value, str) else value if isinstance(value, dict) else ()
    if any(map(_SURROGATE.search, texts)):
        yield path
    if isinstance(value, (dict, list)):
        for step, entry in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _paths_to_surrogates(entry, (*path, step))
