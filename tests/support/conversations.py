"""Each real SDK as an agent uses it: sending a whole history, and getting the next turn."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cohere
import groq
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrockConverse
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from mistralai.client import Mistral

from .apis import ANTHROPIC, BEDROCK, CHAT, GEMINI, OLLAMA, RESPONSES
from .server import json_reply

KEY = {"api_key": "dummy"}
QUESTION = {"role": "user", "content": "Go."}
# Without tools in the request, some of LangChain's models turn the history's calls into text.
TOOLS = [{"name": "any", "description": "Any.", "parameters": {"type": "object", "properties": {}}}]


class Sdk(NamedTuple):
    api: str  # what its server speaks
    connect: Callable[[str], Any]
    send: Callable[[Any, list[Any], bool], Any]
    question: dict[str, Any] = QUESTION

    def reply(self, body):
        """What its server sends for a stored response, or for a list of events."""
        if isinstance(body, dict):
            return json_reply(body)
        return {"converse": BEDROCK, "ollama": OLLAMA}.get(self.api, CHAT).reply(body)


def history_in(request):
    """What a request holds after its question."""
    return (request.get("messages") or request.get("input") or request["contents"])[1:]


def chat(client, history, stream):
    return client.chat.completions.create(model="m", messages=history, stream=stream)


def responses(client, history, stream):
    return client.responses.create(model="m", input=history, stream=stream)


def messages(client, history, stream):
    return client.messages.create(model="m", max_tokens=9, messages=history, stream=stream)


def generate(client, history, stream):
    send = client.models.generate_content_stream if stream else client.models.generate_content
    return send(model="m", contents=history)


def interact(client, history, stream):
    return client.interactions.create(model="m", input=history, stream=stream)


def converse(client, history, stream):
    return (client.converse_stream if stream else client.converse)(modelId="m", messages=history)


def ollama_chat(client, history, stream):
    return client.chat(model="m", messages=history, stream=stream)


def mistral_chat(client, history, stream):
    return (client.chat.stream if stream else client.chat.complete)(model="m", messages=history)


def cohere_chat(client, history, stream):
    return (client.chat_stream if stream else client.chat)(model="m", messages=history)


def invoke(model, history, stream):
    return (model.stream if stream else model.invoke)(history)


def langchain(api, model_type, model="m", **settings):
    def connect(url):
        return model_type(model=model, base_url=url, **settings).bind_tools(TOOLS)

    return Sdk(api, connect, invoke)


def langchain_bedrock(url):
    client = BEDROCK.client(url)
    model = ChatBedrockConverse(
        model="anthropic.claude-sonnet-4-5", client=client, bedrock_client=client
    )
    return model.bind_tools(TOOLS)


SDKS = {
    "openai chat": Sdk("chat", CHAT.client, chat),
    "openai responses": Sdk("responses", RESPONSES.client, responses),
    "anthropic": Sdk("anthropic", ANTHROPIC.client, messages),
    "gemini": Sdk("gemini", GEMINI.client, generate, {"role": "user", "parts": [{"text": "Go."}]}),
    "gemini interactions": Sdk(
        "gemini-interactions",
        GEMINI.client,
        interact,
        {"type": "user_input", "content": [{"type": "text", "text": "Go."}]},
    ),
    "boto3": Sdk(
        "converse", BEDROCK.client, converse, {"role": "user", "content": [{"text": "Go."}]}
    ),
    "ollama": Sdk("ollama", OLLAMA.client, ollama_chat),
    "groq": Sdk("chat", lambda url: groq.Groq(base_url=url, max_retries=0, **KEY), chat),
    "mistral": Sdk("chat", lambda url: Mistral(server_url=url, **KEY), mistral_chat),
    "cohere": Sdk("cohere-v2", lambda url: cohere.ClientV2(base_url=url, **KEY), cohere_chat),
    "langchain chat": langchain("chat", ChatOpenAI, max_retries=0, **KEY),
    "langchain responses": langchain(
        "responses", ChatOpenAI, max_retries=0, use_responses_api=True, **KEY
    ),
    "langchain anthropic": langchain("anthropic", ChatAnthropic, max_retries=0, **KEY),
    "langchain gemini": langchain(
        "gemini", ChatGoogleGenerativeAI, "gemini-2.5-flash", max_retries=1, vertexai=False, **KEY
    ),
    "langchain bedrock": Sdk("converse", langchain_bedrock, invoke),
    "langchain ollama": langchain("ollama", ChatOllama, reasoning=True),
}
