"""A monitor's answer: the text stops here, and why."""

from typing import Final, final

from ..ending import Ending
from ..grammar.draft import Fault
from ..schema.fit import Violation


@final
class Stop:
    def __init__(
        self,
        ending: Ending | None,
        *,
        answer_end: int | None = None,
        runaway_start: int | None = None,
        fault: Fault | None = None,
        violation: Violation | None = None,
        violation_offset: int = 0,
    ) -> None:
        self.ending: Final = ending  # None leaves the ending as the provider gave it
        # After a runaway, what the model wrote from this offset on is not its answer.
        self.answer_end: Final = answer_end
        # The two differ for whitespace outside strings, which does an answer no harm.
        self.runaway_start: Final = answer_end if runaway_start is None else runaway_start
        self.fault: Final = fault  # a limit, or bytes that are not UTF-8
        self.violation: Final = violation  # why the answer can no longer fit its schema
        self.violation_offset: Final = violation_offset


def stop_for_fault(fault: Fault) -> Stop:
    return Stop(Ending.ABORTED if fault.is_limit else None, fault=fault)
