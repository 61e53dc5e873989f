"""What a schema wants of a value, in the form that the monitors need for every token.

Asking a `Shape` is slow beside parsing, so each answer is worked out once and kept here.
"""

from functools import lru_cache
from typing import Any, Final, final

from ..grammar.repairs import RepairKind
from ..schema import reshaping
from ..schema.coercion import coerce
from ..schema.shape import Branch, Shape


@final
class Wanted:
    """A shape that a value may have to fit, and the key that the value would stand under."""

    def __init__(self, shape: Shape, name: str | None, refused: frozenset[RepairKind]) -> None:
        targets = reshaping.targets_of(shape, refused)
        self.shape: Final = shape
        self.name: Final = name
        self.refused: Final = refused
        self.longest_string: Final = targets.longest_string
        self._may_be_in_list = RepairKind.SINGLE_ITEM not in refused
        self._may_be_in_object = RepairKind.UNWRAPPED not in refused
        self._unlimited_types = shape.unlimited_types
        self._words = shape.admitted_words
        self._fields = targets.fields
        self._plain_fields: dict[tuple[str, type], bool] = {}
        self._forms: tuple[list[Form], list[Form]] | None = None  # the schema may be recursive

    def admits(self, scalar: object) -> bool:
        """Whether a scalar may fit as it stands."""
        if type(scalar) in self._unlimited_types:
            return True
        if isinstance(scalar, str) and scalar in self._words:
            return True
        return self.shape.admits(scalar)

    def takes(self, value: Any) -> bool:
        """Whether a finished value may fit, with no repair of a refused kind."""
        if not isinstance(value, (dict, list)) and self.admits(value):
            return True
        coerced = coerce(value, self.shape, self.name)
        return coerced.may_fit and not coerced.needs_any(self.refused)

    def forms(self, is_object: bool) -> "list[Form]":
        """What an object, or else an array, that is written here may turn out to be."""
        if self._forms is None:
            self._forms = _forms_of(self.shape, self.refused)
        return self._forms[0] if is_object else self._forms[1]

    def may_be_wrapped_in(self, is_object: bool) -> bool:
        """Whether an object, or else an array, that is written here may be only a wrapper."""
        return self._may_be_in_object if is_object else self._may_be_in_list

    def is_plain_field(self, key: str, value: object) -> bool:
        """Whether this member is a field that no wrapper around the wanted value could have."""
        member = (key, type(value))
        known = self._plain_fields.get(member)
        if known is None and key in self._fields:
            known = not reshaping.may_be_in_wrapper(key, type(value), self.shape, self.name)
            self._plain_fields[member] = known
        return known is True


@final
class Entry:
    """What one form wants of a member or an item. With nothing wanted, it is not allowed."""

    def __init__(self, wanted: list[Wanted], is_optional: bool) -> None:
        self.wanted: Final = wanted
        self.is_optional: Final = is_optional  # whether a placeholder here would be left out

    def takes(self, scalar: object) -> bool:
        """Whether a finished scalar may fit or be left out."""
        for wanted in self.wanted:
            if wanted.takes(scalar):
                return True
        return self.is_optional and reshaping.is_placeholder(scalar)


@final
class Form:
    """One branch of a schema that a written container may belong to."""

    def __init__(self, branch: Branch, shape: Shape, refused: frozenset[RepairKind]) -> None:
        self.branch: Final = branch
        self.is_own: Final = branch in shape.branches  # as opposed to reached by reshaping
        self.min_items: Final = int(branch.min_items)
        self.max_items: Final = float(branch.max_items)
        self._positions = branch.positions
        self._barred_keys = reshaping.targets_of(shape, refused).barred_keys(branch)
        self._needed_keys = branch.needed_keys
        self._refused = refused
        self._entries: dict[str | int, Entry] = {}

    def entry(self, step: str | int) -> Entry:
        """What it wants at this key or index."""
        if isinstance(step, int) and step > self._positions:
            step = self._positions
        entry = self._entries.get(step)
        if entry is None:
            entry = self._item(step) if isinstance(step, int) else self._member(step)
            # Other keys are the model's own, and there is no end to them.
            if isinstance(step, int) or step in self.branch.properties:
                self._entries[step] = entry
        return entry

    def missing_key(self, members: dict[str, Any]) -> str | None:
        """The first required key that a finished object lacks."""
        for keys in self._needed_keys:
            if keys[0] not in members and members.keys().isdisjoint(keys):
                return keys[0]
        return None

    def _item(self, index: int) -> Entry:
        shape = self.branch.child(index)
        return Entry([Wanted(shape, None, self._refused)] if shape.branches else [], False)

    def _member(self, written: str) -> Entry:
        branch, refused = self.branch, self._refused
        keys = [] if written in self._barred_keys else [written]
        if len(keys) > 0 and RepairKind.KEY_SPELLING not in refused:
            respelled = reshaping.declared_key(written, branch)
            keys += [] if respelled is None else [respelled]
        wanted = [Wanted(branch.child(k), k, refused) for k in keys if branch.child(k).branches]
        is_optional = any(reshaping.may_leave_out(key, branch) for key in keys)
        return Entry(wanted, is_optional and RepairKind.PLACEHOLDER not in refused)


@lru_cache(4096)
def _forms_of(shape: Shape, refused: frozenset[RepairKind]) -> tuple[list[Form], list[Form]]:
    targets = reshaping.targets_of(shape, refused)
    return (
        [Form(branch, shape, refused) for branch in targets.objects],
        [Form(branch, shape, refused) for branch in targets.arrays],
    )
