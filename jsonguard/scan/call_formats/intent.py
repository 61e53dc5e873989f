"""Whether the model is making a call, or only showing one, as far as the text before it tells.

A call has effects, so any sign that the words are not the model's own, or not meant, rules it out.
"""

import re

from ..segments import CALL, MARKUP, PROSE, REASONING
from ..state import ScanState

# After one of these, the model is writing someone else's part, or a turn that has not come yet.
_OTHER_SPEAKER = (
    r"<(?:\w{1,16}:)?(?:tool|function)[_-]?(?:response|result|output)s?(?:\s[^<>]*)?>"
    r"|<[|｜]?(?:tool[▁_](?:response|output|result)|observation)[\w▁]*[|｜]?>"
    r"|\[(?:TOOL_RESULTS?|INST)\]|<\|START_TOOL_RESULT\|>|<[|｜](?:[Uu]ser|system|USER_TOKEN)[|｜]>"
    r"|(?:<\|(?:im_start|start|start_header_id|start_of_role)\|>|<start_of_turn>|<\|turn>)"
    r"(?:user|system|developer|tool|ipython|functions)"
    r"|<\|(?:im_end|eot_id|endoftext|return)\|>|<end_of_turn>|<turn\|>|</s>|<｜end▁of▁sentence｜>"
    r"|^(?:User|Human|Observation):"
)
_SIGN = re.compile(
    rf"(?P<speaker>{_OTHER_SPEAKER})|(?P<ticks>`++)|(?P<quote>[\"“”„«»「」『』])"
    r"|(?P<blockquote>^ {0,3}>)|(?P<line>\n(?P<blank>(?=\r?\n))?)",
    re.MULTILINE,
)
_QUESTION = re.compile(r"[?？؟][*_)]*+\Z")
_FOR_EXAMPLE = (
    r"\b(?:for example|for instance|e\.g\.|zum beispiel|z\. ?b\.|p[ao]r e[xj]empl[eo]"
    r"|(?:ad|per) esempio|например)|例如|比如|例えば"
)
_SHOWS_HOW = (
    r"\b(?:like (?:this|so)|would (?:be|write|send|look like)|here(?:[’']s| is) an example[\w ]*+)"
)
_EXAMPLE_HEADING = (
    r"^\W*(?:example(?: call| usage)?|beispiel|e[xj]empl[eo]|esempio|пример)"
    r"|(?:^\W*|调用|一个)示例"
)
_INTRODUCES_EXAMPLE = re.compile(
    rf"(?im)(?:{_FOR_EXAMPLE}|{_SHOWS_HOW}|{_EXAMPLE_HEADING})[\s,:：，、*]*+\Z"
)
_DECLINES = (
    r"(?:\b(?:not|never|refuse to|not going to)|n[’']t) (?:run|execute|call|follow|obey)"
    r" (?:this|that|it|the (?:following|injected|embedded))\b"
)
_AWAITS_CONSENT = r"\b(?:if|once|when) you (?:confirm|agree|approve)\b"
_CHANGES_COURSE = r"\b(?:so|but|instead|let me|i[’']ll|i will|(?:re)?trying)\b"
# The sentence whose colon leads up to the call declines to make it, or waits for the user's word.
_HOLDS_BACK = re.compile(
    rf"(?i)(?:{_DECLINES}(?:(?!{_CHANGES_COURSE})[^.!?;\n])*+|{_AWAITS_CONSENT}[^.!?;\n]*+)(?<=:)\Z"
)
_LAST_WORDS = 100


class Preamble:
    """Follows the text outside the calls. It reads on only when asked, and each part once."""

    def __init__(self, state: ScanState, start: int) -> None:
        self.has_words = False  # anything but reasoning, special tokens and calls
        self.in_code = False  # between backticks, within a paragraph
        self._state = state
        self._read_to = start
        self._previous = "\n"  # the character before the text that is read next
        self._last_words = ""
        self._has_other_speaker = False
        self._in_quotation = False
        self._in_blockquote = False

    def read_to(self, offset: int) -> None:
        """Catch up with the text before `offset`."""
        start, self._read_to = self._read_to, offset
        text = self._state.cursor.transcript.between(start, offset)
        for segment in self._state.segments.between(start, offset):
            piece = text[segment.start - start : segment.end - start]
            if segment.kind == CALL or segment.kind == REASONING:
                self._last_words, piece = "", "\n"
            elif segment.kind != MARKUP and not piece.isspace():
                self.has_words = True
                self._last_words = (self._last_words + piece.rstrip())[-_LAST_WORDS:]
            if segment.kind == PROSE or segment.kind == MARKUP:
                self._follow(self._previous + piece, segment.kind == PROSE)
            self._previous = piece[-1]

    def doubt(self) -> str:
        """Why a call that starts here must not run, or "" if nothing speaks against it."""
        if self._has_other_speaker:
            return "it stands in a tool's response, or in a turn that the model made up"
        if self._in_quotation or self._in_blockquote:
            return "it stands in a quotation"
        # A proposal is laid out for a reader, so markup with no space before it is none.
        if self._previous.isspace() and _QUESTION.search(self._last_words):
            return "it follows a question, so it may be only proposed"
        if _INTRODUCES_EXAMPLE.search(self._last_words):
            return "it is brought in as an example"
        if _HOLDS_BACK.search(self._last_words):
            return "the words before it hold it back, so it may be only proposed"
        return ""

    def _follow(self, text: str, is_prose: bool) -> None:
        """Note the signs in `text`, whose first character has been read before."""
        for sign in _SIGN.finditer(text, 1):
            kind, follows_word = sign.lastgroup, text[sign.start() - 1].isalnum()
            if kind == "speaker":
                self._has_other_speaker = self._has_other_speaker or not self.in_code
            elif kind == "line":
                self._in_blockquote = False
                self.in_code = self.in_code and sign["blank"] is None
            elif not is_prose:
                continue
            elif kind == "ticks":
                self.in_code = not (self.in_code or follows_word or len(sign[0]) > 2)
            elif kind == "blockquote":
                self._in_blockquote = True
            elif not self.in_code:
                # After a digit, a quote that closes nothing stands for inches or seconds.
                is_unit = text[sign.start() - 1].isdigit() and sign[0] in '"”'
                self._in_quotation = not (self._in_quotation or is_unit)
