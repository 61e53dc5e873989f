"""The attempts at one reply: who reads each, whether another follows, and what comes of them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..ending import Ending
from ..providers.anthropic import Anthropic
from ..providers.base import summed_usage
from ..providers.chat import Chat
from ..providers.ollama import Ollama
from ..providers.registry import ErrorBody, provider_of
from ..providers.request_bodies import for_next_attempt
from ..providers.responses import Responses
from ..providers.wire import WireFormat
from ..result import Result
from ..retry.policy import Retries
from ..turn.turn import Turn
from .anthropic import AnthropicRewriter
from .base import PassThrough, Rewriter, index_of
from .chat import ChatRewriter
from .choice import Choice, Delivery
from .frames import Json, decoded, encoded, object_at, objects_at
from .ollama import OllamaRewriter
from .request import GuardedRequest
from .responses import ResponsesRewriter

_REWRITERS: dict[type, type[Rewriter]] = {
    Chat: ChatRewriter,
    Responses: ResponsesRewriter,
    Anthropic: AnthropicRewriter,
    Ollama: OllamaRewriter,
}
# A request with one of these asks Anthropic or Gemini for the rest of an earlier reply.
_PART_TOKENS = ("fallback_credit_token", "continuationToken")


class Attempts:
    """Knows events and verdicts, and nothing of bytes. Most replies have only one attempt."""

    def __init__(self, request: GuardedRequest) -> None:
        self.choices: dict[int, Choice] = {}  # of the latest attempt
        self.rewriter: Rewriter = PassThrough(self.choices)
        self.is_rewritten = False
        self.has_begun = False  # whether the response has proved to be a model's reply
        self.is_reading = False  # whether an attempt is under way
        self.failure: Exception | None = None  # what was raised in place of the rest of it
        self._request = request
        self._retries: Retries[Any] | None = None
        self._verdicts: dict[int, Result[Any]] = {}  # of the last attempt that was closed
        self._has_resumption_token = False

    def begin(self, event: Json) -> bool:
        """Begin an attempt, if this is the first event of a model's reply."""
        provider, request = provider_of(event), self._request
        if provider is None or provider is ErrorBody:
            return False
        if not self.has_begun and request.is_editable and provider in _REWRITERS:
            self.rewriter, self.is_rewritten = _REWRITERS[provider](self.choices), True
            if request.attempts > 1:
                self._retries = Retries(request.config, request.attempts, request.resume)
        self.choices.clear()
        self.has_begun, self.is_reading, self.failure = True, True, None
        return True

    def choices_in(self, event: Json, wire: WireFormat | None) -> Iterable[Choice]:
        """The choices that an event concerns. Usage and the like concern them all."""
        if self._request.client_recovers and _offers_resumption(event):
            self._has_resumption_token = True
        parts = objects_at(event, "choices") or objects_at(event, "candidates")
        if not parts and self.choices:
            return self.choices.values()
        indexes = dict.fromkeys(map(index_of, parts or [{}]))
        return [self.choices.get(index) or self._new_choice(index, wire) for index in indexes]

    def end_attempt(self) -> bytes | None:
        """Judge the attempt. If it is rejected and another is allowed, return the next request."""
        if not self.is_reading:
            return None  # a later request got no reply, so the attempt before it is the last
        self._close_turns()
        attempt = None if self._retries is None else self._retries.attempt
        if attempt is None or self.choices.keys() != {0}:
            return None
        if not self.choices[0].is_rejected(self._verdicts[0]):
            return None
        body, keep = decoded(self._request.content), not attempt.prefix
        return encoded(for_next_attempt(body, attempt.messages, attempt.budget, keep_format=keep))

    def results(self) -> list[Result[Any]]:
        """The final verdict on each choice. An attempt that is under way has been abandoned."""
        if self.is_reading:
            for choice in self.choices.values():
                choice.turn.abandon()
            self._close_turns()
        if self._retries is not None and (outcome := self._retries.outcome()) is not None:
            self._verdicts[0] = outcome
        return list(self._verdicts.values())

    def deliveries(self) -> dict[int, Delivery]:
        """After `results`: what the client gets. Raises a `GuardError` if that is nothing."""
        if self._is_left_to_the_client():
            return {}
        return {index: self.choices[index].deliver(one) for index, one in self._verdicts.items()}

    def total_usage(self) -> Json | None:
        """The API's own record of usage, summed over the attempts. None if there was only one."""
        last = self._verdicts.get(0)
        if last is None or not last.attempts:
            return None
        total: Json = {}
        for usage in filter(None, [result.usage for result in (*last.attempts, last)]):
            total = summed_usage(total, usage.raw)
        return total or None

    def _new_choice(self, index: int, wire: WireFormat | None) -> Choice:
        config = self._request.config
        config = config if config.choice == index else replace(config, choice=index)
        turn = Turn(config, wire is not None, wire)
        retries = self._retries if index == 0 else None
        self.choices[index] = Choice(turn, self._request, retries, is_rewritten=self.is_rewritten)
        return self.choices[index]

    def _close_turns(self) -> None:
        self.is_reading = False
        if self.failure is not None:
            for choice in self.choices.values():
                choice.turn.fail(self.failure)
        self._verdicts = {index: choice.close() for index, choice in self.choices.items()}

    def _is_left_to_the_client(self) -> bool:
        """Whether the client's own middleware has to see this reply in order to finish it."""
        if not self._request.client_recovers:
            return False
        if any(choice.turn.is_stopped() for choice in self.choices.values()):
            return False
        endings = {result.ending for result in self._verdicts.values()}
        # The last part of an answer is no JSON by itself, so only its ending can be judged.
        is_last_part = endings == {Ending.STOP} and any(map(self._request.body.get, _PART_TOKENS))
        return self._has_resumption_token or Ending.REFUSAL in endings or is_last_part


def _offers_resumption(event: Json) -> bool:
    """Whether a reply ends with a token with which its SDK can have it finished."""
    holder = object_at(event, "delta") or event
    return bool(object_at(object_at(holder, "stop_details"), "resumption").get("token")) or any(
        candidate.get("finishReason") == "CONTINUATION" and candidate.get("continuationToken")
        for candidate in objects_at(event, "candidates")
    )
