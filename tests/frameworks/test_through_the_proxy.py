"""Programs that know nothing of jsonguard, with the proxy as their base URL."""

import json
import subprocess
from pathlib import Path

import openai
import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider
from support.clients import PAY, PAYMENT, reply_of, request_for
from support.data import ROOT
from support.proxy import Proxy
from support.server import Server

NODE = ROOT / ".cache/node"  # `make frameworks` installs Node and the package there
NOTE = 'Send a 5" nail, but do NOT charge'
WHOLE = {
    "broken": {"calls": [("pay", f'{{"amount": 1250, "note": "{NOTE}",}}')]},
    "written": {
        "text": "<tool_call>\n<function=pay>\n<parameter=amount>\n1250\n</parameter>\n"
        f"<parameter=note>\n{NOTE}\n</parameter>\n</function>\n</tool_call>"
    },
}
CUT = {"calls": [("pay", '{"amount": 12')], "ending": "token_limit"}

pytestmark = [
    pytest.mark.parametrize("api", ["chat", "responses"]),
    pytest.mark.parametrize("stream", [False, True], ids=["stored", "streamed"]),
]


@pytest.fixture(scope="module")
def running():
    with Server() as upstream, Proxy(upstream.url, "--text-calls") as proxy:
        yield upstream, f"{proxy.url}/v1"


@pytest.fixture
def upstream(running):
    running[0].replies, running[0].requests = [], []
    return running[0]


@pytest.fixture
def url(running):
    return running[1]


def with_langgraph(url, api, stream, pay):
    how = {"streaming": stream, "use_responses_api": api == "responses"}
    model = ChatOpenAI(model="m", base_url=url, api_key="none", **how)
    return create_agent(model, [pay]).invoke({"messages": "Pay."})["messages"][-1].text


def with_pydantic_ai(url, api, stream, pay):
    async def watch(_, events):
        async for _ in events:
            pass

    kind = OpenAIChatModel if api == "chat" else OpenAIResponsesModel
    agent = Agent(kind("m", provider=OpenAIProvider(base_url=url, api_key="none")), tools=[pay])
    return agent.run_sync("Pay.", event_stream_handler=watch if stream else None).output


@pytest.fixture(params=[with_langgraph, with_pydantic_ai])
def run_agent(request, url, api, stream):
    def pay(amount: int, note: str = "") -> str:
        """Pay an amount."""
        run.paid.append((amount, note))
        return "Done."

    def run():
        return request.param(url, api, stream, pay)

    run.paid = []
    return run


@pytest.mark.parametrize("fault", WHOLE)
def test_an_agent_runs_the_call_that_was_meant(upstream, run_agent, api, stream, fault):
    last = reply_of(api, stream, "Paid.")
    # LangGraph would put a message with the same id in place of the first.
    last.pieces = [piece.replace(b'"id": "response"', b'"id": "last"') for piece in last.pieces]
    upstream.play(reply_of(api, stream, **WHOLE[fault]), last)
    assert (run_agent(), run_agent.paid) == ("Paid.", [(1250, NOTE)])


def test_an_agent_runs_no_cut_call(upstream, run_agent, api, stream):
    upstream.play(*(reply_of(api, stream, **CUT) for _ in range(3)))
    with pytest.raises((openai.APIError, ModelAPIError), match="token limit"):
        run_agent()
    assert (run_agent.paid, len(upstream.requests)) == ([], 1)


def test_the_openai_package_under_node(upstream, url, api, stream):
    def ask(reply, **request):
        upstream.play(reply_of(api, stream, **reply))
        script, way = (
            Path(__file__).with_name("openai_client.mjs"),
            "streamed" if stream else "stored",
        )
        command = [
            NODE / "bin/node",
            script,
            NODE,
            url,
            api,
            way,
            json.dumps(request_for(api, **request)),
        ]
        return json.loads(
            subprocess.run(command, capture_output=True, check=True, timeout=60).stdout
        )

    for reply in WHOLE.values():
        assert ask(reply, tools=PAY) == {
            "text": "",
            "calls": [["pay", {"amount": 1250, "note": NOTE}]],
        }
    assert ask({"text": "```json\n{amount: 7,}\n```"}, schema=PAYMENT)["text"] == '{"amount": 7}'
    assert (ask(CUT, tools=PAY), len(upstream.requests)) == ({"error": "truncated_error"}, 4)
