"""`GuardOutputParser` in real chains, against a loopback server."""

import asyncio
import json

import openai
import pytest
from langchain_core.exceptions import OutputParserException
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import Generation
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from support.apis import CHAT
from support.server import Reply, json_reply

import jsonguard
from jsonguard import testing
from jsonguard.integrations.langchain import GuardOutputParser


class Invoice(BaseModel):
    note: str
    total: int


TEXT = "Sure:\n```json\n{'note': 'paid in full', 'total': '1250'}\n```"
INVOICE = Invoice(note="paid in full", total=1250)


@pytest.fixture
def model(server):
    return ChatOpenAI(model="m", base_url=server.url, api_key="x", max_retries=0)


def streamed(text, ending="stop", **how):
    return Reply(map(CHAT.frame, testing.chunks(text, ending, size=how.pop("size", 4))), **how)


async def collect(outputs):
    return [output async for output in outputs]


WAYS = {
    "invoke": lambda chain: [chain.invoke("Hi")],
    "ainvoke": lambda chain: [asyncio.run(chain.ainvoke("Hi"))],
    "stream": lambda chain: list(chain.stream("Hi")),
    "astream": lambda chain: asyncio.run(collect(chain.astream("Hi"))),
}
STREAMING = pytest.mark.parametrize("way", ["stream", "astream"])


def reply_for(way, text, ending="stop"):
    return streamed(text, ending) if "stream" in way else json_reply(testing.response(text, ending))


@pytest.mark.parametrize("way", WAYS)
def test_it_ends_on_the_validated_value(server, model, way):
    server.play(reply_for(way, TEXT))
    outputs = WAYS[way](model | GuardOutputParser(Invoice))
    assert outputs[-1] == INVOICE
    if "stream" in way:
        assert len({output.note for output in outputs}) > 3


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("text", ['{"total": 12', "12", 'Maybe {"total": 12}? No'])
def test_a_cut_is_langchains_own_exception(server, model, way, text):
    server.play(reply_for(way, text, "token_limit"))
    with pytest.raises(OutputParserException) as caught:
        WAYS[way](model | GuardOutputParser())
    assert isinstance(caught.value.__cause__, jsonguard.TruncatedError)
    assert caught.value.llm_output == text


def test_retries_and_fallbacks_work(server, model):
    server.play(*(reply_for("invoke", text) for text in ('{"note": 1}', TEXT, "No JSON.")))
    chain = model | GuardOutputParser(Invoice)
    retrying = chain.with_retry(
        retry_if_exception_type=(OutputParserException,), wait_exponential_jitter=False
    )
    assert retrying.invoke("Hi") == INVOICE
    fallback = RunnableLambda(lambda _: "fallback")
    assert chain.with_fallbacks([fallback]).invoke("Hi") == "fallback"


@STREAMING
@pytest.mark.parametrize("start", ['{"a": "', '{"a": 1}\n'])
def test_a_runaway_closes_the_connection(server, model, way, start):
    server.play(streamed(start + "and so " * 2000, "disconnected", size=200, waits=True))
    chain = model | GuardOutputParser()
    if "}" in start:
        assert WAYS[way](chain)[-1] == {"a": 1}
    else:
        with pytest.raises(OutputParserException, match="ran away"):
            WAYS[way](chain)
    assert server.saw_hang_up()


@STREAMING
def test_the_models_own_failure_keeps_its_type(server, model, way):
    server.play(streamed('{"a": 12', "disconnected", breaks=True))
    with pytest.raises(openai.APIConnectionError):
        WAYS[way](model | GuardOutputParser())


@pytest.mark.parametrize("value", [[10, 20, 30, 40], "paid in full", 1250, None])
def test_snapshots_are_not_added_up(server, model, value):
    server.play(streamed(json.dumps(value)))
    chain = model | GuardOutputParser() | RunnableLambda(lambda whole: whole)
    assert list(chain.stream("Hi")) == [value]


def test_it_takes_plain_text_and_guard_options(server, model):
    server.play(streamed("[1, 2, 3"))
    chain = model | StrOutputParser() | GuardOutputParser(list[int], partial="values")
    assert list(chain.stream("Hi"))[-1] == [1, 2]
    assert GuardOutputParser().parse_result([Generation(text="[1, 2")], partial=True) == [1]
    cut = Generation(text="12", generation_info={"finish_reason": "length"})
    with pytest.raises(OutputParserException, match="token limit"):
        GuardOutputParser().parse_result([cut])


def test_it_describes_its_schema():
    parser = GuardOutputParser(Invoice)
    assert '"total"' in parser.get_format_instructions()
    assert parser.get_output_jsonschema()["required"] == ["note", "total"]


def test_on_result_hears_only_of_final_results():
    results = []
    parser = GuardOutputParser(on_result=results.append)
    parser.parse_result([Generation(text='{"a": 1, "b')], partial=True)
    parser.parse('{"a": 1}')
    assert [result.value for result in results] == [{"a": 1}]
