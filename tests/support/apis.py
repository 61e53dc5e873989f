"""Each API as its server speaks it, and as its real SDK reads it.

`events` writes an answer as stream events, `stored` as a whole response. `calls` is a list of
(name, arguments as JSON text).
"""

import json
import struct
from zlib import crc32

import anthropic
import boto3
import botocore.config
import langchain_openai
import ollama
import openai
from google import genai
from workloads import tokens

from .server import Reply

MESSAGES = [{"role": "user", "content": "Answer in JSON."}]


class Api:
    wire = "sse"
    content_type = "text/event-stream"
    stop = "stop"
    tool_stop = None
    limit = "length"
    blocked = ("content_filter", "content_filter")  # its word, and our ending
    has_async = True
    manager = None

    def __repr__(self):
        return type(self).__name__

    def frame(self, event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n".encode()

    def reply(self, events, **how):
        return Reply(map(self.frame, events), self.content_type, **how)


class Chat(Api):
    tool_stop = "tool_calls"
    error = {"error": {"message": "overloaded", "type": "server_error"}}

    def chunk(self, delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return {
            "id": "c",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": "m",
            "choices": [choice],
        }

    def events(self, text, reason, calls=()):
        yield self.chunk({"role": "assistant", "reasoning_content": '{"thought": 1}'})
        yield from (self.chunk({"content": piece}) for piece in tokens(text))
        for n, (name, arguments) in enumerate(calls):
            start = {
                "index": n,
                "id": f"call{n}",
                "type": "function",
                "function": {"name": name, "arguments": ""},
            }
            yield self.chunk({"tool_calls": [start]})
            for piece in tokens(arguments):
                yield self.chunk({"tool_calls": [{"index": n, "function": {"arguments": piece}}]})
        if reason:
            yield self.chunk({}, reason)

    def stored(self, text, reason, calls=()):
        tool_calls = [
            {
                "id": f"call{n}",
                "type": "function",
                "function": {"name": name, "arguments": arguments},
            }
            for n, (name, arguments) in enumerate(calls)
        ]
        message = {"role": "assistant", "content": text, "tool_calls": tool_calls or None}
        choice = {"index": 0, "message": message, "finish_reason": reason}
        return {
            "id": "c",
            "object": "chat.completion",
            "created": 1,
            "model": "m",
            "choices": [choice],
        }

    def client(self, url, is_async=False):
        kind = openai.AsyncOpenAI if is_async else openai.OpenAI
        return kind(base_url=url, api_key="dummy", max_retries=0)

    def call(self, client, stream):
        return client.chat.completions.create(model="m", messages=MESSAGES, stream=stream)

    def manager(self, client, model=openai.omit):
        return client.chat.completions.stream(model="m", messages=MESSAGES, response_format=model)


class Responses(Chat):
    stop, tool_stop, limit = "completed", None, "max_output_tokens"
    error = {"type": "error", "code": "server_error", "message": "overloaded"}

    def events(self, text, reason, calls=()):
        final = self.stored(text, reason, calls)
        yield {
            "type": "response.created",
            "response": {**final, "status": "in_progress", "output": []},
        }
        for n, item in enumerate(final["output"]):
            at = {"output_index": n, "item_id": item["id"]}
            if item["type"] == "message":
                whole, topic, key = item["content"][0]["text"], "output_text", "text"
                at["content_index"] = 0
                yield {"type": "response.output_item.added", **at, "item": {**item, "content": []}}
                yield {
                    "type": "response.content_part.added",
                    **at,
                    "part": {**item["content"][0], "text": ""},
                }
            else:
                whole, topic, key = item["arguments"], "function_call_arguments", "arguments"
                yield {
                    "type": "response.output_item.added",
                    **at,
                    "item": {**item, "arguments": ""},
                }
            at |= {"sequence_number": 0, "logprobs": []}
            yield from (
                {"type": f"response.{topic}.delta", **at, "delta": p} for p in tokens(whole)
            )
            if reason:
                yield {"type": f"response.{topic}.done", **at, key: whole}
                yield {"type": "response.output_item.done", **at, "item": item}
        if reason:
            yield {"type": f"response.{final['status']}", "sequence_number": 0, "response": final}

    def stored(self, text, reason, calls=()):
        def message(name, words, **more):
            part = {"type": "output_text", "text": words, "annotations": []}
            return {"type": "message", "id": name, "role": "assistant", "content": [part], **more}

        output = [message("m", text)] if text else []
        output += [
            {
                "type": "function_call",
                "id": f"f{n}",
                "call_id": f"call{n}",
                "name": name,
                "arguments": arguments,
            }
            for n, (name, arguments) in enumerate(calls)
        ]
        status = "completed" if reason == "completed" else "incomplete"
        details = None if reason == "completed" else {"reason": reason}
        return {
            "id": "r",
            "object": "response",
            "status": status,
            "incomplete_details": details,
            "output": output,
        }

    def call(self, client, stream):
        return client.responses.create(model="m", input=MESSAGES, stream=stream)

    def manager(self, client, model=openai.omit):
        return client.responses.stream(model="m", input=MESSAGES, text_format=model)


class Anthropic(Api):
    stop, tool_stop, limit = "end_turn", "tool_use", "max_tokens"
    blocked = ("refusal", "refusal")
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "overloaded"}}

    def events(self, text, reason, calls=()):
        yield {"type": "message_start", "message": {**self.stored("", None), "content": []}}
        blocks = [
            (
                {"type": "thinking", "thinking": "", "signature": ""},
                "thinking_delta",
                "thinking",
                '{"thought": 1}',
            )
        ]
        blocks += [({"type": "text", "text": ""}, "text_delta", "text", text)] if text else []
        blocks += [
            (
                {"type": "tool_use", "id": f"call{n}", "name": name, "input": {}},
                "input_json_delta",
                "partial_json",
                arguments,
            )
            for n, (name, arguments) in enumerate(calls)
        ]
        for index, (block, kind, key, whole) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            for piece in tokens(whole):
                yield {
                    "type": "content_block_delta",
                    "index": index,
                    "delta": {"type": kind, key: piece},
                }
            if reason or index < len(blocks) - 1:
                yield {"type": "content_block_stop", "index": index}
        if reason:
            yield {
                "type": "message_delta",
                "delta": {"stop_reason": reason},
                "usage": {"output_tokens": 1},
            }
            yield {"type": "message_stop"}

    def stored(self, text, reason, calls=()):
        content = [
            {"type": "thinking", "thinking": '{"thought": 1}', "signature": ""},
            {"type": "text", "text": text},
        ]
        content += [
            {
                "type": "tool_use",
                "id": f"call{n}",
                "name": name,
                "input": json.loads(arguments or "{}"),
            }
            for n, (name, arguments) in enumerate(calls)
        ]
        usage = {"input_tokens": 1, "output_tokens": 1}
        return {
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": content,
            "stop_reason": reason,
            "usage": usage,
        }

    def client(self, url, is_async=False):
        kind = anthropic.AsyncAnthropic if is_async else anthropic.Anthropic
        return kind(base_url=url, api_key="dummy", max_retries=0)

    def call(self, client, stream):
        return client.messages.create(model="m", max_tokens=9, messages=MESSAGES, stream=stream)

    def manager(self, client, model=anthropic.omit):
        return client.messages.stream(
            model="m", max_tokens=9, messages=MESSAGES, output_format=model
        )


class Gemini(Api):
    stop, limit = "STOP", "MAX_TOKENS"
    blocked = ("SAFETY", "content_filter")
    error = {"error": {"code": 503, "message": "overloaded", "status": "UNAVAILABLE"}}

    def chunk(self, parts, reason=None):
        candidate = {"content": {"role": "model", "parts": parts}}
        return {"candidates": [{**candidate, "finishReason": reason} if reason else candidate]}

    def events(self, text, reason, calls=()):
        yield self.chunk([{"text": '{"thought": 1}', "thought": True}])
        yield from (self.chunk([{"text": piece}]) for piece in tokens(text))
        yield self.stored("", reason, calls)

    def stored(self, text, reason, calls=()):
        parts = [
            {"functionCall": {"name": name, "args": json.loads(a or "{}")}} for name, a in calls
        ]
        return self.chunk([{"text": text}, *parts], reason)

    def client(self, url, is_async=False):
        client = genai.Client(api_key="dummy", vertexai=False, http_options={"base_url": url})
        return client.aio if is_async else client

    def call(self, client, stream):
        generate = (
            client.models.generate_content_stream if stream else client.models.generate_content
        )
        return generate(model="m", contents="JSON")


class Bedrock(Api):
    wire = None
    content_type = "application/vnd.amazon.eventstream"
    stop, tool_stop, limit = "end_turn", "tool_use", "max_tokens"
    blocked = ("guardrail_intervened", "content_filter")
    has_async = False
    error = {"modelStreamErrorException": {"message": "overloaded"}}

    def frame(self, event):
        ((name, body),) = event.items()
        kind = "exception" if name.endswith("Exception") else "event"
        headers = b"".join(
            struct.pack("B", len(key))
            + key.encode()
            + struct.pack(">BH", 7, len(value))
            + value.encode()
            for key, value in {":message-type": kind, f":{kind}-type": name}.items()
        )
        payload = json.dumps(body).encode()
        prelude = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
        message = prelude + struct.pack(">I", crc32(prelude)) + headers + payload
        return message + struct.pack(">I", crc32(message))

    def events(self, text, reason, calls=()):
        def delta(index, body):
            return {"contentBlockDelta": {"contentBlockIndex": index, "delta": body}}

        yield {"messageStart": {"role": "assistant"}}
        yield delta(0, {"reasoningContent": {"text": '{"thought": 1}'}})
        yield from (delta(1, {"text": piece}) for piece in tokens(text))
        for n, (name, arguments) in enumerate(calls, 2):
            start = {"toolUse": {"toolUseId": f"call{n}", "name": name}}
            yield {"contentBlockStart": {"contentBlockIndex": n, "start": start}}
            yield from (delta(n, {"toolUse": {"input": piece}}) for piece in tokens(arguments))
        if reason:
            yield {"messageStop": {"stopReason": reason}}

    def stored(self, text, reason, calls=()):
        uses = [
            {"toolUse": {"toolUseId": name, "name": name, "input": json.loads(a or "{}")}}
            for name, a in calls
        ]
        return {
            "output": {"message": {"role": "assistant", "content": [{"text": text}, *uses]}},
            "stopReason": reason,
        }

    def client(self, url, is_async=False):
        return boto3.client(
            "bedrock-runtime",
            endpoint_url=url,
            region_name="us-east-1",
            aws_access_key_id="dummy",
            aws_secret_access_key="dummy",
            config=botocore.config.Config(retries={"max_attempts": 0}, defaults_mode="legacy"),
        )

    def call(self, client, stream):
        converse = client.converse_stream if stream else client.converse
        return converse(modelId="m", messages=[{"role": "user", "content": [{"text": "JSON"}]}])


class Ollama(Api):
    wire = "ndjson"
    content_type = "application/x-ndjson"
    blocked = None  # it has no filter
    error = {"error": "overloaded"}

    def frame(self, event):
        return json.dumps(event).encode() + b"\n"

    def events(self, text, reason, calls=()):
        yield {
            "model": "m",
            "message": {"role": "assistant", "content": "", "thinking": '{"thought": 1}'},
            "done": False,
        }
        yield from (self.stored(piece, None) for piece in tokens(text))
        yield self.stored("", reason, calls)

    def stored(self, text, reason, calls=()):
        tool_calls = [
            {"function": {"name": name, "arguments": json.loads(a or "{}")}} for name, a in calls
        ]
        message = {"role": "assistant", "content": text, "tool_calls": tool_calls}
        return {"model": "m", "message": message, "done": bool(reason), "done_reason": reason}

    def client(self, url, is_async=False):
        return (ollama.AsyncClient if is_async else ollama.Client)(host=url)

    def call(self, client, stream):
        return client.chat(model="m", messages=MESSAGES, stream=stream)


class LangChain(Chat):
    wire = manager = None

    def client(self, url, is_async=False):
        return langchain_openai.ChatOpenAI(
            model="m", base_url=url, api_key="dummy", max_retries=0
        ), is_async

    def call(self, client, stream):
        model, is_async = client
        return getattr(model, "a" * is_async + ("stream" if stream else "invoke"))("JSON")


APIS = CHAT, RESPONSES, ANTHROPIC, GEMINI, BEDROCK, OLLAMA, LANGCHAIN = (
    Chat(),
    Responses(),
    Anthropic(),
    Gemini(),
    Bedrock(),
    Ollama(),
    LangChain(),
)
