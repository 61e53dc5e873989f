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

from jsonguard import testing

from .server import Reply

MESSAGES = [{"role": "user", "content": "Answer in JSON."}]
THOUGHT = '{"thought": 1}'  # reasoning, which must never be taken for the answer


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

    def events(self, text, reason, calls=()):
        ending = reason or "disconnected"
        yield from testing.chunks(text, ending, api=self.name, calls=calls, reasoning=THOUGHT)

    def stored(self, text, reason, calls=()):
        return testing.response(text, reason, api=self.name, calls=calls, reasoning=THOUGHT)

    @property
    def error(self):
        return testing.response(ending="provider_error", api=self.name)

    def frame(self, event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n".encode()

    def reply(self, events, **how):
        return Reply(map(self.frame, events), self.content_type, **how)


class Chat(Api):
    name = "chat"
    tool_stop = "tool_calls"

    def chunk(self, delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return {
            "id": "c",
            "object": "chat.completion.chunk",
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
    name = "responses"
    stop, tool_stop, limit = "completed", None, "max_output_tokens"

    def call(self, client, stream):
        return client.responses.create(model="m", input=MESSAGES, stream=stream)

    def manager(self, client, model=openai.omit):
        return client.responses.stream(model="m", input=MESSAGES, text_format=model)


class Anthropic(Api):
    name = "anthropic"
    stop, tool_stop, limit = "end_turn", "tool_use", "max_tokens"
    blocked = ("refusal", "refusal")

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
    name = "gemini"
    stop, limit = "STOP", "MAX_TOKENS"
    blocked = ("SAFETY", "content_filter")

    def chunk(self, parts, reason=None):
        candidate = {"content": {"role": "model", "parts": parts}}
        return {"candidates": [{**candidate, "finishReason": reason} if reason else candidate]}

    def client(self, url, is_async=False):
        client = genai.Client(api_key="dummy", vertexai=False, http_options={"base_url": url})
        return client.aio if is_async else client

    def call(self, client, stream):
        generate = (
            client.models.generate_content_stream if stream else client.models.generate_content
        )
        return generate(model="m", contents="JSON")


class Bedrock(Api):
    name = "bedrock"
    wire = None
    content_type = "application/vnd.amazon.eventstream"
    stop, tool_stop, limit = "end_turn", "tool_use", "max_tokens"
    blocked = ("guardrail_intervened", "content_filter")
    has_async = False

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
    name = "ollama"
    wire = "ndjson"
    content_type = "application/x-ndjson"
    blocked = None  # it has no filter

    def frame(self, event):
        return json.dumps(event).encode() + b"\n"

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
