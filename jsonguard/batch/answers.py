"""Finds the model's answer inside whatever a program stored around it, and has it judged.

A whole row, a field of a row, a saved file and the input of `repair` all come through here, so a
wrapper is never taken for the answer in one place and opened in another.
"""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal, TypeAlias

from ..guard import Guard
from ..providers.base import as_text
from ..providers.logged import LOOKS_LIKE_JSON, RESPONSE_KEYS, is_response, rebuild_response
from ..providers.ollama import Ollama
from ..providers.registry import provider_of
from ..providers.wire import WireFormat
from ..result import ProblemKind, Result
from .read.decoding import decode_json, decode_stored, top_level_keys
from .read.fields import usual_keys, usual_reason
from .read.vendors import RESULT_KEYS, NoAnswerError, failed_request, response_in_result
from .unknown_wrappers import warn_if_wrapper

BodyFormat: TypeAlias = Literal["text", "response", "sse", "ndjson"]

# Where other programs' own records keep the model's text.
_TEXT_KEYS = """text content generated_text output_text generation completion output response
    answer""".split()
# Where gateways and libraries put a whole response, or a list of such records.
_ENVELOPE_KEYS = ("data", "body", "result", "outputs", "generations")
_WRAPPER_KEYS = RESPONSE_KEYS | RESULT_KEYS | frozenset([*_TEXT_KEYS, *_ENVELOPE_KEYS])
# For text that is not plain JSON. A wrapper shows itself near its start.
_WRAPPER_KEY = re.compile(rf"""["'](?:{"|".join(_WRAPPER_KEYS)})["']:""")
_WRAPPER_KEY_WITHIN = 320
_PYTHON_STRINGS = re.compile(r"\[?\s*'")
_LOGGED_EXCEPTION = re.compile(
    r"Error code: \d{3}|(?:ERROR|Error|Exception):|[\w.]+(?:Error|Exception)[:(]"
    r"|Traceback \(most recent call last\)|An error occurred \(\w+\)|[45]\d\d [A-Z_]{6,}\."
)
_PRINTED_OBJECT = re.compile(
    r"\[?\w*(?:Completion|Response|Message|Choice|Block)\(\s*\w+="
    r"""|content=['"].* additional_kwargs=\{|b'[\[{]"""
)
_SSE_STARTS = ("data:", "event:", ":", "id:", "retry:")
_STREAM_LINES_SEEN = 32


class AnswerJudge:
    """Judges stored things with one guard. Its methods raise `NoAnswerError` if there is none."""

    def __init__(self, guard: Guard[Any]) -> None:
        self._guard = guard

    def judge(self, held: Any, reason: str | None) -> Result[Any]:
        """The verdict on the answer that `held` is, or that it wraps."""
        if isinstance(held, str):
            return self._judge_text(held, reason)
        if isinstance(held, bytes):
            with suppress(UnicodeDecodeError):
                return self._judge_text(held.decode(), reason)
            return self._guard.parse(held, finish_reason=reason)  # it says where the bad byte is
        if (result := self.judge_wrapped(held, reason)) is not None:
            return result
        if hasattr(held, "model_dump"):
            held = held.model_dump(mode="json")
        return self._judge_unwrapped(as_text(held), reason)

    def judge_wrapped(self, value: Any, reason: str | None) -> Result[Any] | None:
        """The verdict on the answer inside a decoded wrapper, or None if `value` is no wrapper."""
        if isinstance(value, dict):
            if _WRAPPER_KEYS.isdisjoint(value):
                return None
            reason = usual_reason(value, usual_keys(tuple(value))) or reason
        elif isinstance(value, str):
            is_encoded_twice = LOOKS_LIKE_JSON.match(value) and not self._schema_wants_string(())
            return self._judge_text(value, reason) if is_encoded_twice else None
        if not isinstance(value, list):
            if is_response(value):
                return self.judge_response(value, reason)
            if isinstance(value, dict) and self._schema_names_all(value):
                return None
            if (response := response_in_result(value)) is not None:
                judge = self.judge_response if provider_of(response) else self.judge_wrapped
                return judge(response, reason)
        if (rebuilt := rebuild_response(value)) is not None:
            if self._schema_wants_string(rebuilt.known_by):
                return None
            return self.judge_response(rebuilt.response, reason)
        if isinstance(value, list):
            return self._judge_samples(value, reason)
        if not isinstance(value, dict):
            return None
        return self._judge_record(value, reason) or self._judge_envelope(value, reason)

    def judge_response(self, response: Any, reason: str | None) -> Result[Any]:
        """The verdict on what is known to be a provider's response."""
        return self._guard.parse(response, finish_reason=reason)

    def judge_file(
        self, body: bytes, form: BodyFormat | None = None, reason: str | None = None
    ) -> Result[Any]:
        """The verdict on a saved text, response or stream. `form` says which, if it is known."""
        body = body.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        if form is None:
            return self.judge(body, reason)
        if form == "text":
            return self._guard.parse(body, finish_reason=reason)
        if form == "response":
            response = decode_stored(body.decode())
            if not isinstance(response, dict):
                raise ValueError("a response body must be one JSON object")
            return self.judge_response(response_in_result(response) or response, reason)
        if reason is not None:
            raise ValueError("a captured stream carries its own finish reason")
        return self._guard.stream([body], wire=form).result()

    def _judge_text(self, text: str, reason: str | None) -> Result[Any]:
        start = text.lstrip()
        wire: WireFormat | None = None
        if start[:1] in '{["':
            keys = top_level_keys(start)
            if keys is not None and _WRAPPER_KEYS.isdisjoint(keys):
                return self._judge_unwrapped(text, reason)
            if _WRAPPER_KEY.search(start, 0, _WRAPPER_KEY_WITHIN) or _PYTHON_STRINGS.match(start):
                value = decode_stored(start)
                wire = "ndjson" if value is None and _is_ndjson(start) else None
            else:
                value = _decode_if_json(start)
            if value is not None and (result := self.judge_wrapped(value, reason)) is not None:
                return result
        elif _LOGGED_EXCEPTION.match(start):
            raise failed_request(start)
        elif _PRINTED_OBJECT.match(start):
            message = "This is a printed Python object, not the model's text. Store it as JSON."
            raise NoAnswerError(ProblemKind.NO_JSON, message)
        elif start.startswith(_SSE_STARTS) and _is_sse(start):
            wire = "sse"
        if wire is not None:
            return self._guard.stream([text.encode(errors="surrogatepass")], wire=wire).result()
        return self._judge_unwrapped(text, reason)

    def _judge_unwrapped(self, text: str, reason: str | None) -> Result[Any]:
        result = self._guard.parse(text, finish_reason=reason)
        if self._guard._config.schema is None:
            warn_if_wrapper(result)
        return result

    def _judge_samples(self, items: list[Any], reason: str | None) -> Result[Any] | None:
        """A list of one answer is that answer. Of several, only the caller can choose."""
        if not items:
            return None
        if isinstance(items[0], str):
            is_samples = all(isinstance(item, str) for item in items)
            is_samples = is_samples and any(map(LOOKS_LIKE_JSON.match, items))
            if not is_samples or self._schema_wants_string((0,)):
                return None
            first: Result[Any] | None = self._judge_text(items[0], reason)
        elif isinstance(items[0], dict) and not any(
            self._schema_wants_string((0, key)) for key in _TEXT_KEYS if key in items[0]
        ):
            first = self.judge_wrapped(items[0], reason)
        else:
            return None
        if first is not None and len(items) > 1:
            message = (
                f"This is a list of {len(items):,} outputs, not one answer. Name one by its index "
                "with --field, or give a schema that asks for such a list."
            )
            raise NoAnswerError(ProblemKind.MULTIPLE_VALUES, message)
        return first

    def _judge_record(self, record: dict[Any, Any], reason: str | None) -> Result[Any] | None:
        """A program's own record: the text with a finish reason, or JSON as text and no more."""
        key = next((key for key in _TEXT_KEYS if isinstance(record.get(key), str)), None)
        if key is None or self._schema_wants_string((key,)):
            return None
        is_bare = record.keys() <= {key, "id", "index", "model", "usage", "details", "metadata"}
        if _has_reason(record) or (is_bare and LOOKS_LIKE_JSON.match(record[key])):
            return self._judge_text(record[key], reason)
        return None

    def _judge_envelope(self, record: dict[Any, Any], reason: str | None) -> Result[Any] | None:
        """Answers have these keys too, so only a response or a finish reason inside is a sign."""
        for key in _ENVELOPE_KEYS:
            inner = record.get(key)
            if inner is None or self._schema_names_all([key]):
                continue
            if isinstance(inner, str):
                inner = decode_stored(inner)
            elif isinstance(inner, list) and len(inner) == 1 and isinstance(inner[0], list):
                inner = inner[0]  # LangChain has a list of generations for each prompt
            first = inner[0] if isinstance(inner, list) and inner else inner
            if isinstance(first, dict) and (_has_reason(first) or is_response(first)):
                return self.judge_wrapped(inner, reason)
        return None

    def _schema_names_all(self, keys: Iterable[Any]) -> bool:
        """An object whose keys are all the schema's own is an answer, whatever they are called."""
        schema = self._guard._config.schema
        return schema is not None and any(
            branch.properties.issuperset(keys) for branch in schema.layout.branches
        )

    def _schema_wants_string(self, path: tuple[str | int, ...]) -> bool:
        """A model may be asked for a chat message, say. Then what looks like a wrapper is none."""
        schema = self._guard._config.schema
        return schema is not None and schema.layout.at(path).types - {"null"} == {"string"}


def _has_reason(record: dict[Any, Any]) -> bool:
    """Whether the record has a field for the finish reason, or one in its metadata."""
    keys = usual_keys(tuple(record))
    return bool(keys.reasons or usual_reason(record, keys))


def _decode_if_json(text: str) -> Any:
    if not text.rstrip().endswith(("}", "]", '"')):
        return None  # most cut answers end here, and are spared two decoders' errors
    try:
        return decode_json(text)
    except (ValueError, RecursionError):
        return None


def _is_sse(text: str) -> bool:
    lines = text.split("\n", _STREAM_LINES_SEEN)
    events = (decode_stored(line[5:]) for line in lines if line.startswith("data:"))
    return any(isinstance(event, dict) and provider_of(event) for event in events)


def _is_ndjson(text: str) -> bool:
    first = decode_stored(text.partition("\n")[0])
    return isinstance(first, dict) and Ollama.recognises(first) and "model" in first
