"""All that the judge is told about one text."""

from typing import Final, final

from ..grammar.repairs import Path
from ..monitors.stop import Stop
from ..scan.results import Scan


@final
class Evidence:
    def __init__(
        self,
        text: str,
        scan: Scan,
        stop: Stop | None = None,
        skipped: dict[int, list[Path]] | None = None,
    ) -> None:
        self.text: Final = text  # longer than the scan's own where a runaway was left unread
        self.scan: Final = scan
        self.stop: Final = stop
        # The items that the caller chose to go without, by the offset of their candidate.
        self.skipped: Final = skipped
