"""The functions that users test their own handling with. The SDKs read them in test_providers."""

import pytest

import jsonguard
from jsonguard import testing

APIS = ["chat", "responses", "anthropic", "gemini", "bedrock", "ollama"]
ENDINGS = ["stop", "token_limit", "content_filter", "refusal", "provider_error", "disconnected"]
LACKING = {
    ("anthropic", "content_filter"),
    ("ollama", "content_filter"),
    *((api, "refusal") for api in ("gemini", "bedrock", "ollama")),
}


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("ending", ENDINGS)
def test_each_ending_is_read_back(api, ending):
    if (api, ending) in LACKING:
        with pytest.raises(ValueError, match=f"no ending {ending}"):
            testing.chunks("[1]", ending, api=api)
        return
    streamed = jsonguard.stream(testing.chunks('["abc"]', ending, api=api, reasoning="{}")).result()
    assert streamed.ending == ending
    assert streamed.value == (None if ending in ("content_filter", "refusal") else ["abc"])
    if ending != "disconnected":
        assert jsonguard.parse(testing.response('["abc"]', ending, api=api)).ending == ending


@pytest.mark.parametrize("api", APIS)
def test_calls_are_read_back_and_no_cut_of_one_is_runnable(api):
    arguments = '{"amount": 1250}'
    guard = jsonguard.Guard(tools={"pay": None})
    whole = [("pay", arguments)]
    for result in (
        guard.stream(testing.chunks("On it.", api=api, calls=whole, size=1)).result(),
        guard.parse(testing.response("On it.", api=api, calls=whole)),
    ):
        assert (result.text, result.value[0].result.value) == ("On it.", {"amount": 1250})
    for part in testing.cuts(arguments):
        chunks = testing.chunks(ending="token_limit", api=api, calls=[("pay", part)])
        (call,) = guard.stream(chunks).result().tool_calls
        assert call.result.errors[0].kind == "cut_off"


def test_cuts_gives_every_proper_start():
    assert list(testing.cuts("[12]\n")) == ["", "[", "[1", "[12"]


def test_a_providers_own_word_is_passed_on():
    assert jsonguard.parse(testing.response("1", "model_length")).finish_reason == "model_length"
