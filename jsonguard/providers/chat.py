"""OpenAI Chat Completions, and the many servers that imitate it."""

from collections.abc import Container, Iterator, Sequence
from functools import partial
from typing import Any

from .base import (
    Provider,
    Shortcut,
    as_dict,
    as_text,
    content_parts,
    get,
    index_at,
    list_at,
    provider_error,
    reasoning_at,
    text_at,
)
from .blocks import OpenBlock, fields_of
from .deltas import Call, Delta, Finish, Reasoning, Refusal
from .endings import end_of, truer_reason
from .fragments import CallRouter, FreeText
from .history import BlockKind, Message, Part, Reply, SentCall, Writer, text_block

_REASONING = ("reasoning_content", "reasoning")
# Gemini's signatures, on a message or on a call: directly, through its older API, or in LiteLLM.
_SIGNATURES = ("extra_content", "thought_signature", "provider_specific_fields")
_LEGACY = "function_call"
_ARGUMENTS = ("arguments", "parameters", "args")
_CUSTOM = "custom"
_PLACE = "place_in_message"
_MEDIA = ("audio", "images")
# The fields that the chunk of an ordinary token lacks, at each of its three levels.
_RARE_FIELDS = (
    *(*_REASONING, *_SIGNATURES, *_MEDIA),
    *("reasoning_details", "thinking_blocks", "refusal", _LEGACY),
)
_ENDS_CHOICE = ("finish_reason", "error")
_ENDS_RESPONSE = ("usage", "x_groq", "error")


class ChatWriter(Writer):
    """One assistant message holds the whole turn, and each reply is a message of its own."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        (message,) = super().turn([part for part in parts if _LEGACY not in part.fields])
        text = message["content"]
        for kind, fields, _, call in parts:
            if call is not None and _LEGACY in fields:
                message[_LEGACY] = self.tool_call(call, {})["function"]
            elif kind == "other":
                _add_to(message, dict(fields))
        if "tool_calls" in message or _LEGACY in message:
            message["content"] = message["content"] or None
        elif message.get("reasoning_content") == "":
            del message["reasoning_content"]  # DeepSeek wants it only beside calls
        return [] if not text and message == {"role": "assistant", "content": ""} else [message]

    def tool_call(self, call: SentCall, fields: dict[str, Any]) -> dict[str, Any]:
        if _CUSTOM in fields:
            return _custom_call(call.required_id, call.name, text_at(call.arguments, "input"))
        return super().tool_call(call, fields)

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        return [
            {"role": "function", "name": reply.call.name, "content": reply.text}
            if _LEGACY in reply.call_fields
            else message
            for reply, message in zip(replies, super().replies(replies), strict=True)
        ]


def _add_to(message: Message, fields: dict[str, Any]) -> None:
    """Put a block back in the field that it came from, which `_PLACE` names if it is a list."""
    place = fields.pop(_PLACE, None)
    if place == "tool_calls":
        call = _custom_call(fields.get("id"), fields.get("name"), fields.get("input", ""))
        message.setdefault(place, []).append(call)
    elif place == "content":  # Mistral keeps reasoning there
        thinking = {"type": "thinking", "thinking": [text_block(fields.pop("thinking", ""))]}
        text = message["content"]
        message[place] = [thinking | fields, *([text_block(text)] if text else [])]
    elif place is not None:
        message.setdefault(place, []).append(fields)
    else:
        message |= fields


def _custom_call(call_id: str | None, name: str | None, text: str) -> dict[str, Any]:
    return {"id": call_id, "type": _CUSTOM, _CUSTOM: {"name": name, "input": text}}


class Chat(Provider):
    """Reads `choices`, each with a `delta` in a stream and with a `message` when stored."""

    WRITER = ChatWriter()
    INPUT_TOKENS = ("prompt_tokens",)
    OUTPUT_TOKENS = ("completion_tokens",)

    def __init__(self, choice: int, max_chars: int, tools: Container[str]) -> None:
        super().__init__(choice, max_chars, tools)
        self._calls = CallRouter(self.blocks, tools)
        self._custom_calls: list[OpenBlock] = []
        self._reason = ""
        self._is_streamed = False
        self._has_deltas = False  # with text or calls in them
        self._signed_thoughts = 0

    @staticmethod
    def recognises(chunk: Any) -> bool:
        chunk = get(chunk, "chunk", "data") or chunk
        is_labelled = text_at(chunk, "object").startswith("chat.completion")
        return is_labelled or isinstance(get(chunk, "choices"), list)

    def only_text(self, chunk: Any) -> object:
        try:
            (choice,) = chunk.choices
            delta = choice.delta
            if choice.finish_reason or delta.tool_calls or delta.refusal or delta.function_call:
                return None
            extras = delta.__pydantic_extra__  # where the SDK puts other servers' reasoning
            if choice.index != self.choice or (extras and any(extras.values())):
                return None
            return delta.content if self._has_deltas else None
        except (AttributeError, TypeError, ValueError):
            return None  # not the openai SDK's usual chunk

    def shortcut_after(self, event: dict[str, Any]) -> Shortcut | None:
        choices = list_at(event, "choices")
        if len(choices) != 1 or _may_have(event, _ENDS_RESPONSE):
            return None
        if get(choices[0], "message") and not self._has_deltas:
            return None  # it is the message that was read
        delta = get(choices[0], "delta")
        is_ours = (get(choices[0], "index") or 0) == self.choice
        if not is_ours or _may_have(choices[0], _ENDS_CHOICE) or not isinstance(delta, dict):
            return None
        name = _only_field(delta, "role", "channel")
        if name == "content" and isinstance(delta[name], str):
            return Shortcut(name, None, is_text=True)
        if name in _REASONING and isinstance(delta[name], str):
            return Shortcut(name, partial(self.kept_reasoning, name))
        calls = list_at(delta, "tool_calls") if name == "tool_calls" else ()
        if len(calls) != 1 or _only_field(calls[0], "index", "type") != "function":
            return None
        function = calls[0]["function"]
        if _only_field(function) != "arguments" or not isinstance(function["arguments"], str):
            return None
        index = index_at(calls[0], "index")
        return Shortcut("arguments", partial(self._calls.route, index, "", ""))

    def read(self, chunk: Any) -> Iterator[Delta]:
        chunk = as_dict(chunk)
        choices = get(chunk, "choices")
        if choices is None:
            # Mistral and the SDK's stream manager wrap it. The manager's other events repeat it.
            chunk = as_dict(get(chunk, "chunk", "data") or chunk)
            choices = get(chunk, "choices")
        if not self.model:
            self.model = text_at(chunk, "model")
        for choice in map(as_dict, choices) if isinstance(choices, list) else ():
            if (get(choice, "index") or 0) == self.choice:
                yield from self._message(self._message_in(choice))
                if _may_have(choice, _ENDS_CHOICE):
                    yield from self._end_of_choice(choice)
        if _may_have(chunk, _ENDS_RESPONSE):
            yield from self._end_of_response(chunk, has_choices=bool(choices))

    def finish(self) -> Iterator[Delta]:
        # Nothing in free text shows its end, so only the end of the response does.
        if self._reason or not self._is_streamed:
            for block in self._custom_calls:
                block.is_whole = not end_of(self._reason).is_cut
                if block.kind == "call":
                    yield Call(block, arguments=FreeText.CLOSING)

    def has_unfinished_call(self) -> bool:
        return not all(block.is_whole for block in self._custom_calls)

    def _end_of_choice(self, choice: Any) -> Iterator[Delta]:
        if reason := text_at(choice, "finish_reason"):
            reason = truer_reason(reason, text_at(choice, "native_finish_reason"))
            self._reason = reason
            yield Finish(reason)
        if (error := get(choice, "error")) and isinstance(error, (str, dict)):
            yield provider_error(error)

    def _end_of_response(self, chunk: Any, *, has_choices: bool) -> Iterator[Delta]:
        groq = get(chunk, "x_groq")
        usage = get(chunk, "usage") or get(groq, "usage")
        self.note(text_at(chunk, "model"), usage)
        if usage and self._reason and not has_choices:
            # Baseten sends text after its `stop`. The closing usage shows that none was lost.
            yield Finish(self._reason)
        yield from (provider_error(body) for body in (groq, chunk) if get(body, "error"))

    def _message_in(self, choice: Any) -> Any:
        """Perplexity sends a `delta` and a `message`. The message counts if no delta has text."""
        delta = get(choice, "delta")
        self._is_streamed = self._is_streamed or delta is not None
        if self._has_deltas or get(delta, "content") or get(delta, "tool_calls"):
            self._has_deltas = True
            return as_dict(delta or {})
        return as_dict(get(choice, "message") or delta or {"content": get(choice, "text")})

    def _message(self, message: Any) -> Iterator[Delta]:
        if _may_have(message, _RARE_FIELDS):
            yield from self._reasoning(message)
            yield from self._rare_fields(message)
        if get(message, "reasoning_content") == "":
            self.blocks.keep("reasoning_content", "")
        content = get(message, "content")
        if type(content) is str:
            yield content
        elif isinstance(content, dict):
            yield as_text(content)  # Cloudflare sends a JSON answer already parsed
        elif content:
            yield from self._content_parts(content)
        if calls := get(message, "tool_calls"):
            for call in calls if isinstance(calls, (list, tuple)) else [calls]:
                yield from self._call(as_dict(call))

    def _content_parts(self, content: Any) -> Iterator[Delta]:
        for delta in content_parts(content):
            if isinstance(delta, Reasoning):
                self.blocks.extend(self._block_in("content", None), "thinking", delta.text)
            yield delta
        for part in content if isinstance(content, list) else ():
            if get(part, "type") == "thinking" and (signature := text_at(part, "signature")):
                self.blocks.extend(self._block_in("content", None), "signature", signature)

    def _reasoning(self, message: Any) -> Iterator[Delta]:
        """Servers give the same reasoning under several names, and want it back under those."""
        text = ""
        for name in _REASONING:
            if piece := text_at(message, name):
                text = piece
                self.blocks.keep(name, piece)
        if text:
            yield Reasoning(text)
        for detail in list_at(message, "reasoning_details"):
            self._keep_detail(detail)
            if not text:
                yield from reasoning_at(detail, "text", "summary")
        for thought in list_at(message, "thinking_blocks"):
            self._keep_thought(thought)
            if not text:
                yield from reasoning_at(thought, "thinking")

    def _rare_fields(self, message: Any) -> Iterator[Delta]:
        self._keep_signatures(message, None)
        if any(get(message, name) for name in _MEDIA):
            yield self.other_output()
        if refusal := text_at(message, "refusal"):
            self.blocks.keep("refusal", refusal)
            yield Refusal(refusal)
        # A gateway may give the first of its `tool_calls` in the older field as well.
        function = None if get(message, "tool_calls") else get(message, _LEGACY)
        # Snowflake fills every field that it does not use with empty strings.
        if get(function, "name") or get(function, "arguments"):
            block = self.blocks.at(_LEGACY) or self.blocks.open(_LEGACY, "call", {_LEGACY: True})
            yield Call(block, None, text_at(function, "name"), get(function, "arguments"))

    def _call(self, call: Any) -> Iterator[Delta]:
        call_id, function = text_at(call, "id"), get(call, "function")
        if function is None and get(call, "name"):
            function = call  # some servers leave out the wrapper
        name, arguments = text_at(function, "name"), get(function, *_ARGUMENTS)
        # Snowflake sends an empty `custom` beside each function.
        if not (name or arguments) and any(fields_of(get(call, _CUSTOM)).values()):
            yield from self._custom_call(call)
        elif function is not None and (name or arguments or call_id):
            if self._is_streamed:
                part = self._calls.route(index_at(call, "index"), call_id, name, arguments)
            else:
                part = self._calls.whole(call_id, name, arguments)
            if isinstance(part.key, OpenBlock) and _may_have(call, _SIGNATURES):
                self._keep_signatures(call, part.key)
            yield part

    def _custom_call(self, call: Any) -> Iterator[Delta]:
        """One of the caller's calls if that tool is offered, and else only watched and kept."""
        call_id, custom = text_at(call, "id"), get(call, _CUSTOM)
        name, text = text_at(custom, "name"), text_at(custom, "input")
        place = (_CUSTOM, index_at(call, "index"))
        block = self.blocks.at(place)
        if block is None or call_id not in ("", block.fields.get("id")):
            is_offered = name in self.tools
            fields = {"id": call_id, "name": name, _CUSTOM if is_offered else _PLACE: "tool_calls"}
            kind: BlockKind = "call" if is_offered else "other"
            block = self.blocks.open(place, kind, fields, is_whole=False)
            self._custom_calls.append(block)
            if is_offered:
                yield Call(block, call_id, name, FreeText.OPENING, is_free_text=True)
        if block.kind == "call":
            yield Call(block, arguments=FreeText.escaped(text))
        else:
            self.blocks.extend(block, "input", text)
            yield self.other_output(text)

    def _block_in(self, place: str, index: object) -> OpenBlock:
        """The block with this index in one of the message's lists."""
        block = self.blocks.ensure((place, index), "other")
        block.fields[_PLACE] = place
        return block

    def _keep_signatures(self, source: Any, block: OpenBlock | None) -> None:
        for name in _SIGNATURES:
            value = get(source, name)
            if name == _SIGNATURES[-1]:  # LiteLLM has much else there
                value = {key: one for key, one in fields_of(value).items() if "signature" in key}
            if value and isinstance(value, (str, dict)):
                self.blocks.update(block or self.blocks.ensure(name, "other"), {name: value})

    def _keep_detail(self, detail: Any) -> None:
        """OpenRouter streams the text of a detail in pieces, and sends encrypted ones whole."""
        kind = text_at(detail, "type")
        index = object() if get(detail, "data") else (kind, index_at(detail, "index"))
        block = self._block_in("reasoning_details", index)
        fields = fields_of(detail, "text", "summary")
        self.blocks.update(block, {k: v for k, v in fields.items() if v != ""} | {"type": kind})
        for name in ("text", "summary"):
            self.blocks.extend(block, name, get(detail, name))

    def _keep_thought(self, thought: Any) -> None:
        """LiteLLM streams one of Claude's blocks in pieces, and its signature ends it."""
        kind, text = text_at(thought, "type"), text_at(thought, "thinking")
        block = self._block_in("thinking_blocks", self._signed_thoughts)
        is_done = bool(get(thought, "signature") or get(thought, "data"))
        so_far = block.growing.get("thinking")
        # The piece with the signature may repeat the whole text.
        if kind == "thinking" and not (is_done and so_far and so_far.getvalue() == text):
            self.blocks.extend(block, "thinking", text)
        self.blocks.update(block, fields_of(thought, "thinking"))
        block.is_whole = is_done
        self._signed_thoughts += is_done


def _may_have(source: Any, names: tuple[str, ...]) -> bool:
    return not isinstance(source, dict) or any(map(source.get, names))


def _only_field(source: Any, *ignored: str) -> str:
    """The name of the one field of a dict that holds anything, or else ""."""
    fields = source.items() if isinstance(source, dict) else ()
    names: list[str] = [name for name, value in fields if value and name not in ignored]
    return names[0] if len(names) == 1 else ""
