"""The paths that views take: `"orders.*.lines"`, or a tuple of keys and indexes."""

import difflib
from typing import TypeAlias

from ..options.config import Config
from ..schema.base import Schema
from ..schema.shape import Branch
from ..schema.subschemas import describe_types

PathLike: TypeAlias = str | tuple[str | int, ...]


def steps_of(path: PathLike) -> tuple[str, ...]:
    if isinstance(path, str):
        return tuple(path.split(".")) if path else ()
    if isinstance(path, tuple):
        return tuple(map(str, path))
    raise TypeError(f"a path is a dotted string or a tuple, not {type(path).__name__}")


def why_path_cannot_exist(steps: tuple[str, ...], json_type: str, config: Config) -> str | None:
    """What shows that no answer has a value of this type at this path, if anything does."""
    reasons = []
    if config.schema is not None or config.tools is None:
        reasons.append(_against_schema(steps, json_type, config.schema))
    if config.tools is not None and not steps:
        reasons.append(
            None if json_type == "array" else "with tools, the root is the list of calls"
        )
    elif config.tools is not None and not _is_index(steps[0]):
        reasons.append('with tools, a path starts with the index of the call, or "*"')
    elif config.tools is not None:
        reasons += [_against_schema(steps[1:], json_type, one) for one in config.tools.values()]
    return reasons[0] if reasons and all(reasons) else None


def _against_schema(steps: tuple[str, ...], json_type: str, schema: Schema | None) -> str | None:
    if schema is None:
        return None
    branches = schema.layout.branches
    for step in steps:
        inner = [found for branch in branches for found in _branches_at(branch, step, schema)]
        if not inner:
            keys = sorted({key for branch in branches for key in branch.properties})
            return f"the schema has no {step!r} there" + (f", only {keys}" if keys else "")
        branches = inner
    types = frozenset(name for branch in branches for name in branch.types)
    return None if json_type in types else f"the schema has {describe_types(types)} there"


def _branches_at(branch: Branch, step: str, schema: Schema) -> list[Branch]:
    found = []
    if "array" in branch.types and _is_index(step):
        # The schemas of a tuple's first items differ from that of the rest.
        indexes = range(branch.positions + 1) if step == "*" else [int(step)]
        found += [inner for index in indexes for inner in branch.child(index).branches]
    if "object" in branch.types and not _is_unexpected_key(branch, step, schema):
        found += branch.child(step).branches
    return found


def _is_unexpected_key(branch: Branch, key: str, schema: Schema) -> bool:
    """A model drops a key that it lacks. A JSON Schema allows it, but a near miss is a typo."""
    if key in branch.properties or not branch.properties:
        return False
    if branch.keyword("additionalProperties") or branch.keyword("patternProperties"):
        return False  # the schema says for itself what other keys may hold
    return schema.makes_objects or bool(difflib.get_close_matches(key, branch.properties, 1, 0.8))


def _is_index(step: str) -> bool:
    return step == "*" or (step.isascii() and step.isdigit())
