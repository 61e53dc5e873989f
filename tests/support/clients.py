"""What each API's real SDK makes of a reply, and the replies to give it."""

import json
from dataclasses import dataclass, field

import anthropic
import httpx
import httpx2
import ollama
import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

from jsonguard import testing
from jsonguard.integrations import guard_client
from jsonguard.integrations.httpx import GuardTransport

from .server import Reply

REWRITTEN = ["chat", "responses", "anthropic", "ollama"]
QUESTION = [{"role": "user", "content": "Go ahead."}]
PAYMENT = {
    "type": "object",
    "properties": {"amount": {"type": "integer"}, "note": {"type": "string"}},
    "required": ["amount"],
}
PAY = {"pay": PAYMENT}


@dataclass
class Seen:
    """A reply as a program gets it. Arguments are parsed as strictly as a program would."""

    text: str
    calls: list
    reason: str
    reasoning: str = ""
    ids: list = field(default_factory=list)
    output_tokens: int | None = None
    refusal: str | None = None


def frames_of(api, events):
    if api == "ollama":
        return [json.dumps(event).encode() + b"\n" for event in events]
    names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
    frames = [f"{n}data: {json.dumps(e)}\n\n".encode() for n, e in zip(names, events, strict=True)]
    is_over = api == "chat" and any(
        c.get("finish_reason") for e in events for c in e.get("choices", [])
    )
    return [*frames, b"data: [DONE]\n\n"] if is_over else frames


def content_type_of(api, stream):
    if not stream:
        return "application/json"
    return "application/x-ndjson" if api == "ollama" else "text/event-stream"


def reply_of(api, stream, text="", ending="stop", *, size=4, **more):
    if stream:
        pieces = frames_of(api, testing.chunks(text, ending, api=api, size=size, **more))
    else:
        pieces = [json.dumps(testing.response(text, ending, api=api, **more)).encode()]
    return Reply(pieces, content_type_of(api, stream))


def request_for(api, tools=None, schema=None):
    """The keyword arguments that offer these tools, and that ask for JSON of this schema."""
    functions = [{"name": name, "parameters": one} for name, one in (tools or {}).items()]
    request = {"input" if api == "responses" else "messages": QUESTION, "model": "m"}
    definitions = [{"type": "function", "function": function} for function in functions]
    named = {"name": "answer", "schema": schema}
    if api == "chat":
        asks = {"response_format": {"type": "json_schema", "json_schema": named}}
    elif api == "responses":
        definitions = [{"type": "function", **function} for function in functions]
        asks = {"text": {"format": {"type": "json_schema", **named}}}
    elif api == "anthropic":
        definitions = [{"name": f["name"], "input_schema": f["parameters"]} for f in functions]
        asks = {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
        request["max_tokens"] = 50
    else:
        asks = {"format": schema or "json"}
    return request | ({"tools": definitions} if tools else {}) | ({} if schema is None else asks)


class Client:
    """An API's SDK. `replies` are played in place of a server, and `options` guard it."""

    def __init__(self, api, url="http://127.0.0.1:9", replies=None, options=None):
        self.api, self.replies, self.requests = api, replies, []
        library = httpx if api == "ollama" else httpx2
        transport = None if replies is None else library.MockTransport(self._answer(library))
        if api == "ollama":
            transport = transport if options is None else GuardTransport(transport, **options)
            self.sdk = ollama.Client(url, transport=transport)
            return
        http = library.Client(transport=transport)
        http = http if options is None else guard_client(http, **options)
        kind = anthropic.Anthropic if api == "anthropic" else openai.OpenAI
        retries = 2 if replies is None else 0
        self.sdk = kind(base_url=url, api_key="secret", http_client=http, max_retries=retries)

    def _answer(self, library):
        def answer(request):
            self.requests.append(json.loads(request.content))
            reply = self.replies.pop(0)
            headers = {"content-type": reply.content_type}
            return library.Response(reply.status, headers=headers, content=iter(reply.pieces))

        return answer

    def ask(self, stream, tools=None, schema=None, **more):
        return getattr(self, f"_{self.api}")(stream, request_for(self.api, tools, schema) | more)

    def _chat(self, stream, request):
        completions = self.sdk.chat.completions
        if stream:
            state = ChatCompletionStreamState()
            for chunk in completions.create(stream=True, **request):
                state.handle_chunk(chunk)
            answer = state.current_completion_snapshot
        else:
            answer = completions.create(**request)
        choice = answer.choices[0]
        calls = choice.message.tool_calls or []
        assert choice.message.role == "assistant"
        return Seen(
            choice.message.content or "",
            [(call.function.name, json.loads(call.function.arguments)) for call in calls],
            choice.finish_reason,
            getattr(choice.message, "reasoning_content", ""),
            [call.id for call in calls],
            answer.usage and answer.usage.completion_tokens,
            choice.message.refusal,
        )

    def _responses(self, stream, request):
        if stream:
            with self.sdk.responses.stream(**request) as streamed:
                events = list(streamed)
            answer = events[-1].response
            _check_that_events_agree(events, answer)
        else:
            answer = self.sdk.responses.create(**request)
        calls = [item for item in answer.output if item.type == "function_call"]
        parts = [part for item in answer.output if item.type == "message" for part in item.content]
        return Seen(
            answer.output_text,
            [(call.name, json.loads(call.arguments)) for call in calls],
            answer.status,
            "".join(item.summary[0].text for item in answer.output if item.type == "reasoning"),
            [call.call_id for call in calls],
            answer.usage and answer.usage.output_tokens,
            next((part.refusal for part in parts if part.type == "refusal"), None),
        )

    def _anthropic(self, stream, request):
        if stream:
            with self.sdk.messages.stream(**request) as streamed:
                answer = streamed.get_final_message()
        else:
            answer = self.sdk.messages.create(**request)
        calls = [block for block in answer.content if block.type == "tool_use"]
        texts = [block.text for block in answer.content if block.type == "text"]
        assert all(texts), "the API refuses an empty text block in the next request"
        return Seen(
            "".join(texts),
            [(call.name, call.input) for call in calls],
            answer.stop_reason,
            "".join(block.thinking for block in answer.content if block.type == "thinking"),
            [call.id for call in calls],
            answer.usage.output_tokens,
        )

    def _ollama(self, stream, request):
        answer = self.sdk.chat(stream=stream, **request)
        lines = list(answer) if stream else [answer]
        calls = [call.function for line in lines for call in line.message.tool_calls or []]
        return Seen(
            "".join(line.message.content or "" for line in lines),
            [(call.name, dict(call.arguments)) for call in calls],
            lines[-1].done_reason,
            "".join(line.message.thinking or "" for line in lines),
            output_tokens=lines[-1].eval_count,
        )


def _check_that_events_agree(events, final):
    """Responses says everything three times, and each client reads another copy."""

    def joined(kind, name):
        return "".join(getattr(one, name) for one in events if one.type == f"response.{kind}")

    done = [event for event in events if event.type == "response.output_item.done"]
    calls = [item for item in final.output if item.type == "function_call"]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    done.sort(key=lambda event: event.output_index)
    assert [event.output_index for event in done] == list(range(len(final.output)))
    assert [event.item.id for event in done] == [item.id for item in final.output]
    parts = [part for event in done if event.item.type == "message" for part in event.item.content]
    texts = [part.text for part in parts if part.type == "output_text"]
    assert joined("output_text.delta", "delta") == "".join(texts) == final.output_text
    assert joined("output_text.done", "text") == final.output_text
    arguments = "".join(call.arguments for call in calls)
    assert joined("function_call_arguments.delta", "delta") == arguments
    assert joined("function_call_arguments.done", "arguments") == arguments
