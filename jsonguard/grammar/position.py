"""Where in its JSON a text ends, for those who watch the text from outside the grammar."""

from __future__ import annotations

from typing import Final, final

from .repairs import Path
from .tree import Tree


@final
class Position:
    """It holds only until more text is read."""

    def __init__(self, in_string: bool, passage_start: int | None, tree: Tree | None) -> None:
        self.in_string: Final = in_string  # or in a quoted key
        # A passage is one string or key, one block of reasoning, or the prose between two values.
        self.passage_start: Final = passage_start  # None if the text does not end in one
        self._tree: Final = tree

    def item_around(self, offset: int) -> Path | None:
        """The path of the newest item of the innermost value that has been open since `offset`.

        None if that value is not an array.
        """
        tree = self._tree
        if tree is None or (self.passage_start is not None and self.passage_start <= offset):
            return None
        frames = [frame for frame in tree.frames() if frame.start <= offset]
        if not frames or frames[-1].is_object:
            return None
        return tree.newest_path()[: len(frames)]
