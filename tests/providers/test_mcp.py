"""An agent over a real MCP server: its tools, their results, and its sampling."""

import asyncio
import base64
import json
import sys

import pytest
from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from support import mcp_server
from support.conversations import SDKS, history_in

import jsonguard
from jsonguard import testing

CALLS = [
    ("water", '{"bed": "roses", "litres": null}'),
    ("photograph", "{bed: 'kale'}"),
    ("mow", ""),
]
PICTURE = base64.b64encode(mcp_server.PICTURE).decode()


@pytest.fixture(scope="module")
def garden():
    """The server's tools, and what it answers to the calls once they are repaired."""

    async def run():
        program = StdioServerParameters(command=sys.executable, args=["-P", mcp_server.__file__])
        async with stdio_client(program) as pipes, ClientSession(*pipes) as session:
            await session.initialize()
            tools = (await session.list_tools()).tools
            calls = jsonguard.loads(testing.response(calls=CALLS), tools=tools)
            return tools, [await session.call_tool(c.name, c.result.value) for c in calls]

    return asyncio.run(run())


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "gemini", "bedrock"])
@pytest.mark.parametrize("strict", [True, False])
def test_a_servers_tool_has_a_definition(garden, api, strict):
    tool = garden[0][0]
    before = tool.model_copy(deep=True)
    definition = jsonguard.tool_definition(tool, api=api, strict=strict)
    assert "Water one bed." in json.dumps(definition)
    assert jsonguard.check_request({"tools": [definition]}) == []
    calls = [("water", '{"bed": "kale", "litres": 1}'), ("water", '{"litres": 1}')]
    result = jsonguard.parse(testing.response(calls=calls), tools=[definition])
    assert [call.result.ok for call in result.tool_calls] == [True, False]
    assert tool == before


def test_results_become_text_images_and_failures(garden):
    tools, outputs = garden
    result = jsonguard.parse(turn_with_calls("anthropic"), tools=tools)
    watered, photographed, mown = result.replies(outputs)[0]["content"]
    assert (watered["content"], "is_error" in watered) == ("roses got 2 litres", False)
    assert photographed["content"] == [
        {"type": "text", "text": "This is kale."},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PICTURE}},
    ]
    assert mown["is_error"] is True
    on_the_wire = [one.model_dump(mode="json", by_alias=True, exclude_none=True) for one in outputs]
    assert result.replies(on_the_wire) == result.replies(outputs)


def turn_with_calls(api):
    calls = [(name, json.dumps({"bed": "kale"} if text else {})) for name, text in CALLS]
    parsed = [(f"id{n}", name, json.loads(text)) for n, (name, text) in enumerate(calls)]
    if api == "gemini":
        parts = [{"functionCall": {"name": name, "args": given}} for _, name, given in parsed]
        return {"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]}
    if api == "gemini-interactions":
        steps = [
            {"type": "function_call", "id": i, "name": n, "arguments": a} for i, n, a in parsed
        ]
        return {"object": "interaction", "id": "i", "status": "requires_action", "steps": steps}
    if api == "converse":
        content = [{"toolUse": {"toolUseId": i, "name": n, "input": a}} for i, n, a in parsed]
        message = {"role": "assistant", "content": content}
        return {"output": {"message": message}, "stopReason": "tool_use"}
    return testing.response(calls=calls, api=api)


@pytest.mark.parametrize(
    "name",
    [
        *("openai chat", "openai responses", "anthropic", "gemini", "gemini interactions"),
        *("boto3", "ollama", "langchain anthropic"),
    ],
)
def test_each_sdk_sends_the_image_as_an_image(garden, server, name):
    (tools, outputs), sdk = garden, SDKS[name]
    client = sdk.connect(server.url)
    server.play(*(sdk.reply(turn_with_calls(sdk.api)) for _ in range(2)))
    result = jsonguard.parse(sdk.send(client, [sdk.question], False), tools=tools)
    sdk.send(client, [sdk.question, *result.messages(), *result.replies(outputs)], False)
    sent = json.dumps(history_in(server.requests[-1]))
    assert "The tool failed." in sent
    assert "This is kale." in sent
    has_images = name != "openai chat"
    assert (f'{PICTURE}"' in sent, "image/png content" in sent) == (has_images, not has_images)


def test_content_that_is_no_text_or_image_is_named():
    content = [
        types.AudioContent(data="AAAA", mime_type="audio/wav"),
        types.EmbeddedResource(resource=types.TextResourceContents(uri="a://b", text="Notes")),
        types.ResourceLink(name="plan", uri="a://plan"),
    ]
    output = types.CallToolResult(content=content, structured_content={"beds": 4})
    result = jsonguard.parse(testing.response(calls=[("f", "{}")]), tools={"f": None})
    audio, notes, link, structured = result.replies([output])[0]["content"].split("\n")
    assert "audio/wav" in audio
    assert (notes, json.loads(link)["uri"], structured) == ("Notes", "a://plan", '{"beds": 4}')


@pytest.mark.parametrize("as_dict", [False, True])
@pytest.mark.parametrize(("reason", "is_ok"), [("toolUse", True), ("maxTokens", False)])
def test_a_sampling_result_has_its_calls(reason, is_ok, as_dict):
    content = [types.ToolUseContent(id="1", name="water", input={"bed": "kale"})]
    reply = types.CreateMessageResultWithTools(
        role="assistant", model="m", content=content, stop_reason=reason
    )
    reply = reply.model_dump(by_alias=True, exclude_none=True) if as_dict else reply
    result = jsonguard.parse(reply, tools=[mcp_server.water])
    assert (result.ok, [call.name for call in result.tool_calls]) == (is_ok, ["water"])
    history = result.messages() + result.replies(["done"] * is_ok)
    call, answer = (types.SamplingMessage.model_validate(one).content[0] for one in history)
    assert (call.id, answer.tool_use_id, answer.is_error) == ("1", "1", not is_ok)


def test_a_sampling_result_has_its_text():
    content = types.TextContent(text="[1, 2]")
    assert jsonguard.loads(types.CreateMessageResult(role="assistant", model="m", content=content))
