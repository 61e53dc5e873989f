"""Notices in the first rows that a field was named wrongly, and says where the model's text is."""

import difflib
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..excerpts import printable
from ..guard import Guard
from .answers import AnswerFinder, holds_json_text, texts_in
from .read.fields import MISSING, WHOLE_ROW, decode_stored, lookup, usual_keys
from .read.logs import NoAnswerError, WrongFieldError, log_format_of
from .read.messages import LOOKS_LIKE_JSON, PROMPT_ROLES
from .rows import JudgedAnswer, RowJudge

ROWS_SEARCHED = 20
_DEEPEST_PATH = 6
_PATHS_SHOWN = 6
_NEAR_MISS = 0.75  # how alike, from 0 to 1, a name must be to a field to count as a typing error

# A sheet with no header has its first row's data for keys, so only what looks like a name is shown.
_NAME = re.compile(r"[\w $@#()/-]{0,32}(?:\.[\w $@#()/-]{1,32})*")
# Words in the keys of a record that a program has put around a model's output.
_LOG_WORDS = re.compile(
    r"(?<![a-z])(?:raw|output|completion|generat(?:ion|ed)|response|reply|prediction|llm|model"
    r"|prompt|usage|token|latency|cost|seconds|elapsed|duration|finish)s?(?![a-z])"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")

# How sure we are that a path holds the model's output.
_ANY_TEXT, _JSON_WITHIN, _JSON_OR_MESSAGE = range(3)


class FirstRows(NamedTuple):
    """What the first block of rows shows about the caller's flags."""

    mistake: str | None = None
    fields: str = ""  # what the rows have, in words


class WrapperSign(NamedTuple):
    """The field may hold a wrapper that was stored as text, which would pass as valid JSON."""

    message: str
    is_sure: bool


def check_first_rows(
    judged: Sequence[JudgedAnswer], field: str | None, others: Sequence[str]
) -> FirstRows:
    """`others` are the fields that the caller named beside `field`, that of the answer."""
    misplaced = [each.record for each in judged if isinstance(each.no_answer, WrongFieldError)]
    answered = [each for each in judged if each.no_answer is None]
    if misplaced and not any(each.result.text or each.result.tool_calls for each in answered):
        return FirstRows(mistake=_no_answers(misplaced[:ROWS_SEARCHED], field))
    records = [each.record for each in answered[:ROWS_SEARCHED]]
    fields = _describe_fields(records) if records else ""
    # A field that only some rows have may first appear later, but not one that is misspelt.
    for name in others:
        is_missing = all(each.field(name) is MISSING for each in judged)
        if is_missing and difflib.get_close_matches(name, _keys_of(records), 1, _NEAR_MISS):
            return FirstRows(mistake=f"no row has the field {name!r} so far. {fields}")
    return FirstRows(fields=fields)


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
    if not (keys := _keys_of(records)):
        return "They are no objects."
    names = dict.fromkeys(key if _NAME.fullmatch(key) else "..." for key in keys)
    return f"The rows have: {printable(', '.join(names), 300)}."


def _keys_of(records: list[Any]) -> list[str]:
    keys = (str(key) for record in records if isinstance(record, dict) for key in record)
    return list(dict.fromkeys(keys))


def _flags_for(records: list[Any]) -> list[str]:
    """The flags that name each likely path, the likeliest first."""
    flags = _text_flags(records)
    if len(records) == 1:  # it may be a document that holds the rows
        for path, value in _values_in(records[0], ()):
            if isinstance(value, list) and value and all(isinstance(v, dict) for v in value):
                inner = _text_flags(value[:ROWS_SEARCHED])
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
        and all(_NAME.fullmatch(str(step)) for step in path)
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
        entries = _last_item(value) if isinstance(value, list) else []
    for step, entry in entries if len(path) < _DEEPEST_PATH else ():
        yield (*path, step), entry
        yield from _values_in(entry, (*path, step))


def _last_item(items: list[Any]) -> list[tuple[Any, Any]]:
    return [(0 if len(items) == 1 else -1, item) for item in items[-1:]]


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


def wrapper_signs(judged: Sequence[JudgedAnswer], judge: RowJudge) -> Iterator[WrapperSign]:
    """Look in a file's first rows for a path that holds JSON as text in half of them or more.

    A model may be asked for that too, and one row cannot show who wrote it. So the sign is sure
    only if several rows have the path, in a list or among keys that logs use.
    """
    if judge.fields.is_parsed:
        return
    answered = [each for each in judged if each.no_answer is None][:ROWS_SEARCHED]
    for (field, *path), found in _texts_by_path(answered, judge).items():
        if 2 * sum(holds_json_text(text) for _, text in found) >= len(answered):
            message = (
                f"the values in {field!r} hold JSON as text. If that is the model's output, pass "
                f"--field {_as_argument((field, *path))}. If the model wrote the whole value, "
                "pass --parsed or --schema"
            )
            yield WrapperSign(message, len(found) > 1 and _is_like_a_log(found[0][0], path))


def _texts_by_path(
    answered: Sequence[JudgedAnswer], judge: RowJudge
) -> dict[tuple[Any, ...], list[tuple[Any, str]]]:
    """The texts within the answers that the schema has no place for, each with its answer."""
    found = defaultdict(list)
    for each in answered:
        log = log_format_of(each.record)
        field = judge.fields.answer or (log and log.answer)
        if not field or lookup(each.record, field) != each.result.text:
            continue  # the text came out of a wrapper that we know
        answer = decode_stored(each.result.text)
        for path, text in _values_in(answer, ()):
            if isinstance(text, str) and not judge.finder.schema_has(path[0]):
                found[field, *path].append((answer, text))
    return found


def _is_like_a_log(answer: Any, path: Sequence[Any]) -> bool:
    names = [str(step) for step in path if not isinstance(step, int)]
    keys = " ".join([*names, *_keys_of([answer])])
    return not names or _LOG_WORDS.search(_WORD_START.sub(" ", keys).lower()) is not None
