"""Notices in the first rows that a field was named wrongly, and says where the model's text is."""

import difflib
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..excerpts import printable
from ..guard import Guard
from .answers import AnswerFinder, holds_json_text, texts_in
from .read.fields import MISSING, WHOLE_ROW, decode_stored, lookup, usual_keys
from .read.logs import NoAnswerError, WrongFieldError, log_format_of
from .read.messages import LOOKS_LIKE_JSON, PROMPT_ROLES
from .rows import JudgedAnswer, RowJudge

_ROWS_SEARCHED = 20
_DEEPEST_PATH = 6
_PATHS_SHOWN = 6
_NEAR_MISS = 0.75  # how alike, from 0 to 1, a name must be to a field to count as a typing error

# How sure we are that a path holds the model's output.
_ANY_TEXT, _JSON_WITHIN, _JSON_OR_MESSAGE = range(3)


class FirstRows(NamedTuple):
    """What the first block of rows shows about the caller's flags."""

    mistake: str | None = None  # the run should stop
    doubt: str | None = None
    fields: str = ""  # what the rows have, in words


def check_first_rows(
    judged: Sequence[JudgedAnswer], judge: RowJudge, others: Sequence[str]
) -> FirstRows:
    """`others` are the fields that the caller named beside that of the answer."""
    field = judge.fields.answer
    misplaced = [each.record for each in judged if isinstance(each.no_answer, WrongFieldError)]
    answered = [each for each in judged if each.no_answer is None]
    if misplaced and not any(each.result.text or each.result.tool_calls for each in answered):
        return FirstRows(mistake=_no_answers(misplaced[:_ROWS_SEARCHED], field))
    records = [each.record for each in answered[:_ROWS_SEARCHED]]
    fields = _describe_fields(records) if records else ""
    # A field that only some rows have may first appear later, but not one that is misspelt.
    for name in (name for name in others if all(cell(each, name) is MISSING for each in judged)):
        if difflib.get_close_matches(name, _keys_of(records), 1, _NEAR_MISS):
            return FirstRows(mistake=f"no row has the field {name!r} so far. {fields}")
    is_vouched_for = judge.guard._config.schema is not None or judge.fields.is_parsed
    return FirstRows(None, None if is_vouched_for else _encoded_wrapper(answered, field), fields)


def cell(judged: JudgedAnswer, name: str) -> Any:
    """A field of the row, or of the earlier report that the row was taken from."""
    found = lookup(judged.record, name)
    return lookup(judged.earlier, name) if found is MISSING and judged.earlier else found


def _no_answers(records: list[Any], field: str | None) -> str:
    is_container = field is None or any(lookup(row, field) is not MISSING for row in records)
    if field is None:
        lines = ["the rows have no shape that jsonguard knows."]
    elif is_container:
        lines = [f"the field {field!r} holds neither text nor a provider's message."]
    else:
        lines = [f"no row has the field {field!r} so far."]
    lines[0] += f" {_describe_fields(records)}"
    log = log_format_of(records[0])
    if field and log and lookup(records[0], log.answer) is not MISSING:
        return f"{lines[0]}\nThis is a log of {log.name}, which needs no --field."
    if flags := _flags_for(records):
        lines += ["The model's text may be at:", *(f"  {each}" for each in flags)]
    if is_container:
        named = shlex.quote(field or WHOLE_ROW)
        lines.append(f"If it holds answers that are already parsed, pass --field {named} --parsed")
    return "\n".join(lines)


def _describe_fields(records: list[Any]) -> str:
    keys = _keys_of(records)
    return f"The rows have: {printable(', '.join(keys), 300)}." if keys else "They are no objects."


def _keys_of(records: list[Any]) -> list[str]:
    return list({str(key): 0 for record in records if isinstance(record, dict) for key in record})


def _flags_for(records: list[Any]) -> list[str]:
    """The flags that name each likely path, the likeliest first."""
    flags = _text_flags(records)
    if len(records) == 1:  # it may be a document that holds the rows
        for path, value in _values_in(records[0], ()):
            if isinstance(value, list) and value and all(isinstance(v, dict) for v in value):
                inner = _text_flags(value[:_ROWS_SEARCHED])
                flags = [f"--rows-at {_as_argument(path)} {each}" for each in inner] + [
                    each for each in flags if f"{_as_argument(path)}.".strip("'") not in each
                ]
    return flags[:_PATHS_SHOWN]


def _text_flags(records: list[Any]) -> list[str]:
    finder = AnswerFinder(Guard())
    found = Counter(
        (likelihood, path)
        for record in records
        for path, value in _values_in(record, ())
        if not any(usual_keys(path[-1:]))  # an id, a model's name or the like
        and (likelihood := _likelihood(value, finder)) is not None
    )
    least = _JSON_WITHIN if any(likelihood for likelihood, _ in found) else _ANY_TEXT
    ranked = sorted(found, key=lambda key: (-key[0], -found[key]))
    paths = dict.fromkeys(path for likelihood, path in ranked if likelihood >= least)
    # A message is better named whole, since it has the finish reason and the calls.
    outermost = [p for p in paths if not any(p[:end] in paths for end in range(1, len(p)))]
    return [f"--field {_as_argument(path)}" for path in outermost]


def _values_in(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each value inside this one but the prompts. Of a list, only the last item."""
    if isinstance(value, dict) and value.get("role") not in PROMPT_ROLES:
        entries = list(value.items())
    else:
        entries = [(-(len(value) > 1), value[-1])] if isinstance(value, list) and value else []
    for step, entry in entries if len(path) < _DEEPEST_PATH else ():
        yield (*path, step), entry
        yield from _values_in(entry, (*path, step))


def _likelihood(value: Any, finder: AnswerFinder) -> int | None:
    if texts := [value] if isinstance(value, str) else texts_in(value):
        if any(map(LOOKS_LIKE_JSON.match, texts)):
            return _JSON_OR_MESSAGE
        return _JSON_WITHIN if holds_json_text(value) else _ANY_TEXT
    try:
        is_message = isinstance(value, (dict, list)) and finder.in_field(value)
    except NoAnswerError:
        return None
    return _JSON_OR_MESSAGE if is_message else None


def _as_argument(path: tuple[Any, ...]) -> str:
    return shlex.quote(printable(".".join(map(str, path))))


def _encoded_wrapper(answered: Sequence[JudgedAnswer], field: str | None) -> str | None:
    """A wrapper that was stored as text cannot be told from the model's own object in one row.

    It is likely, though, when the same path holds JSON as text in every row.
    """
    if field is None or not answered:
        return None
    shared: set[tuple[Any, ...]] | None = None
    for each in answered[:_ROWS_SEARCHED]:
        held = lookup(each.record, field)
        value = decode_stored(held) if isinstance(held, str) and each.result.ok else None
        if value != each.result.data:
            return None
        texts = ((path, text) for path, text in _values_in(value, ()) if isinstance(text, str))
        paths = {path for path, text in texts if holds_json_text(text)}
        if not (shared := paths if shared is None else shared & paths):
            return None
    flag = f"--field {_as_argument((field, *min(shared or (), key=str)))}"
    return f"each answer holds JSON as text. If that is the model's own output, pass {flag}"
