"""What came of checking one value against a schema."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, final

from ..grammar.repairs import Path, RepairKind
from .coerced import Coerced, Coercion
from .violations import Violation

_NEED_THE_WHOLE: Final = (RepairKind.UNWRAPPED, RepairKind.SINGLE_ITEM, RepairKind.WRAPPED_IN_LIST)


@final
class Fit:
    def __init__(
        self, value: Any, data: Any, explain: Callable[[], list[Violation]] | None = None
    ) -> None:
        """`explain` is given for a value that does not fit."""
        self.ok = explain is None
        self.value = value  # the typed value, if `ok`
        self.data = data  # the plain JSON, after any repairs
        self.repairs: tuple[Coercion, ...] = ()  # each one's kind and path
        self._explain = explain
        self._coerced: Coerced | None = None

    def violations(self) -> list[Violation]:
        """Why the value does not fit. This costs more than the verdict, so it is done on demand."""
        return self._explain() if self._explain else []

    def after(self, coerced: Coerced) -> Fit:
        """This verdict, with the record of how its data came from what the model wrote."""
        self.repairs = tuple((kind, path) for kind, path, _ in coerced.repairs())
        self._coerced = coerced
        return self

    @property
    def is_reshaped(self) -> bool:
        """Whether it took more than plain coercions."""
        return self._coerced is not None and self._coerced.is_reshaped

    @property
    def is_lone_item(self) -> bool:
        """Whether all that the model wrote was taken as the only item of a list."""
        return self._coerced is not None and self._coerced.has_at_root(RepairKind.WRAPPED_IN_LIST)

    def written_path(self, path: Path) -> Path:
        """Where the model wrote what is at `path` in `data`."""
        return path if self._coerced is None else self._coerced.written_path(path)

    def repaired_path(self, written: Path) -> Path:
        """Where in `data` to find what the model wrote at `written`."""
        return written if self._coerced is None else self._coerced.repaired_path(written)

    def relies_on_end(self, newest_path: Path | None, in_string: bool = False) -> bool:
        """Whether a repair would be wrong if the text had gone on from the value at this path.

        "12" may be the start of "1250", and a list of one the start of a longer list. With no
        path, any value may be the one that was cut.
        """
        for kind, _, written in self._coerced.repairs() if self._coerced else ():
            if in_string and written == newest_path:
                return True
            is_open = newest_path is None or written == newest_path[:-1][: len(written)]
            if is_open and kind in _NEED_THE_WHOLE:
                return True
        return False
