"""Whether a value that fails where it stands could be explained by a missing or surplus bracket.

Only the end of the text shows such a slip, and `readings/` then lets the schema mend it. Until
then, `fail_fast` must not take its effects for violations.
"""

from typing import Any

from ..grammar.repairs import Path
from ..schema.shape import ALL_TYPES, Shape, type_of
from .containers import OpenContainer
from .wanted import Wanted


def may_belong_further_out(
    containers: list[OpenContainer], path: Path, value: Any, tried: list[Wanted], is_finished: bool
) -> bool:
    """Whether an enclosing container could take this value, or one of the open ones around it."""
    for depth in range(1, len(path)):
        if containers[depth].finished_entries == 0:
            continue  # a closing bracket is not put right after its opener
        entry = containers[depth + 1] if depth + 1 < len(path) else None
        failed = [one.shape for one in (tried if entry is None else entry.wanted)]
        for outer in range(depth):
            for shape in _places_for(containers[outer], path[depth], path[outer]):
                if shape in failed:
                    continue
                if entry is not None:
                    could_fit = _could_hold(shape, entry, path[depth + 1])
                elif is_finished:
                    could_fit = Wanted(shape, None, containers[0].wanted[0].refused).takes(value)
                else:
                    could_fit = type_of(value) in shape.types
                if could_fit:
                    return True
    return False


def holds_further_in(members: dict[str, Any], key: str | int) -> bool:
    """Whether a missing key stands further in, after where a closing bracket may be missing."""
    for member in members.values():
        while isinstance(member, (dict, list)) and len(member) > 0:
            if isinstance(member, dict) and key in list(member)[1:]:
                return True
            member = list(member.values())[-1] if isinstance(member, dict) else member[-1]
    return False


def may_go_on(closed: OpenContainer, step: str | int, value: Any) -> bool:
    """Whether the entry after a closed object could be one more of that object's members."""
    if isinstance(step, int):
        return isinstance(value, str)  # in a list, a key first shows as a string
    return any(step in form.branch.properties for form in closed.forms)


def may_lack_opener(parent: OpenContainer, step: str | int) -> bool:
    """Whether a string here could be the first key of an object that has no opening brace."""
    # At index 0, the parent's own `[` may have been written for that brace.
    wanted = parent.wanted_by_forms(step) + (parent.wanted if step == 0 else [])
    return any("object" in one.shape.named_types for one in wanted)


def _places_for(outer: OpenContainer, step: str | int, open_step: str | int) -> list[Shape]:
    """Where `outer` could take an entry that was written inside its open one, at `open_step`."""
    branches = [form.branch for form in outer.forms]
    if isinstance(step, int) and isinstance(open_step, int):
        index = open_step + 1
        return [branch.child(index) for branch in branches if index < branch.max_items]
    if isinstance(step, int) or isinstance(open_step, int) or step in _keys_to(outer, open_step):
        return []
    return [
        branch.child(step)
        for branch in branches
        if step in branch.properties or branch.child(step).types != ALL_TYPES
    ]


def _could_hold(shape: Shape, container: OpenContainer, step: str | int) -> bool:
    """Whether a shape has room for the entries of an open container, as far as `step`."""
    if isinstance(step, int):
        return "array" in shape.types
    keys = _keys_to(container, step)
    return any(
        "object" in branch.types and (not branch.properties or branch.properties.issuperset(keys))
        for branch in shape.branches
    )


def _keys_to(container: OpenContainer, step: str) -> list[str]:
    """An object's keys as far as this one, however far the parser has gone on."""
    keys = list(container.value)
    return keys[: keys.index(step) + 1] if step in keys else keys
