"""How a snapshot types the values at one place in a schema, worked out once for each place."""

from __future__ import annotations

from typing import Any, final

from ..schema.base import Schema
from ..schema.shape import Branch, Shape
from ..schema.sketches import Sketcher


@final
class SketchPlan:
    def __init__(self, schema: Schema, shape: Shape, plans: dict[Shape, SketchPlan]) -> None:
        """`plans` holds those made so far, so that a recursive schema has only a few."""
        self.is_free_text: bool = shape.is_free_text
        self._schema = schema
        self._shape = shape
        self._plans = plans
        self._sketchers = {branch: schema.sketcher(branch) for branch in shape.branches}
        self._changes_nothing = not any(self._sketchers.values())
        self._objects = self._only_branch_for("object")
        self._arrays = self._only_branch_for("array")

    def child(self, container: Any, step: str | int) -> SketchPlan | None:
        """The plan for one entry, or None if the schema says nothing of it."""
        only = self._objects if isinstance(container, dict) else self._arrays
        if only is None:
            shape = self._shape
            return self._plan_for(shape.child_among(shape.branches_for(container), step))
        if isinstance(step, int) and step > only.positions:
            step = only.positions  # all the items after a tuple's first ones are alike
        if step in only.children:
            return only.children[step]
        plan = self._plan_for(only.branch.child(step))
        if isinstance(step, int) or step in only.branch.properties:
            only.children[step] = plan
        return plan

    def typed(self, entries: Any, original: Any) -> Any:
        """`entries` is the scalar `original`, or a container of sketches of what that holds."""
        if self._changes_nothing:
            return entries
        sketcher = self._sketcher_for(original)
        return entries if sketcher is None else sketcher.sketch(entries)

    def _sketcher_for(self, original: Any) -> Sketcher | None:
        branches: list[Branch]
        if isinstance(original, (dict, list)):
            only = self._objects if isinstance(original, dict) else self._arrays
            if only is not None:
                return only.sketcher
            branches = self._shape.branches_for(original)
        else:
            branches = [one for one in self._sketchers if one.objection(original) is None]
        return self._sketchers[branches[0]] if branches else None

    def _only_branch_for(self, json_type: str) -> _OnlyBranch | None:
        branches = [branch for branch in self._sketchers if json_type in branch.types]
        if len(branches) != 1:
            return None
        return _OnlyBranch(branches[0], self._sketchers[branches[0]])

    def _plan_for(self, shape: Shape) -> SketchPlan | None:
        if not any(shape.sources):
            return None
        if shape not in self._plans:
            self._plans[shape] = SketchPlan(self._schema, shape, self._plans)
        return self._plans[shape]


@final
class _OnlyBranch:
    """Where a single branch takes objects, or arrays, their content need not be looked at."""

    def __init__(self, branch: Branch, sketcher: Sketcher | None) -> None:
        self.branch = branch
        self.sketcher = sketcher
        self.positions: int = branch.positions
        self.children: dict[str | int, SketchPlan | None] = {}
