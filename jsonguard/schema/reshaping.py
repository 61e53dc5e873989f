"""The rules for reading a value of the wrong shape as the one that its schema wants.

Each rule says where a reshaping may be tried at all. `coercion.py` tries them and accepts a unique
fit.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from .shape import ALL_TYPES, Branch, Shape
from .spelling import by_plain_key, plain_key, words_of
from .strings import looks_like_json
from .violations import describes_a_field, is_echo

# A key with one of these words in it, or that is one of the others, says that it holds no answer.
_NO_ANSWER_WORDS = frozenset(
    "error errors err exception exceptions failure failed refusal refused warning warnings not "
    "example examples invalid wrong incorrect previous old exclude excluded rejected removed "
    "deleted sample template draft original".split()
)
_NO_ANSWER_KEYS = frozenset(
    "fault detail problem before thinking thought thoughts reasoning unknown no never without "
    "avoid".split()
)
_ITEM_KEYS = ("item", "items")

# An envelope is a tool call, or a schema with values in it: one payload, with labels beside it.
_CALL_PAYLOADS = frozenset(
    "arguments args parameters params input function tool_input toolInput action_input "
    "function_call schema".split()
)
_SCHEMA_PAYLOADS = frozenset(("properties", "items", "value"))
_CALL_LABELS = frozenset(
    "name id call_id tool tool_name toolName toolCallId function action recipient_name".split()
)
_ENVELOPE_TYPES = ALL_TYPES | {"function", "function_call", "tool_call", "tool_use"}
_LABEL_TYPES: dict[str, type] = {
    **dict.fromkeys(_CALL_LABELS, str),
    **dict.fromkeys(("type", "title", "description", "$schema", "$id"), str),
    **{"required": list, "additionalProperties": bool, "$defs": dict, "definitions": dict},
}
# These are so common as fields that a schema which declares one still lets it be a label.
_SHARED_LABELS = ("name", "type", "title", "description")

# Signs that a string holds several items, in words or in a notation of its own, or says "none".
_NOT_ONE_ITEM = re.compile(r'[,;|\n\t，、；"]| (?:and|or|&|/|\+) |[.!?] \w|</|^\(|^[Nn]o ')
_NOTHING = frozenset(("", "null", "none", "nil", "n/a", "na", "-", "undefined", "unknown", "empty"))


class Targets:
    """What a value at one shape could be put into."""

    def __init__(self, shape: Shape) -> None:
        # The shape of the only item, for each list that may have just one.
        self.items = _only_items(shape)
        # The key and the shape of the list, for each object that needs nothing but its one list.
        self.lists = [found for branch in shape.branches if (found := _only_list(branch))]
        held_items = [item for _, held in self.lists for item in _only_items(held)]
        # The branches that a written object may turn out to belong to.
        self.objects = [b for one in (shape, *self.items, *held_items) for b in one.objects]
        self.fields = frozenset(key for branch in self.objects for key in branch.properties)
        # A wrapper is known by what it holds. A map's keys are data, so none is a wrapper.
        self.may_be_wrapped = "array" in shape.types or bool(self.fields)
        self.titles = {plain_key(t) for b in self.objects for t in b.keyword("title")}


@lru_cache(4096)
def targets_of(shape: Shape) -> Targets:
    """The shape's targets, worked out once."""
    return Targets(shape)


def is_placeholder(value: Any) -> bool:
    """Whether a model writes this for a field that it has nothing to say about."""
    return value is None or value in ("", "null", {})


def may_leave_out(key: str, branch: Branch) -> bool:
    """Whether `key` is an optional field."""
    is_field = key in branch.properties and bool(branch.child(key).branches)
    return is_field and not any(key in keys for keys in branch.needed_keys)


def declared_key(key: str, branch: Branch) -> str | None:
    """The one property that an undeclared key spells in another style."""
    if key in branch.properties or not branch.properties:
        return None
    # A field that pydantic takes under two such names is one field.
    alike = branch.distinct_fields(branch.spellings.get(plain_key(key), []))
    return alike[0] if len(alike) == 1 else None


def respelled_keys(members: dict[str, Any], branch: Branch) -> dict[str, str]:
    """The new name of each misspelled key, if the object fails for its keys as they stand."""
    undeclared = [key for key in members if key not in branch.properties]
    if not branch.missing(members) and all(branch.child(key).branches for key in undeclared):
        return {}
    written = by_plain_key(members)
    return {
        key: new
        for key in undeclared
        if (new := declared_key(key, branch)) and len(written[plain_key(key)]) == 1
    }


def keys_but_labels(members: dict[str, Any], shape: Shape) -> list[str]:
    """The keys that could not be an envelope's own. A value that has just opened is empty."""
    return [key for key, value in members.items() if not is_label(key, value, shape)]


def is_label(key: str, value: Any, shape: Shape) -> bool:
    """Whether the member could be an envelope's own, beside its payload."""
    if type(value) is not _LABEL_TYPES.get(key):
        return False
    if key == "type" and value and value not in _ENVELOPE_TYPES:
        return plain_key(str(value)) in targets_of(shape).titles
    return key in _SHARED_LABELS or not _declaring(key, shape)


def may_be_payload(key: str, members: dict[str, Any], shape: Shape, name: str | None) -> bool:
    """Whether a member could hold the whole value, going by its key and its JSON type.

    `name` is the key under which the wrapper itself stands.
    """
    targets, value = targets_of(shape), members[key]
    if len(members) > 1 and key not in _CALL_PAYLOADS and key not in _SCHEMA_PAYLOADS:
        return False
    if declaring := _declaring(key, shape):
        # A field is a wrapper only when the whole object was written into it by mistake.
        kind = "object" if isinstance(value, dict) else "string" if isinstance(value, str) else None
        return kind is not None and all(kind not in b.child(key).types for b in declaring)
    if key == "value" or _repeats(key, name):
        return True
    says_no = plain_key(key) not in targets.titles and _says_no_answer(key)
    return targets.may_be_wrapped and not says_no


def payload_key(members: dict[str, Any], shape: Shape, name: str | None) -> str | None:
    """The key of the one member that could hold the whole value, if the rest are only labels."""
    keys = list(members) if len(members) == 1 else keys_but_labels(members, shape)
    if len(keys) != 1 or is_echo(members, shape):
        return None
    (key,) = keys
    if key in _SCHEMA_PAYLOADS and not _is_filled_schema(members, key):
        return None
    return key if may_be_payload(key, members, shape, name) else None


def _is_filled_schema(members: dict[str, Any], key: str) -> bool:
    """Whether it is a schema with values in it. `{"title": "Tools", "items": [...]}` is data."""
    if not _CALL_LABELS.isdisjoint(members):
        return False
    if key != "properties":
        return len(members) == 1 or "type" in members
    fields = members[key].values() if isinstance(members[key], dict) else ()
    return not any(map(describes_a_field, fields))


def loses_nothing(members: dict[str, Any], key: str, inner: Any, shape: Shape) -> bool:
    """Whether the value under `key` shows that the object around it was only a wrapper."""
    # A field of the schema that stands outside must stand inside too, or it would be lost.
    fields = [one for one in members if _declaring(one, shape)]
    if fields and not (isinstance(inner, dict) and all(one in inner for one in fields)):
        return False
    if isinstance(inner, list):
        return are_items(inner, shape)
    if not isinstance(inner, dict):
        return inner is not None
    # If it could be two kinds of object, the key may have been what told them apart.
    kinds = [b for b in shape.branches_for(inner) if _resembles(inner, b) and not b.missing(inner)]
    return len(kinds) == 1


def adds_no_meaning(key: str, shape: Shape, name: str | None) -> bool:
    """Whether a key tells nothing about a scalar or a list under it, as `usd` or `dislikes` do."""
    targets = targets_of(shape)
    is_item_key = key in _ITEM_KEYS and bool(targets.items or targets.lists)
    return is_item_key or key == "value" or _repeats(key, name)


def is_one_item(value: Any, item: Shape) -> bool:
    """Whether a value reads as exactly one item: not as several, as none, or as something else."""
    if isinstance(value, dict):
        return any(_is_whole_object(value, b) for b in item.branches if "object" in b.types)
    if isinstance(value, list):
        return bool(value) and "array" in item.named_types
    if item.named_types == {"object"}:
        return False  # a scalar would fit only because the schema leaves out its `type`
    if isinstance(value, str) and not item.options:
        is_nothing = value.strip().lower() in _NOTHING
        return not (is_nothing or looks_like_json(value) or _NOT_ONE_ITEM.search(value))
    return value is not None


def are_items(items: list[Any], shape: Shape) -> bool:
    """Whether each object in a list is of the kind that the list holds."""
    return all(
        is_of_its_kind(item, shape.child(index))
        for index, item in enumerate(items)
        if isinstance(item, dict)
    )


def lists_answers(items: list[Any], key: str, held: Shape) -> bool:
    """Whether a list holds whole answers, each with its own list under `key`, and not items."""
    is_field_of_item = key in targets_of(held).fields
    return not is_field_of_item and any(isinstance(one, dict) and key in one for one in items)


def has_only_declared_keys(value: Any, shape: Shape) -> bool:
    """Whether each object in the value is a map, or has only keys that its schema declares."""
    if not isinstance(value, (dict, list)):
        return True
    branches = shape.branches_for(value)
    if isinstance(value, dict):
        branches = [b for b in branches if not b.properties or b.properties >= value.keys()]
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    return bool(branches) and all(
        has_only_declared_keys(entry, shape.child_among(branches, step)) for step, entry in entries
    )


def is_of_its_kind(value: Any, shape: Shape) -> bool:
    """False for an object that fits only because the schema ignores the keys that it has."""
    if not isinstance(value, dict):
        return True
    return any(not b.properties or _resembles(value, b) for b in shape.branches_for(value))


def _resembles(members: dict[str, Any], branch: Branch) -> bool:
    """Whether the branch declares at least half of the object's keys."""
    return 0 < len(members) <= 2 * len(branch.properties & members.keys())


def _is_whole_object(members: dict[str, Any], branch: Branch) -> bool:
    """Whether the object is one of the branch's, and not a wrapper that shares a key with it."""
    others = [key for key in members if key not in branch.properties]
    if any(map(_says_no_answer, others)):
        return False
    if not branch.properties:
        is_typed_map = any(branch.child(key).types != ALL_TYPES for key in others)
        return is_typed_map and not any(isinstance(one, list) for one in members.values())
    holds_more = any(isinstance(members[key], (dict, list)) for key in others)
    return _resembles(members, branch) and not holds_more


def _declaring(key: str, shape: Shape) -> list[Branch]:
    return [branch for branch in targets_of(shape).objects if key in branch.properties]


def _repeats(key: str, name: str | None) -> bool:
    return name is not None and plain_key(key) == plain_key(name)


def _says_no_answer(key: str) -> bool:
    return key.lower() in _NO_ANSWER_KEYS or not _NO_ANSWER_WORDS.isdisjoint(words_of(key))


def _only_items(shape: Shape) -> list[Shape]:
    lists = [branch for branch in shape.branches if "array" in branch.named_types()]
    return [branch.child(0) for branch in lists if branch.min_items <= 1 <= branch.max_items]


def _only_list(branch: Branch) -> tuple[str, Shape] | None:
    keys = [key for key in branch.properties if branch.child(key).types - {"null"} == {"array"}]
    keys = branch.distinct_fields(sorted(keys))
    if "object" not in branch.types or len(keys) != 1 or branch.missing({keys[0]: []}):
        return None
    return keys[0], branch.child(keys[0])
