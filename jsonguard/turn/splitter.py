"""Takes the calls out of a message's text, for `text_calls=True`.

The text goes in here first. Its words and its calls come out as deltas, like those of a provider
that had parsed the calls itself, so the rest of the turn treats them as it does any other.
"""

from collections.abc import Iterator
from typing import final
from zlib import crc32

from ..config import Config
from ..grammar.repairs import RepairKind
from ..providers.deltas import Call, End, Withdrawal
from ..scan.call_formats.pieces import WORDS, Kind, Piece
from ..scan.call_formats.reader import MessageReader
from ..verdict.findings import Markup
from .text import Channel


@final
class Splitter(Channel):
    """The key of each call that it gives is the call's `Markup`."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.for_view: list[Piece] | None = None  # kept only for a view that shows the words
        self._reader = MessageReader(config)
        self._length = 0
        self._pieces: list[Piece] = []
        self._calls: list[Markup] = []
        self._open_call: Markup | None = None
        self.stray_markup = Markup(0)  # what is wrong with markup that belongs to no call
        self._is_outranked = False
        self._prose: list[str] = []
        self._reasoning: list[str] = []
        self._last_words: list[str] | None = None  # which of those two was last added to
        self._words_length = 0
        self._given_to = 0  # the offset of the end of the last words, or of the start of a call
        self._stopped_at: int | None = None
        self._shown_to = 0  # the text before this offset is being read for the second time
        self._checksum = 0

    def feed(self, chunk: str) -> None:
        if self.stop is None:
            taken = chunk[: self.config.max_chars + 1 - self._length]
            self._length += len(taken)
            self._pieces += self._reader.feed(taken)
            if self._length > self.config.max_chars:
                self._stop_for_length()

    def text(self) -> str:
        return self._reader.text()[: self._stopped_at]

    def length(self) -> int:
        return self._length

    def close(self, end: End) -> None:
        """No more text will come, so what was held back is decided."""
        if len(self._half_character) > 0 and not end.is_cut:
            self._refuse_bytes(self._half_character)
        self._pieces += self._reader.finish(end)

    def take_deltas(self) -> Iterator[str | Call | Withdrawal]:
        """What has been decided since this was last asked, in the order of the text."""
        pieces, self._pieces = self._pieces, []
        for piece in pieces:
            if self.for_view is not None and piece.offset >= self._shown_to:
                self.for_view.append(piece)
            if piece.kind in WORDS:
                yield self._words(piece)
            elif piece.kind is Kind.RESTART:
                yield self._restart()
                yield self._words(Piece(Kind.REASONING, piece.text, 0))
            elif not self._is_outranked:
                yield from self._deltas_of_call(piece)

    def stop_after(self, words: Channel) -> None:
        """A guard has tripped on the last delta. The result must not show how much came with it."""
        fault = None if words.stop is None else words.stop.fault
        unread = self._words_length - (words.length() if fault is None else fault.offset + 1)
        self._stopped_at = self._given_to - unread
        if unread > 0 and self._last_words is not None:
            self._last_words[:] = ["".join(self._last_words)[:-unread]]

    def yield_to_native_calls(self) -> Withdrawal:
        """The provider has sent a call of its own, which outranks any in the text."""
        self._is_outranked = True
        return self._forget_calls(0)

    def take_back(self, characters: int, is_outranked: bool) -> int:
        """Start again without the end of the text, and return how much is kept."""
        self._is_outranked = is_outranked
        if characters == 0:
            return 0
        kept = self.text()[:-characters]
        self._reader, self._length = MessageReader(self.config), 0
        self._pieces = [Piece(Kind.RESTART, "", 0)]
        self._shown_to = len(kept)
        self.feed(kept)
        return len(kept)

    def goes_on_after_calls(self) -> bool:
        """Whether more was written after the last call, so that no cut can have touched it."""
        end = self._calls[-1].end if self._calls and self._open_call is None else None
        return end is not None and self.text()[end:].strip() != ""

    def prose(self) -> str:
        """What the model said, without its calls, reasoning and special tokens."""
        return "".join(self._prose).strip()

    def reasoning(self) -> str:
        return "".join(self._reasoning).strip()

    def _words(self, piece: Piece) -> str:
        self._last_words = None
        if piece.kind is Kind.PROSE or piece.kind is Kind.ANSWER or piece.kind is Kind.REASONING:
            self._last_words = self._reasoning if piece.kind is Kind.REASONING else self._prose
            self._last_words.append(piece.text)
        self._words_length += len(piece.text)
        self._given_to = piece.offset + len(piece.text)
        return piece.text

    def _deltas_of_call(self, piece: Piece) -> list[str | Call | Withdrawal]:
        kind, call = piece.kind, self._open_call
        if kind is Kind.CALL_START:
            self._open_call = Markup(piece.offset)
            self._given_to = piece.offset
            return []
        if call is None:
            is_of_last_call = kind is Kind.GUESS or kind is Kind.LATE_FAULT
            _note(self._calls[-1] if is_of_last_call and self._calls else self.stray_markup, piece)
            return []
        if kind is Kind.NAME:
            call.is_named = True
            return [Call(call, self._new_id(call, piece), piece.text, "")]
        if kind is Kind.ARGUMENTS:
            return [Call(call, arguments=piece.text)]
        if kind is Kind.CALL_END:
            return self._end_call(call, piece.offset)
        _note(call, piece)
        return []

    def _end_call(self, call: Markup, offset: int) -> list[str | Call | Withdrawal]:
        self._open_call, call.end = None, offset
        if call.is_named:
            self._calls.append(call)
            return []
        # No API takes a call without a name in its history, so this one stays text.
        self.stray_markup.is_cut = self.stray_markup.is_cut or call.is_cut
        self.stray_markup.fault = self.stray_markup.fault or call.fault
        markup = Piece(Kind.TOKEN, self._reader.between(call.start, offset), call.start)
        return [Withdrawal(0, (call,)), self._words(markup)]

    def _new_id(self, call: Markup, name: Piece) -> str:
        """The same text gets the same id. Mistral's API takes only nine letters or digits."""
        start = self._calls[-1].start if self._calls else 0
        lead = f"{self._reader.between(start, call.start)}{name.text}"
        self._checksum = crc32(lead.encode(errors="surrogatepass"), self._checksum)
        return f"c{self._checksum:08x}"

    def _restart(self) -> Withdrawal:
        characters, self._words_length = self._words_length, 0
        self._prose, self._reasoning, self._checksum = [], [], 0
        return self._forget_calls(characters)

    def _forget_calls(self, characters: int) -> Withdrawal:
        calls = self._calls if self._open_call is None else [*self._calls, self._open_call]
        self._calls, self._open_call, self.stray_markup = [], None, Markup(0)
        return Withdrawal(characters, tuple(calls))


def _note(markup: Markup, piece: Piece) -> None:
    if piece.kind is Kind.CUT:
        markup.is_cut = True
    elif piece.kind is Kind.GUESS:
        markup.guesses.append(RepairKind(piece.text))
    else:
        markup.fault = markup.fault or piece.text
