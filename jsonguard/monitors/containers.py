"""The ways in which an open container may still turn out to fit its schema.

It may be the wanted value, or the only item or list that the wanted value lacks a container for:
those are its `forms`. Or it may be only a container around the wanted value: those are its
`wrapped`. The rules for both come from `schema/reshaping.py`.
"""

from typing import Any, Final, final

from ..grammar.repairs import Path
from ..schema import reshaping
from ..schema.base import Violation
from ..schema.shape import describe_types, type_of
from .wanted import Form, Wanted

# Lists here are shared between containers, so they are replaced and never changed.
NOTHING: Final[list[Wanted]] = []


@final
class OpenContainer:
    """Follows one object or array. Its entries narrow down what it may be."""

    def __init__(self, path: Path, value: Any, wanted: list[Wanted]) -> None:
        self.path: Final = path
        self.value: Final = value  # the parser's own, which may be ahead of the changes seen here
        self.wanted: Final = wanted
        self.finished_entries = 0
        self.may_be_left_out = False  # an optional field may yet turn out to be `{}`
        # Why it is not the wanted value itself. This is reported if nothing else saves it.
        self.doubt: Violation | None = None
        self._payloads = NOTHING  # those of `wrapped` that the newest entry may hold
        self._labelled = NOTHING  # those for which it may be an envelope's label
        self._members: dict[str, Any] | None = None  # kept only while it may be a wrapper

        is_object = isinstance(value, dict)
        forms = wanted[0].forms(is_object)
        for index in range(1, len(wanted)):
            forms = forms + [form for form in wanted[index].forms(is_object) if form not in forms]
        self.forms = forms
        self.wrapped = wanted if wanted[0].may_be_wrapped_in(is_object) else NOTHING
        if len(forms) == 0:
            self.doubt = wrong_type(path, wanted, type_of(value))

    def is_ruled_out(self) -> bool:
        """Whether no way is left."""
        return len(self.forms) == 0 and len(self.wrapped) == 0

    def begin_entry(self, step: str | int, value: Any) -> None:
        """Keep the ways that allow an entry here. An open `value` counts only by its type."""
        if len(self.wrapped) > 0:
            self._narrow_wrapped(step, value)
        for form in self.forms:
            if not _allows(form, step):
                reason = _not_allowed(self.path, step, self.forms)
                self._keep([one for one in self.forms if _allows(one, step)], reason)
                return

    def wanted_at(self, step: str | int) -> list[Wanted]:
        """What the entry that has just begun may have to fit."""
        wanted = self.wanted_by_forms(step)
        if len(self._labelled) > 0:
            anything = self._labelled[0].shape.shapes.anything
            wanted = [*wanted, Wanted(anything, None, self._labelled[0].refused)]
        if len(self._payloads) > 0:
            wanted = wanted + [one for one in self._payloads if one not in wanted]
        return wanted

    def wanted_by_forms(self, step: str | int) -> list[Wanted]:
        """What an entry would have to fit, if this is no wrapper."""
        if len(self.forms) == 1:
            return self.forms[0].entry(step).wanted
        return [wanted for form in self.forms for wanted in form.entry(step).wanted]

    def may_leave_out(self, step: str | int) -> bool:
        """Whether a placeholder here would be dropped."""
        return any(form.entry(step).is_optional for form in self.forms)

    def admits(self, step: str | int, scalar: object) -> bool:
        """Whether it has one form, which takes this scalar as it stands. That is the usual case."""
        if len(self.forms) != 1:
            return False
        wanted = self.forms[0].entry(step).wanted
        return len(wanted) > 0 and wanted[0].admits(scalar)

    def check_scalar(self, step: str | int, value: Any) -> None:
        """Keep the ways that allow this finished scalar as the newest entry."""
        for form in self.forms:
            if not form.entry(step).takes(value):
                reason = _wrong_scalar((*self.path, step), self.wanted_by_forms(step), value)
                self._keep([one for one in self.forms if one.entry(step).takes(value)], reason)
                break
        if len(self.forms) == 0 and len(self.wrapped) > 0:
            self._payloads = [one for one in self._payloads if one.takes(value)]
            self.wrapped = self._payloads + [w for w in self._labelled if w not in self._payloads]

    def check_finished(self) -> Violation | None:
        """Why the container cannot fit, now that it is closed."""
        violation = self.doubt
        for form in self.forms:
            lack = _incomplete(self.path, self.value, form)
            if lack is None:
                return None
            violation = violation or lack
        if self.may_be_left_out and len(self.value) == 0:
            return None
        return None if any(wanted.takes(self.value) for wanted in self.wanted) else violation

    def _keep(self, forms: list[Form], reason: Violation) -> None:
        """The reason that counts is the one which ends the schema's own forms, if it had any."""
        ends_own = any(one.is_own for one in self.forms) and not any(one.is_own for one in forms)
        if self.doubt is None and (ends_own or len(forms) == 0):
            self.doubt = reason
        self.forms = forms

    def _narrow_wrapped(self, step: str | int, value: Any) -> None:
        if isinstance(step, int):
            self.wrapped = self._payloads = self.wrapped if step == 0 else NOTHING
        elif len(self.wrapped) == 1 and self.wrapped[0].is_plain_field(step, value):
            self.wrapped = self._payloads = self._labelled = NOTHING
        else:
            self._narrow_by_member(step, value)

    def _narrow_by_member(self, key: str, value: Any) -> None:
        members = self._members = self._members or {}
        members[key] = value if not isinstance(value, (dict, list)) else type(value)()
        self._payloads, self._labelled, possible = [], [], []
        for one in self.wrapped:
            others = reshaping.keys_but_labels(members, one.shape)
            is_alone = len(members) == 1
            has_payload = (is_alone or len(others) == 1) and reshaping.may_be_payload(
                key if is_alone else others[0], members, one.shape, one.name
            )
            if has_payload and (is_alone or others[0] == key):
                self._payloads.append(one)
            if key not in others and (has_payload or len(others) == 0):
                self._labelled.append(one)
            if has_payload or len(others) == 0:
                possible.append(one)
        self.wrapped = possible


def wrong_type(path: Path, wanted: list[Wanted], kind: str) -> Violation:
    """The violation of a value of this JSON type, where none of the wanted shapes takes it."""
    types = frozenset(name for one in wanted[:1] for name in one.shape.types)
    return Violation(path, f"expected {describe_types(types)}, got {kind}", "type")


def _allows(form: Form, step: str | int) -> bool:
    if isinstance(step, int) and step >= form.max_items:
        return False
    return len(form.entry(step).wanted) > 0


def _not_allowed(path: Path, step: str | int, forms: list[Form]) -> Violation:
    if isinstance(step, str):
        return Violation((*path, step), "is not allowed here", "additionalProperties")
    if step >= forms[0].max_items:
        return Violation(path, f"has more than {step} items", "maxItems")
    return Violation((*path, step), "is not allowed here", "items")


def _wrong_scalar(path: Path, wanted: list[Wanted], value: Any) -> Violation:
    objections = [branch.objection(value) for one in wanted for branch in one.shape.branches]
    found = [objection for objection in objections if objection is not None]
    expected = " or ".join(dict.fromkeys([objection.expected for objection in found]))
    # Of a union's branches, one that has the right type is the one that was meant.
    keywords = [objection.keyword for objection in found if objection.keyword != "type"]
    return Violation(path, f"expected {expected}, got {value!r}", (keywords or ["type"])[0])


def _incomplete(path: Path, value: Any, form: Form) -> Violation | None:
    if isinstance(value, list):
        if len(value) >= form.min_items:
            return None
        return Violation(path, f"has fewer than {form.min_items} items", "minItems")
    key = form.missing_key(value)
    if key is None:
        return None
    return Violation((*path, key), "is required, but its object was closed", "required")
