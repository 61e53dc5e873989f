"""Finds the model's output inside whatever a program stored around it, and has it judged.

There is one rule. A model's output is text, or a provider's message that we know, and a list of
outputs is several samples. Any other container is no answer, unless the schema names its keys or
the caller says that it is a parsed answer. Rows, their fields, saved files and the input of
`repair` all come through here.
"""

import re
from typing import Any, NamedTuple

from ..guard import Guard
from ..providers.base import as_text
from ..providers.ollama import Ollama
from ..providers.registry import provider_of
from ..providers.wire import WireFormat
from ..result import ProblemKind, Result
from ..schema.shape import Shape
from .read.failures import (
    RESULT_KEYS,
    NoAnswerError,
    WrongFieldError,
    failed_request,
    response_in_result,
)
from .read.fields import PRINTED_BY_PYTHON, decode_if_text, decode_stored, usual_reasons
from .read.messages import (
    LOOKS_LIKE_JSON,
    RESPONSE_KEYS,
    completion_key,
    each_choice,
    in_chat_form,
    is_response,
    is_unanswered,
    promptfoo_output,
    rebuild_response,
)

# Where gateways and libraries put a whole response, or a list of completions.
_ENVELOPE_KEYS = ("data", "body", "result", "outputs", "generations")
_WRAPPER_KEYS = RESPONSE_KEYS | RESULT_KEYS | {*_ENVELOPE_KEYS, "text", "content", "response"}
_LOGGED_EXCEPTION = re.compile(
    r"Error code: \d{3}"  # openai and anthropic
    r"|An error occurred \(\w+\)"  # boto3
    r"|[45]\d\d [A-Z_]{6,}\."  # google-genai, as in `429 RESOURCE_EXHAUSTED.`
    r"|(?:ERROR|Error|Exception):|[\w.]+(?:Error|Exception)[:(]"  # a label, or a class's name
    r"|Traceback \(most recent call last\)"
)
_PRINTED_OBJECT = re.compile(
    r"\[?\w*(?:Completion|Response|Message|Choice|Block)\(\s*\w+="  # an SDK's, or a list of them
    r"""|content=['"].* additional_kwargs=\{"""  # LangChain's message
    r"|b'[\[{]"  # the bytes of a body
)
_JSON_WITHIN = re.compile(r"""\{\s*["']|\[\s*["{]""")
_SSE_STARTS = ("data:", "event:", ":", "id:", "retry:")
_STREAM_LINES_SEEN = 32


class StoredAnswer(NamedTuple):
    """One output, in a form that a guard takes."""

    source: Any
    reason: str | None = None
    wire: WireFormat | None = None

    def judged_by(self, guard: Guard[Any], outer_reason: str | None = None) -> Result[Any]:
        """The verdict. `outer_reason` is a finish reason that was stored further out."""
        if self.wire is not None:
            return guard.stream([self.source], wire=self.wire).result()
        config = guard._config
        if not (config.takes_text or config.text_calls) and isinstance(self.source, (str, bytes)):
            raise NoAnswerError(
                ProblemKind.NO_JSON,
                "This is plain text. With --tools, give the provider's response, or --text-calls "
                "to read the calls in the text",
            )
        return guard.parse(self.source, finish_reason=self.reason or outer_reason)


class AnswerFinder:
    """Opens what was stored, for one guard. Its methods raise `NoAnswerError` if there is none."""

    def __init__(
        self, guard: Guard[Any], *, parsed: bool = False, one_choice: bool = False
    ) -> None:
        schema = guard._config.schema
        self._shape = None if schema is None else schema.layout
        self._parsed = parsed
        self._one_choice = one_choice or "choice" in guard._arguments[1]

    def in_field(self, held: Any) -> list[StoredAnswer]:
        """The outputs that a field holds."""
        if held is None or isinstance(held, str):
            return self.in_text(held or "")
        if isinstance(held, BaseException):  # as `asyncio.gather` returns for a failed request
            raise failed_request(f"{type(held).__name__}: {held}")
        if isinstance(held, bytes):
            return [StoredAnswer(held)]  # it is not UTF-8, and the guard says where
        if (answers := self.in_wrapper(held)) is not None:
            return answers
        if hasattr(held, "model_dump"):
            held = held.model_dump(mode="json")
        if not isinstance(held, (dict, list, int, float)):
            raise WrongFieldError(f"The row holds a {type(held).__name__}, which is no output")
        if self._parsed or isinstance(held, (int, float)) or _is_named_by(self._shape, held):
            return [StoredAnswer(as_text(held))]
        if texts := texts_in(held):
            return [answer for text in texts for answer in self.in_text(text)]
        if isinstance(held, dict) and held.keys() == {"error"}:
            raise failed_request(held)
        kind = "an object" if isinstance(held, dict) else "a list"
        raise WrongFieldError(
            f"The row holds {kind} that is neither text nor a provider's message. Name the text "
            "in it with --field, or pass --parsed if it is the answer itself"
        )

    def in_row(self, row: Any) -> list[StoredAnswer]:
        """The outputs in a row of which no field was named."""
        # No model wrote a whole row, so it takes less than `is_response` asks to be sure.
        if isinstance(row, dict) and provider_of(row) is not None:
            return self._in_response(row)
        if isinstance(row, dict) and not self._parsed:
            # A row may have the right answer beside the model's, so the schema must name all keys.
            if (answers := self.in_wrapper(row)) is not None:
                return answers
            if not (row and _names_all(self._shape, row)):
                raise WrongFieldError("The row's shape is unknown. Name the answer with --field")
        return self.in_field(row)

    def in_text(self, text: str) -> list[StoredAnswer]:
        """The text itself, unless it is a provider's message, a stream or an error, as text."""
        start = text.lstrip()
        if start[:1] in "{[":
            if (answers := self._in_encoded(start)) is not None:
                return answers
        elif start[0] == '"':
            inner = decode_stored(start)
            if isinstance(inner, str) and LOOKS_LIKE_JSON.match(inner) and not self._wants_text(()):
                return self.in_text(inner)  # it was encoded twice
        elif _LOGGED_EXCEPTION.match(start):
            raise failed_request(start)
        elif _PRINTED_OBJECT.match(start):
            message = "This is a printed Python object, not the model's text. Store it as JSON"
            raise NoAnswerError(ProblemKind.NO_JSON, message)
        elif start.startswith(_SSE_STARTS) and _is_sse(start):
            return [StoredAnswer(text.encode(errors="surrogatepass"), wire="sse")]
        return [StoredAnswer(text)]

    def in_cell(self, text: str) -> list[StoredAnswer]:
        """The outputs in a cell of a sheet, which can hold a list of texts only as text."""
        is_list = text.startswith("[")
        return (is_list and self._in_listed_texts(decode_stored(text))) or self.in_text(text)

    def _in_encoded(self, text: str) -> list[StoredAnswer] | None:
        """The outputs in a wrapper that was stored as JSON, or as Python prints it."""
        is_printed = text.startswith(PRINTED_BY_PYTHON)
        # Most answers have none of a wrapper's keys in quotes, and so need not be decoded.
        quoted = text.replace("'", '"').split('"')
        if _WRAPPER_KEYS.isdisjoint(quoted) and not (is_printed and text[0] == "["):
            return None
        value = decode_stored(text)
        if value is None:
            is_stream = _is_ndjson(text)
            wire = text.encode(errors="surrogatepass")
            return [StoredAnswer(wire, wire="ndjson")] if is_stream else None
        if is_printed and isinstance(value, dict):
            # A program's `except` block wrote this, and pandas printed it.
            if value.keys() == {"error"} and not _names_all(self._shape, value):
                raise failed_request(value)
        elif is_printed and (answers := self._in_listed_texts(value)):
            return answers
        return self.in_wrapper(value)

    def _in_listed_texts(self, value: Any) -> list[StoredAnswer] | None:
        """A model writes lists of words too, so these are outputs only if they hold JSON."""
        if not holds_json_text(value) or self._parsed or self._wants_text((0,)):
            return None
        return [answer for text in texts_in(value) for answer in self.in_text(text)]

    def in_wrapper(self, value: Any) -> list[StoredAnswer] | None:
        """The outputs in a provider's message that we know, or None if `value` is none."""
        if isinstance(value, list):
            if is_unanswered(value) and not (self._parsed or self.schema_has(0)):
                raise WrongFieldError("This is a conversation with no reply at its end")
            return self._in_part(value) or self._in_each(value)
        if isinstance(value, dict) and _WRAPPER_KEYS.isdisjoint(value):
            return None  # most answers end here
        value = in_chat_form(value)
        if is_response(value):
            return self._in_response(value)
        if isinstance(value, dict) and _names_all(self._shape, value):
            return None
        if (response := response_in_result(value)) is not None:
            open_it = self._in_response if provider_of(response) else self.in_wrapper
            return open_it(response)
        if not isinstance(value, dict):
            return None
        answers = self._in_part(value) or self._in_record(value) or self._in_envelope(value)
        return answers and _with_reason(answers, value)

    def _in_response(self, response: Any) -> list[StoredAnswer]:
        response = in_chat_form(response)
        return list(map(StoredAnswer, [response] if self._one_choice else each_choice(response)))

    def _in_part(self, part: Any) -> list[StoredAnswer] | None:
        """The outputs in a part of a response, such as a message or a list of choices."""
        rebuilt = rebuild_response(part)
        if rebuilt is None or self._wants_text(rebuilt.known_by):
            return None
        answers = self._in_response(rebuilt.response)
        is_conversation = isinstance(part, list) and len(answers) == 1
        return _with_reason(answers, part[-1]) if is_conversation else answers

    def _in_each(self, items: list[Any]) -> list[StoredAnswer] | None:
        """A list of responses or completions, perhaps in a list for each prompt."""
        if _is_named_by(self._shape, items) or self._wants_text((0, "text")):
            return None
        answers = []
        for item in items:
            if isinstance(item, str) or (found := self.in_wrapper(item)) is None:
                return None
            answers += found
        return answers or None

    def _in_record(self, record: dict[Any, Any]) -> list[StoredAnswer] | None:
        """The output in a record that has the text itself, with no message around it."""
        if "tokenUsage" in record and record.keys() & {"output", "error"}:
            return self.in_promptfoo_response(record)
        key = completion_key(record)
        return None if key is None or self._wants_text((key,)) else self.in_text(record[key])

    def in_promptfoo_response(self, response: dict[Any, Any]) -> list[StoredAnswer]:
        """promptfoo parses the output itself when it has asked for a schema."""
        output = promptfoo_output(response)
        if isinstance(output, str):
            return _with_reason(self.in_text(output), response)
        return _with_reason(self.in_wrapper(output) or [StoredAnswer(as_text(output))], response)

    def _in_envelope(self, record: dict[Any, Any]) -> list[StoredAnswer] | None:
        """Answers have these keys too, so only a response or a completion inside is a sign."""
        for key in _ENVELOPE_KEYS:
            if key not in record or _names_all(self._shape, [key]):
                continue
            first = inner = decode_if_text(record[key])
            while isinstance(first, list) and first:
                first = first[0]
            if isinstance(first, dict) and (is_response(first) or completion_key(first)):
                return self.in_wrapper(inner)
        return None

    def schema_has(self, step: str | int) -> bool:
        """Whether the schema has a place for this key or index at its root."""
        if isinstance(step, str):
            return _names_all(self._shape, [step]) or self._wants_text((step,))
        return self._shape is not None and "array" in self._shape.named_types

    def _wants_text(self, path: tuple[str | int, ...]) -> bool:
        """A model may be asked for a chat message, say. Then what looks like a wrapper is none."""
        return self._shape is not None and self._shape.at(path).types - {"null"} == {"string"}


def texts_in(value: Any) -> list[str]:
    """The texts of a list that holds nothing else, perhaps in a list for each prompt."""
    if not isinstance(value, list):
        return []
    if all(isinstance(item, list) for item in value):
        value = [text for item in value for text in item]
    texts = ["" if item is None else item for item in value]  # a sample may have failed
    return texts if all(isinstance(text, str) for text in texts) else []


def holds_json_text(value: Any) -> bool:
    """Whether this is a text that has JSON in it, or a list with such a text."""
    texts = [value] if isinstance(value, str) else texts_in(value)
    return any(_JSON_WITHIN.search(text) for text in texts)


def _with_reason(answers: list[StoredAnswer], record: dict[Any, Any]) -> list[StoredAnswer]:
    reason = next(iter(usual_reasons(record)), None)
    return [answer._replace(reason=answer.reason or reason) for answer in answers]


def _names_all(shape: Shape | None, keys: Any) -> bool:
    """An object whose keys are all the schema's own is an answer, whatever they are called."""
    return shape is not None and any(
        branch.properties.union(branch.required).issuperset(keys) for branch in shape.branches
    )


def _is_named_by(shape: Shape | None, value: Any) -> bool:
    """Whether the schema names the keys of this object, or of each object in this list."""
    if shape is None:
        return False
    if isinstance(value, list):
        item = shape.child(0)
        has_names = any(branch.properties or branch.required for branch in item.branches)
        return has_names and all(isinstance(v, dict) and _is_named_by(item, v) for v in value)
    if _names_all(shape, value):
        return any(branch.properties for branch in shape.branches) or bool(value)
    # It has keys of its own too, so one of them could hold the real output.
    return any(
        branch.required
        and value.keys() >= set(branch.required)
        and not any(map(holds_json_text, map(value.get, value.keys() - branch.properties)))
        for branch in shape.branches
    )


def _is_sse(text: str) -> bool:
    lines = text.split("\n", _STREAM_LINES_SEEN)
    events = (decode_stored(line[5:]) for line in lines if line.startswith("data:"))
    return any(isinstance(event, dict) and provider_of(event) for event in events)


def _is_ndjson(text: str) -> bool:
    first = decode_stored(text.partition("\n")[0])
    return isinstance(first, dict) and Ollama.recognises(first) and "model" in first
