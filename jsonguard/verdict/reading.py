"""One text on its way through the parser to a verdict. Compiled, since every token passes here."""

from dataclasses import replace
from typing import Any, final

from ..config import Config
from ..ending import BLOCKED, End, Ending
from ..grammar.repairs import Path, RepairKind
from ..grammar.tree import RESET, Change
from ..monitors.fail_fast import FailFastMonitor
from ..monitors.runaway import Runaway, explain_cut
from ..result import Problem, Result
from ..scan.candidate import Candidate
from ..scan.reader import Reader
from ..schema.base import Violation
from . import problems
from .judge import Judge


@final
class Reading:
    def __init__(self, config: Config, live: bool, announce: bool = False) -> None:
        self.config = config
        self.skipped: list[Path] = []
        self._live = live
        self._announce = announce
        self._changes: list[Change] = []
        self._watch = _doom_watch(config) if live else None
        self._watched: Candidate | None = None
        self._violation: Violation | None = None
        self._violation_at = 0
        self.reader = Reader(config.grammar, live, announce or self._watch is not None)

    def feed(self, chunk: object) -> None:
        if self._watch is not None:
            self._feed_watched(chunk)
        else:
            self._feed(chunk)

    def _feed(self, chunk: object) -> None:
        if isinstance(chunk, str):
            self.reader.feed(chunk)
        elif isinstance(chunk, (bytes, bytearray, memoryview)):
            self.reader.feed_bytes(bytes(chunk))
        else:
            raise TypeError(f"expected str or bytes, not {type(chunk).__name__}")

    def take_changes(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes + self.reader.finder.stage.take_changes()

    def doom(self, violation: Violation, offset: int) -> None:
        """Stop here: the answer can no longer fit its schema."""
        self._violation = violation
        self._violation_at = offset
        self.reader.stop()

    def stopped_as(self) -> Ending | None:
        """The ending, if one of our own guards has stopped this text."""
        runaway, fault = self.reader.runaway, self.reader.fault
        if runaway is not None:
            return Ending(runaway.kind)
        is_aborted = self._violation is not None or (fault is not None and fault.is_limit)
        return Ending.ABORTED if is_aborted else None

    def close(self, end: End) -> Result[Any]:
        reader = self.reader
        in_string = reader.in_string()
        if not reader.stopped or reader.runaway is not None:
            reader.finish()
        text = reader.transcript.text()
        runaway, fault = reader.runaway, reader.fault
        overruling: list[Problem] = []
        if fault is not None:
            if self._live:
                text = text[: fault.offset + 1]  # what came with it depends on the chunking
                runaway = explain_cut(text, self.config.grammar, False)
            overruling = [problems.of_fault(fault, text)]
        elif self._violation is not None:
            overruling = [problems.of_violation(self._violation, text, self._violation_at)]
        elif runaway is None and not self.has_closed_value():
            runaway = explain_cut(text, self.config.grammar, in_string)
        ending = self.stopped_as() if runaway is None else Ending(runaway.kind)
        if ending is not None and end.ending not in BLOCKED:
            end = replace(end, ending=ending)
        return self._judge(text, end, runaway).verdict(problems.of_ending(end) or overruling)

    def has_closed_value(self) -> bool:
        finder = self.reader.finder
        return finder.current is None and any(one.is_closed() for one in finder.candidates)

    def _judge(self, text: str, end: End, runaway: Runaway | None) -> Judge:
        if runaway is None or runaway.start >= len(text) or self.reader.fault is not None:
            return Judge(self.reader, text, end, self.config, self.skipped)
        # What the model wrote in its loop is no part of the answer.
        before = Reader(self.config.grammar, False)
        before.feed(text[: runaway.start])
        before.finish()
        judge = Judge(before, text, end, self.config, self.skipped)
        if before.finder.current is None and before.finder.candidates:
            judge.repairs.add(RepairKind.PROSE, runaway.start)
        return judge

    def _feed_watched(self, chunk: object) -> None:
        """Feed a character at a time, so that any chunking is stopped at the same offset."""
        if not isinstance(chunk, (str, bytes)):
            self._feed(chunk)
            return
        finder = self.reader.finder
        for i in range(len(chunk)):
            if self.reader.stopped:
                return
            self._feed(chunk[i : i + 1])
            if finder.stage.has_changes():
                changes = finder.stage.take_changes()
                if self._announce:
                    self._changes.extend(changes)
                self._watch_changes(changes)

    def _watch_changes(self, changes: list[Change]) -> None:
        shown = self.reader.finder.stage.shown
        # After prose, a candidate may be an example or an echo of the schema, and not the answer.
        if shown is None or not shown.opens_text:
            return
        if shown is not self._watched:
            self._watched = shown
            self._watch = _doom_watch(self.config)
            changes = _since_last_root_reset(changes)
        assert self._watch is not None
        for change in changes:
            violation = self._watch.see(change)
            if violation is not None:
                self.doom(violation, change.offset)
                return


def _doom_watch(config: Config) -> FailFastMonitor | None:
    policy = config
    if config.schema is None or not policy.fail_fast or policy.multiple != "reject":
        return None
    return FailFastMonitor(config.schema.shape, may_repair=policy.repair != "none")


def _since_last_root_reset(changes: list[Change]) -> list[Change]:
    resets = [
        i for i, change in enumerate(changes) if change.kind == RESET and change.value is None
    ]
    return changes[resets[-1] + 1 :] if resets else changes
