"""Finds what a schema would accept, and yet ignore or misread.

`{"dryRun": true}` is valid where `dry_run` is optional, but its content would be lost. Unless the
caller allows no repairs, a value with such a loss does not fit.

Nearly all values have none, so the search has to be quick. It leaves out the parts of a schema in
which nothing can be lost, and takes all the values at one shape together, as a column.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from ..grammar.repairs import Path
from .fit import Violation
from .keys import (
    declared_key,
    doubtful_keys,
    grouping_keys,
    misplaced_keys,
    misspelled_keys,
    similar_keys,
)
from .reshaping import key_of_json
from .shape import Branch, Shape
from .strings import accepts_unquoted, decoded, is_loose_json
from .subschemas import FIELD_NAMES

_Column: TypeAlias = tuple[list[Any], Shape]


class Loss(NamedTuple):
    """A value that would be ignored or misread, and the branch that would take it."""

    violation: Violation
    path: Path
    value: Any
    branch: Branch


def fits(value: Any, shape: Shape) -> bool:
    """Whether the schema accepts the value, and loses none of it. It may raise RecursionError."""
    return shape.validator.accepts(value) and not (shape.may_lose and has_loss(value, shape))


def has_loss(value: Any, shape: Shape) -> bool:
    """Whether anything in the value would be lost. It may raise RecursionError."""
    if not shape.may_lose:
        return False
    if type(value) is dict and len(shape.objects) == 1:
        # This is the usual answer, for which a search of its own would cost more than the check.
        pending: list[_Column] = []
        if _in_column([value], shape.objects[0], pending):
            return True
        return bool(pending) and _LossSearch().in_columns(pending)
    return _LossSearch().in_columns([([value], shape)])


def any_has_loss(values: list[Any], shape: Shape) -> bool:
    """`has_loss` for many values of one shape."""
    return shape.may_lose and _LossSearch().in_columns([(values, shape)])


def find_losses(root: Any, root_shape: Shape) -> Iterator[Loss]:
    """Each loss, in the order of the text, with that of an object before those inside it."""
    search = _LossSearch()
    pending: list[tuple[Path, Any, Shape]] = [((), root, root_shape)]
    while pending:
        path, value, shape = pending.pop()
        if not (shape.may_lose and search.in_columns([([value], shape)])):
            continue
        branch = search.branches_taking(value, shape)[0]
        for violation in _reasons(value, branch):
            yield Loss(violation._replace(path=path + violation.path), path, value, branch)
        if isinstance(value, (dict, list)):
            entries = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [((*path, step), one, branch.child(step)) for step, one in entries][::-1]


class _LossSearch:
    def __init__(self) -> None:
        self._in_unions: dict[tuple[int, Shape], bool] = {}

    def in_columns(self, pending: list[_Column]) -> bool:
        """Whether any of these values has a loss. The list is used up."""
        while pending:
            values, shape = pending.pop()
            for kind, branches in shape.losing_branches:
                column = [value for value in values if type(value) is kind]
                if not column:
                    continue
                if len(branches) == 1:
                    is_lost = _in_column(column, branches[0], pending)
                else:
                    is_lost = self._in_union(column, shape, pending)
                if is_lost:
                    return True
        return False

    def branches_taking(self, value: Any, shape: Shape) -> list[Branch]:
        """The branches that the value is most likely meant for. There is always at least one."""
        branches = dict(shape.losing_branches)[type(value)]
        if len(branches) == 1:
            return branches
        if not isinstance(value, (dict, list)):
            return [branch for branch in branches if branch.objection(value) is None] or branches
        likely = shape.branches_for(value)
        if isinstance(value, dict):
            likely = [branch for branch in likely if not branch.missing(value)] or likely
        if len(likely) == 1:
            return likely
        taking = [one for one in likely if one.validator.accepts(value)] or likely
        if isinstance(value, list):
            return taking
        known = {branch: _count_known_keys(value, branch) for branch in likely}
        most = max(known[branch] for branch in taking)
        return [branch for branch in taking if known[branch] == most]

    def _in_union(self, values: list[Any], shape: Shape, pending: list[_Column]) -> bool:
        columns: dict[Branch, list[Any]] = {}
        key, tagged = shape.discriminator
        for value in values:
            tag = value.get(key) if type(value) is dict else None
            if type(tag) is str and tag in tagged:
                columns.setdefault(tagged[tag], []).append(value)
                continue
            branches = self.branches_taking(value, shape)
            if type(value) is dict and _fills_a_fuller_branch(value, branches[0], shape):
                return True
            if len(branches) == 1:
                columns.setdefault(branches[0], []).append(value)
            elif self._in_each_branch(value, branches, shape):
                return True
        return any(_in_column(column, branch, pending) for branch, column in columns.items())

    def _in_each_branch(self, value: Any, branches: list[Branch], shape: Shape) -> bool:
        """The answers are kept, since a recursive union would ask for them again and again."""
        key = (id(value), shape)
        if key not in self._in_unions:
            self._in_unions[key] = all(self._in_branch(value, branch) for branch in branches)
        return self._in_unions[key]

    def _in_branch(self, value: Any, branch: Branch) -> bool:
        pending: list[_Column] = []
        return _in_column([value], branch, pending) or self.in_columns(pending)


def _in_column(values: list[Any], branch: Branch, pending: list[_Column]) -> bool:
    """Whether any of these values of one type is at fault. What they hold joins `pending`."""
    for check in branch.loss_checks:
        if any(map(check.applies_to, values)):
            return True
    kind = type(values[0])
    if kind is dict:
        return _in_objects(values, branch, pending)
    if kind is list:
        first = branch.positions
        for index in range(first):
            pending.append(
                ([one[index] for one in values if index < len(one)], branch.child(index))
            )
        if branch.child(first).may_lose:
            rests = [one[first:] for one in values] if first else values
            pending.append((list(chain.from_iterable(rests)), branch.child(first)))
        return False
    return branch.held_json is not None and any(_misreads_json(one, branch) for one in values)


def _in_objects(objects: list[dict[str, Any]], branch: Branch, pending: list[_Column]) -> bool:
    for key, shape in branch.losing_properties:
        pending.append(([one[key] for one in objects if key in one], shape))
    if branch.has_losing_others:
        others: dict[Shape, list[Any]] = {}
        for key, member in chain.from_iterable(map(dict.items, objects)):
            if key not in branch.properties:
                others.setdefault(branch.child(key), []).append(member)
        pending += [(members, shape) for shape, members in others.items()]
    if branch.nested_strays and any(any(misplaced_keys(one, branch)) for one in objects):
        return True
    if not branch.may_ignore_members:
        return False
    if 1 in map(len, objects) and any(key_of_json(one, branch) for one in objects):
        return True
    # `_reasons` is slow, so it is asked only if the stray keys of the whole column give cause.
    unknown = set().union(*objects) - branch.properties
    is_suspect = bool(unknown) and (
        any(declared_key(key, branch) or similar_keys(key, branch) for key in unknown)
        or any(map(branch.properties.isdisjoint, objects))
        or any(type(one[key]) is dict for one in objects for key in unknown.intersection(one))
    )
    return is_suspect and any(True for one in objects for _ in _reasons(one, branch))


def _reasons(value: Any, branch: Branch) -> Iterator[Violation]:
    """What the branch would lose of this value itself, and not of its entries."""
    for check in branch.loss_checks:
        if check.applies_to(value):
            yield Violation((), check.message, check.keyword)
    if _misreads_json(value, branch):
        yield Violation((), "the JSON in the string does not fit as it stands", "contentSchema")
    if not isinstance(value, dict):
        return
    for path in sorted(misplaced_keys(value, branch)):
        message = f"the key is not in the schema here, but one level {'up' if path[1:] else 'down'}"
        yield Violation(path, message, "additionalProperties")
    if not branch.may_ignore_members:
        return
    misspelled = doubtful_keys(value, branch) | misspelled_keys(value, branch)
    for key, declared in misspelled.items():
        message = f"the key is not in the schema, and may be meant for {declared!r}"
        yield Violation((key,), message, "additionalProperties")
    if not misspelled and _is_foreign(value, branch):
        message = f"the object has none of the properties {sorted(branch.properties)[:30]}"
        yield Violation((), message, "properties")
    else:
        for key in grouping_keys(value, branch):
            message = "the key is not in the schema, and holds properties that belong beside it"
            yield Violation((key,), message, "additionalProperties")
    if (holder := key_of_json(value, branch)) is not None:
        message = "the string is JSON with properties that belong beside it"
        yield Violation((holder,), message, "contentMediaType")


def _is_foreign(members: dict[str, Any], branch: Branch) -> bool:
    """Whether the object has members, and none that the branch knows."""
    if not (members and branch.may_ignore_all_members and branch.properties.isdisjoint(members)):
        return False
    if not any(map(branch.provides_for, members)):
        return True
    # Other keys are welcome, so only a plain wrapper around the wanted object is suspect.
    key, inner = next(iter(members.items()))
    is_wrapper = len(members) == 1 and isinstance(inner, dict) and branch.takes_anything_at(key)
    return is_wrapper and bool(inner) and branch.properties.issuperset(inner)


def _misreads_json(value: Any, branch: Branch) -> bool:
    shape = branch.held_json
    if shape is None or not isinstance(value, str):
        return False
    try:
        held = decoded(value)
    except ValueError:
        return is_loose_json(value)  # the schema refuses any other text for itself
    return not fits(held, shape)


def _count_known_keys(members: dict[str, Any], branch: Branch) -> int:
    """How many of the object's keys the branch reads, in any spelling. A map reads them all."""
    if not branch.properties:
        return len(members)
    return sum(key in branch.properties or bool(declared_key(key, branch)) for key in members)


def _fills_a_fuller_branch(members: dict[str, Any], taking: Branch, shape: Shape) -> bool:
    """Whether a model would drop members that another one refuses only for quotes around them."""
    kept = taking.properties.intersection(members)
    if len(kept) == len(members) or not taking.keyword(FIELD_NAMES):
        return False
    return any(
        branch.properties.intersection(members) > kept
        and not branch.missing(members)
        and all(accepts_unquoted(member, branch.child(key)) for key, member in members.items())
        for branch in shape.objects
    )
