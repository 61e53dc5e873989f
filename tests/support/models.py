"""A simulated model whose answer is cut, and the ways in which it may reply when told to go on.

A way to reply is a function of the whole document and the kept text.
"""

import json
import re

from jsonguard import testing

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*("?)|[\[\]{}]')


def closed(text):
    """The cut JSON with its open string and brackets closed, as a lazy model would close it."""
    closers = []
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in "[{":
            closers.append("]" if token[0] == "[" else "}")
        elif token[0] in "]}":
            closers.pop()
        elif not token[1]:
            closers.append('"')
    kept = text if closers[-1:] == ['"'] else text.rstrip(", \n")
    return kept + "".join(reversed(closers))


def overlapping(length):
    return lambda whole, kept: whole[max(0, len(kept) - length) :]


def wrapped(reply, before, after=""):
    return lambda whole, kept: before + reply(whole, kept) + after


def goes_on(whole, kept):
    return whole[len(kept) :]


def starts_again(whole, kept):
    return whole


def starts_again_indented(whole, kept):
    return json.dumps(json.loads(whole), indent=3, ensure_ascii=whole.isascii())


def closes(whole, kept):
    return closed(kept)[len(kept.rstrip(",")) :] or "]"


def starts_again_and_closes(whole, kept):
    return closed(kept)


def overlapping_and_closing(length):
    return lambda whole, kept: closed(kept)[max(0, len(kept) - length) :]


PREAMBLES = [
    ("```json\n", "\n```"),
    ("Sure, here is the rest:\n", ""),
    ("Sorry about that.\n\n```\n", "\n```\nDone."),
    ("Continuing: ", ""),
    ("Here you go. ", ""),
    ("好的：", ""),
    ("...", ""),
    ("\n", ""),
]


def chat(text, reason, size=None):
    """A stored Chat response, or with `size` the chunks of a streamed one."""
    if size is None:
        return testing.response(text, reason)
    return iter(testing.chunks(text, reason, size=size))


def limited(whole, limits, reply=goes_on, size=None):
    """A call for `retry` whose replies are cut after each of `limits` characters in turn."""
    limits = iter(limits)

    def call(attempt):
        text = reply(whole, attempt.prefix) if attempt.prefix else whole
        limit = next(limits, len(text))
        return chat(text[:limit], "length" if len(text) > limit else "stop", size)

    return call


def scripted(*answers, size=None):
    """A call that gives these texts and reasons in turn. Its `attempts` are those it was given."""

    def call(attempt):
        call.attempts.append(attempt)
        text, reason = answers[attempt.number - 1]
        return chat(text, reason, size)

    call.attempts = []
    return call
