"""Notices in the first rows that a field was named wrongly, and says where the model's text is."""

import difflib
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, islice
from typing import Any

from ..excerpts import printable
from ..guard import Guard
from ..result import ProblemKind
from .answers import AnswerFinder, holds_json_text, texts_in
from .read.failures import NoAnswerError, WrongFieldError
from .read.fields import MISSING, WHOLE_ROW, decode_if_text, decode_stored, lookup, usual_keys
from .read.inputs import SavedFile
from .read.logs import log_format_of
from .read.messages import LOOKS_LIKE_JSON, PROMPT_ROLES, is_response
from .rows import InputRow, OpenedRow, RowJudge

# By then, some row must have had an answer. It is less than a block, so nothing is written yet.
_ROWS_AWAITED = 200
_ROWS_SEARCHED = 20
_DEEPEST_PATH = 6
_PATHS_SHOWN = 6
_NEAR_MISS = 0.75  # how alike, from 0 to 1, a name must be to a field to count as a typing error

# A sheet with no header has its first row's data for keys, so only what looks like a name is shown.
_NAME = re.compile(r"[\w $@#()/-]{0,32}(?:\.[\w $@#()/-]{1,32})*")

# How sure we are that a path holds the model's output.
_ANY_TEXT, _JSON_WITHIN, _JSON_OR_MESSAGE = range(3)


def checked(
    rows: Iterable[InputRow], judge: RowJudge, complain: Callable[[str], None]
) -> Iterator[InputRow]:
    """Pass the rows on, and complain of a field that was named wrongly as soon as they show it."""
    rows = iter(rows)
    if not judge.fields.is_parsed and judge.guard._config.tools is None:
        rows = chain.from_iterable(_without_stored_wrappers(rows, judge))
    # Each check takes only the rows that it needs, and the rest go by untouched.
    rows = chain(_until_an_answer(rows, judge, complain), rows)
    return chain(_until_all_fields(rows, judge, complain), rows)


def _until_an_answer(
    rows: Iterator[InputRow], judge: RowJudge, complain: Callable[[str], None]
) -> Iterator[InputRow]:
    misplaced: list[Any] = []
    for input_row in islice(rows, _ROWS_AWAITED):
        yield input_row
        row = judge.open(input_row)
        if _has_answer(row):
            return
        if isinstance(row.no_answer, WrongFieldError) and len(misplaced) < _ROWS_SEARCHED:
            misplaced.append(row.record)
    if misplaced:
        complain(_no_answers(misplaced, judge.fields.answer))


def _until_all_fields(
    rows: Iterator[InputRow], judge: RowJudge, complain: Callable[[str], None]
) -> Iterator[InputRow]:
    missing = judge.fields.beside_answer()
    answered: list[Any] = []
    for number, input_row in enumerate(rows, 1):
        yield input_row
        row = judge.open(input_row)
        if not (missing := [name for name in missing if row.field(name) is MISSING]):
            return
        if _has_answer(row) and len(answered) < _ROWS_SEARCHED:
            answered.append(row.record)
        # A field that only some rows have may first appear later, but not one that is misspelt.
        if number == _ROWS_AWAITED and (misspelt := _near_misses(missing, _keys_of(answered))):
            complain(f"no row has the field {_any_of(misspelt)} so far. {_fields(answered)}")
            return
    if answered:
        complain(f"no row has the field {_any_of(missing)}. {_fields(answered)}")


def _any_of(names: list[str]) -> str:
    return " or ".join(map(repr, names))


def _has_answer(row: OpenedRow) -> bool:
    return any(answer.source != "" for answer in row.answers)


def _near_misses(names: list[str], keys: list[str]) -> list[str]:
    return [name for name in names if difflib.get_close_matches(name, keys, 1, _NEAR_MISS)]


def _no_answers(records: list[Any], field: str | None) -> str:
    is_container = field is None or any(lookup(row, field) is not MISSING for row in records)
    if field is None:
        lines = ["the rows have no shape that jsonguard knows."]
    elif is_container:
        lines = [f"the field {field!r} holds neither text nor a provider's message."]
    else:
        lines = [f"no row has the field {field!r} so far."]
    lines[0] += f" {_fields(records)}"
    log = log_format_of(records[0])
    if field and log and lookup(records[0], log.answer) is not MISSING:
        return f"{lines[0]}\nThis is a log of {log.name}, which needs no --field."
    if flags := _flags_for(records):
        lines += ["The model's text may be at:", *(f"  {each}" for each in flags)]
    if is_container:
        named = shlex.quote(field or WHOLE_ROW)
        lines.append(f"If it holds answers that are already parsed, pass --field {named} --parsed")
    return "\n".join(lines)


def _fields(records: list[Any]) -> str:
    if not (keys := _keys_of(records)):
        return "They are no objects."
    names = dict.fromkeys(key if _NAME.fullmatch(key) else "..." for key in keys)
    return f"The rows have: {printable(', '.join(names), 300)}."


def _keys_of(records: list[Any]) -> list[str]:
    keys = (str(key) for record in records if isinstance(record, dict) for key in record)
    return list(dict.fromkeys(keys))


def _flags_for(records: list[Any]) -> list[str]:
    """The flags that name each likely path, the likeliest first."""
    flags = []
    if len(records) == 1:  # it may be a document that holds the rows
        for path, value in [((), records[0]), *_values_in(records[0], ())]:
            has_records = isinstance(value, list) and all(isinstance(v, dict) for v in value)
            if has_records and all(isinstance(step, str) for step in path):  # --rows-at takes keys
                where = f"--rows-at {_as_argument(path)}" if path else "--from array"
                flags += [f"{where} {each}" for each in _text_flags(value[:_ROWS_SEARCHED])]
    return (flags + _text_flags(records))[:_PATHS_SHOWN]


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


def _without_stored_wrappers(
    rows: Iterator[InputRow], judge: RowJudge
) -> Iterator[Iterator[InputRow]]:
    """The rows of each file. Raises `ValueError` for a file whose outputs may be wrappers.

    A program's own wrapper that was stored as a string is valid JSON, whatever became of the output
    in it. The sign is an output at the same path in half of a file's first rows. A model may have
    been asked for just that, and nothing in the rows can tell, so the caller must say.
    """
    # The files of a folder that hold one output each are looked at together.
    for _, of_file in groupby(rows, lambda row: type(row[1]) is SavedFile or row[0]):
        first = list(islice(of_file, _ROWS_SEARCHED))
        answered = [row for row in map(judge.open, first) if row.answers]
        paths = Counter(path for row in answered for path in _inner_outputs(row))
        for path, count in paths.most_common(1):
            if 2 * count >= len(answered):
                raise ValueError(
                    "the rows hold JSON as text within JSON. If the inner text is the model's "
                    f"output, pass --field {_as_argument(path)}. If the model wrote the whole "
                    "value, pass --parsed, or a --schema that names that key"
                )
        yield chain(first, of_file)  # noqa: B031 (this is the rest of it)


def _inner_outputs(row: OpenedRow) -> Iterator[tuple[Any, ...]]:
    """The paths of what may be outputs in a row's answer, where the schema has no place for one."""
    field = row.judge.fields.answer or (row.log and row.log.answer)
    held, outer = row.record, []
    if field and (named := lookup(decode_if_text(row.record), field)) is not MISSING:
        held, outer = named, [field]
    if len(row.answers) != 1 or row.earlier or not isinstance(held, str):
        return
    text = row.answers[0].source
    if not isinstance(text, str) or text not in (held, decode_stored(held)):
        return  # it came out of a wrapper that we know
    for path, value in _values_in(decode_if_text(held), ()):
        if not row.judge.finder.schema_has(path[0]) and _is_output(value):
            yield *outer, *path


def _is_output(value: Any) -> bool:
    """Whether this is a response, or a text that gives JSON as its answer, unlike most code."""
    if not isinstance(value, str):
        return isinstance(value, dict) and is_response(value)
    if not holds_json_text(value):
        return False
    result = Guard().parse(value)
    is_cut = any(error.kind is ProblemKind.CUT_OFF for error in result.errors)
    return result.ok or is_cut or LOOKS_LIKE_JSON.match(value) is not None
