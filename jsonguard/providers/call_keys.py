"""Tells parallel calls apart, also where servers omit the index or always send 0."""

from .blocks import Blocks, OpenBlock


class CallKeys:
    """Knows each call of one response by its index and by its id."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._by_index: dict[int | None, OpenBlock] = {}
        self._by_id: dict[tuple[int | None, str], OpenBlock] = {}

    def block_of(self, index: int | None, call_id: str, name: str, position: int) -> OpenBlock:
        """The block of the call that a part, at this position in its list, belongs to."""
        block = self._by_id.get((index, call_id), self._by_index.get(index))
        has_new_id = call_id != "" and (index, call_id) not in self._by_id
        # Without an index, a name starts a call unless a known id leads its list.
        is_unnumbered_call = index is None and (position > 0 or not call_id)
        if block is None or (name and (has_new_id or is_unnumbered_call)):
            block = self._blocks.open(None, "call")
        self._by_index[index] = block
        if call_id:
            self._by_id[index, call_id] = block
        return block
