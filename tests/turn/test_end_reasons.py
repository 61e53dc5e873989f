"""Walks each installed SDK's own list of end reasons, so that a new one cannot go unnoticed."""

import enum
import importlib
import typing

import botocore.session
import pytest

import jsonguard
from jsonguard.providers.endings import end_of

# A module, a type in it, and the fields that lead from that type to the reason.
TYPES = [
    "openai.types.chat.chat_completion Choice finish_reason",
    "openai.types.chat.chat_completion_chunk Choice finish_reason",
    "openai.types.responses ResponseStatus",
    "openai.types.responses.response IncompleteDetails reason",
    "anthropic.types StopReason",
    "anthropic.types.beta BetaStopReason",
    "google.genai.types FinishReason",
    "google.genai.interactions Interaction status",
    "cohere.types ChatFinishReason",
    "groq.types.chat.chat_completion Choice finish_reason",
    "mistralai.client.models ChatCompletionChoice finish_reason",
]
SAY_NOTHING = {"FINISH_REASON_UNSPECIFIED"}


def words_in(annotation):
    if isinstance(annotation, str):
        return [annotation]
    if isinstance(annotation, enum.EnumType):
        return [member.value for member in annotation]
    return [word for inner in typing.get_args(annotation) for word in words_in(inner)]


def unplaced(words):
    ends = {word: end_of(word) for word in set(words) - SAY_NOTHING}
    assert len(ends) >= 3
    return [
        word for word, end in ends.items() if not (end.is_clean or end.is_cut or end.is_not_over)
    ]


@pytest.mark.parametrize("place", TYPES)
def test_every_reason_of_an_sdk_is_placed(place):
    module, name, *fields = place.split()
    annotation = getattr(importlib.import_module(module), name)
    for field in fields:
        annotation = annotation.model_fields[field].annotation
    assert unplaced(words_in(annotation)) == []


def test_every_reason_of_bedrock_is_placed():
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    assert unplaced(service.shape_for("StopReason").enum) == []


def test_a_new_reason_would_be_noticed():
    assert unplaced(["stop", "length", "brand_new"]) == ["brand_new"]


def response(output, status, reason=None):
    details = {"reason": reason}
    return {"object": "response", "status": status, "incomplete_details": details, "output": output}


@pytest.mark.parametrize(
    "reason", ["max_output_tokens", "max_messages", "reasoning_deadline_exceeded", "steered", None]
)
def test_an_incomplete_response_is_cut(reason):
    call = {"type": "function_call", "name": "pay", "arguments": "{}", "status": "incomplete"}
    for output in ([], [call]):
        result = jsonguard.parse(response(output, "incomplete", reason), tools={"pay": None})
        assert result.errors[0].kind == "cut_off"
        assert not any(call.result.ok for call in result.tool_calls)


@pytest.mark.parametrize("reason", ["cancelled", "server_timeout", "OTHER", "budget_exceeded"])
def test_a_bare_number_may_have_been_cut(reason):
    errors = jsonguard.parse("12", finish_reason=reason).errors
    assert "cut_off" in [error.kind for error in errors]


@pytest.mark.parametrize("status", ["queued", "in_progress", "pause_turn", "compaction"])
@pytest.mark.parametrize("options", [{}, {"tools": {"pay": None}}])
def test_a_turn_that_is_not_over_has_no_answer(status, options):
    draft = {"type": "message", "content": [{"type": "output_text", "text": "[1]"}]}
    for output in ([], [draft]):
        error = jsonguard.parse(response(output, status), **options).errors[0]
        assert error.kind == "cut_off"
        assert error.message.startswith(f"The turn is not over ({status})")


def test_an_everyday_word_is_a_normal_end_only_as_its_api_spells_it():
    assert [end_of(word).ending for word in ("COMPLETE", "complete")] == ["stop", "unknown"]


@pytest.mark.parametrize(
    ("number", "ending"),
    [
        (1, "stop"),
        (2, "token_limit"),
        (3, "content_filter"),
        (7, "content_filter"),
        (9, "provider_error"),
    ],
)
def test_gemini_reasons_as_numbers(number, ending):
    body = {"candidates": [{"content": {"parts": [{"text": "[1]"}]}, "finishReason": number}]}
    result = jsonguard.parse(body)
    assert (result.ending, result.ok) == (ending, number < 3)
