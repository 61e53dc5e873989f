"""All that the judge is told about one text."""

from typing import Final, final

from ..grammar.repairs import Path
from ..grammar.values import same
from ..monitors.stop import Stop
from ..scan.candidates import Scan
from ..schema.fit import Fit


@final
class TextFindings:
    def __init__(
        self,
        text: str,
        scan: Scan,
        stop: Stop | None = None,
        skipped: dict[int, list[Path]] | None = None,
        fit: Fit | None = None,
    ) -> None:
        self.text: Final = text  # longer than the scan's own where a runaway was left unread
        self.scan: Final = scan
        self.stop: Final = stop
        # The items that the caller chose to go without, by the offset of their candidate.
        self.skipped: Final = skipped
        self.fit: Final = fit  # of a text that is valid JSON, if it has been checked already

    def with_scan(self, scan: Scan) -> "TextFindings":
        """The same evidence, with another reading of its text."""
        if scan is self.scan:
            return self
        skipped = self.skipped
        if skipped and scan.edited is not None:
            # In a value that now reads differently, the same paths may lead to other items.
            before = {one.start: one.value for one in self.scan.candidates}
            skipped = {
                one.start: skipped[one.start]
                for one in scan.candidates
                if one.start in skipped and same(one.value, before.get(one.start))
            }
        return TextFindings(self.text, scan, self.stop, skipped)
