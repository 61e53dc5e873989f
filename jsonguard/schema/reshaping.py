"""The rules for reading a value of the wrong shape as the one that its schema wants.

Each rule says where a reshaping may be tried at all. `coercion.py` tries them and accepts a unique
fit.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

from ..mending.bracket_search import names_a_list
from .echo import describes_a_field, is_echo
from .keys import is_empty
from .shape import Branch, Shape
from .spelling import is_same_noun, plain_key, plain_spelling, stems_of
from .strings import accepts_unquoted, decoded, looks_like_json
from .subschemas import ALL_TYPES
from .vocabulary import COMMON_FIELDS, reads_as_one_item, says_no_answer

_ITEM_KEYS = ("item", "items")
# Prompts and frameworks put an answer of any kind under these.
_ANSWER_KEYS = ("answer", "result", "output", "response", "json", "content", "payload", "data")

# An envelope is a tool call, or a schema with values in it: one payload, with labels beside it.
_SCHEMA_PAYLOADS = frozenset(("properties", "items", "value"))
_PAYLOADS = _SCHEMA_PAYLOADS | frozenset(
    "arguments args parameters params input function tool_input toolInput action_input "
    "function_call schema".split()
)
_TOOL_LABELS = frozenset("name tool tool_name toolName function action recipient_name".split())
_CALL_LABELS = _TOOL_LABELS | {"id", "call_id", "toolCallId"}
_ENVELOPE_TYPES = ALL_TYPES | {"function", "function_call", "tool_call", "tool_use"}
_LABEL_TYPES: dict[str, type] = {
    **dict.fromkeys(_CALL_LABELS, str),
    **dict.fromkeys(("type", "title", "description", "$schema", "$id"), str),
    **{"required": list, "additionalProperties": bool, "$defs": dict, "definitions": dict},
}


class CalledTool(NamedTuple):
    """The tool whose arguments a value is."""

    name: str
    offered: frozenset[str]  # the plain spellings of the names of all the tools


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
        titled = [*self.objects, *shape.arrays]
        titles = [title for branch in titled for title in branch.keyword("title")]
        self.titles = set(map(plain_key, titles))
        # A wrapper's key that ends in one of these words names the answer, and is no part of it.
        self.stems = {
            stem for key in (*_ANSWER_KEYS, *titles, *self.fields) for stem in stems_of(key)
        }

    def has_title(self, key: str) -> bool:
        """Whether the key is the schema's own name for the value, or for its items."""
        return any(is_same_noun(key, title) for title in self.titles)


@lru_cache(4096)
def targets_of(shape: Shape) -> Targets:
    """The shape's targets, worked out once."""
    return Targets(shape)


def is_placeholder(value: Any, tool: CalledTool | None = None) -> bool:
    """Whether a model writes this for a field that it has nothing to say about.

    The default of a tool's parameter may do more than was asked, so only null stands for it.
    """
    return value is None or (tool is None and value in ("", "null", {}))


def key_of_json(members: dict[str, Any], branch: Branch) -> str | None:
    """The key of an object's only member, if that is a string of the object's other properties."""
    if len(members) != 1:
        return None
    ((key, text),) = members.items()
    if not (isinstance(text, str) and text.lstrip().startswith("{")) or branch.child(key).objects:
        return None
    try:
        held = decoded(text).keys()
    except ValueError:
        return None
    return key if held - {key} and held <= branch.properties else None


def is_label(key: str, value: Any, shape: Shape) -> bool:
    """Whether the member could be an envelope's own, beside its payload."""
    if type(value) is not _LABEL_TYPES.get(key):
        return False
    if key == "type" and value and value not in _ENVELOPE_TYPES:
        return plain_key(str(value)) in targets_of(shape).titles
    return key in COMMON_FIELDS or not _declaring(key, shape)


def payload_key(
    members: dict[str, Any], shape: Shape, name: str | None, tool: CalledTool | None
) -> str | None:
    """The key of the one member that could hold the whole value, if the rest are only labels."""
    keys = list(members)
    if len(keys) > 1:
        keys = [key for key in keys if not is_label(key, members[key], shape)]
        if _PAYLOADS.isdisjoint(keys):
            return None
    if len(keys) != 1 or is_echo(members, shape):
        return None
    (key,) = keys
    if key in _SCHEMA_PAYLOADS and not _is_filled_schema(members, key):
        return None
    if tool is not None and _names_another_tool(members, key, tool):
        return None
    return key if _may_be_payload(key, members[key], shape, name) else None


def _may_be_payload(key: str, value: Any, shape: Shape, name: str | None) -> bool:
    """Whether a member could hold the whole value, going by its key and its JSON type."""
    targets = targets_of(shape)
    if declaring := _declaring(key, shape):
        # A field is a wrapper only when the whole object was written into it by mistake.
        fields = [branch.child(key) for branch in declaring]
        if any(key in targets_of(field).fields for field in fields):
            return False  # in a tree, that would take away a level
        is_text = isinstance(value, str) and all("string" not in one.types for one in fields)
        return is_text or isinstance(value, dict)
    if adds_no_meaning(key, shape, name):
        return True
    is_title = targets.has_title(key)
    if name is not None:
        return targets.may_be_wrapped and (is_title or key in ("item", "properties"))
    return targets.may_be_wrapped and (is_title or not says_no_answer(key))


def may_be_content(
    key: str, written: Any, inner: Any, shape: Shape, tool: CalledTool | None
) -> bool:
    """Whether a wrapper's key may be a part of the answer, as in `{"Ada": {"age": 36}}`.

    `written` is what the key held, and `inner` is that value once it fits.
    """
    targets = targets_of(shape)
    is_tools_name = tool is not None and plain_key(key) == plain_key(tool.name)
    is_known = key in _PAYLOADS or key in _ITEM_KEYS or targets.has_title(key)
    if is_known or is_tools_name or not targets.stems.isdisjoint(stems_of(key)[-1:]):
        return False
    if isinstance(inner, dict):
        return _may_be_a_field(key, inner, shape, is_list=False)
    if inner and all(isinstance(one, dict) for one in inner) and targets.fields:
        is_list = isinstance(written, list)
        return all(_may_be_a_field(key, one, shape.child(0), is_list) for one in inner)
    # Plain items show nothing. `$nin` and `2024` name no list, and one string may be a message.
    is_name = key.replace(" ", "_").replace("-", "_").isidentifier()
    may_be_message = len(inner) == 1 and isinstance(inner[0], str)
    return not is_name or ((may_be_message or isinstance(written, dict)) and not names_a_list(key))


def _may_be_a_field(key: str, record: dict[str, Any], shape: Shape, is_list: bool) -> bool:
    """Whether the key over a record, or over its list, may be the value of one of its fields."""
    spelled = plain_spelling(key)
    if any(
        type(one) in (str, int) and plain_spelling(str(one)) == spelled for one in record.values()
    ):
        return False  # the record repeats it
    for branch in shape.branches_for(record):
        given = {field for field, one in branch.fields_in(record).items() if not is_empty(one)}
        lacking = [one for one in branch.ordered_keys if branch.field_of(one) not in given]
        if any(spelled in branch.child(one).word_spellings for one in lacking):
            return True
        # A key such as `review`, or one over a list, most likely says what kind of record this is.
        # It is taken for the record's own name only where the schema starts with room for one.
        names_a_kind = is_list or (key[:1].islower() and key.replace("_", "").isalpha())
        fields = branch.ordered_keys[:1] if names_a_kind else branch.ordered_keys
        places = [one for one in fields if accepts_unquoted(key, branch.child(one))]
        has_a_name = (
            bool(places) and places[0] not in lacking and type(record.get(places[0])) is str
        )
        if not has_a_name and any(one in lacking for one in places):
            return True
    return False


def _names_another_tool(members: dict[str, Any], key: str, tool: CalledTool) -> bool:
    """Whether the object around `key` is the envelope of a call to some other tool."""
    own = plain_key(tool.name)
    labels = [str(members[label]) for label in members if label != key and label in _TOOL_LABELS]
    if any(own not in (plain_key(one), plain_key(one.rpartition(".")[2])) for one in labels):
        return True
    return plain_key(key) != own and plain_key(key) in tool.offered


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
    if name is None:
        # For a list or an object, a lone string under such a key may well be a message.
        return is_item_key or key == "value" or (key in _ANSWER_KEYS and not targets.may_be_wrapped)
    return is_item_key or key == "value" or is_same_noun(key, name)


def is_one_item(value: Any, item: Shape) -> bool:
    """Whether a value reads as exactly one item: not as several, as none, or as something else."""
    if isinstance(value, dict):
        return any(_is_whole_object(value, branch) for branch in item.objects)
    if isinstance(value, list):
        return bool(value) and "array" in item.named_types
    if item.named_types == {"object"}:
        return False  # a scalar would fit only because the schema leaves out its `type`
    if isinstance(value, str) and not item.options:
        return reads_as_one_item(value) and not looks_like_json(value)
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
    if any(map(says_no_answer, others)):
        return False
    if not branch.properties:
        is_typed_map = not all(map(branch.takes_anything_at, others))
        return is_typed_map and not any(isinstance(one, list) for one in members.values())
    holds_more = any(isinstance(members[key], (dict, list)) for key in others)
    return _resembles(members, branch) and not holds_more


def _declaring(key: str, shape: Shape) -> list[Branch]:
    return [branch for branch in targets_of(shape).objects if key in branch.properties]


def _only_items(shape: Shape) -> list[Shape]:
    lists = [branch for branch in shape.branches if "array" in branch.named_types()]
    return [branch.child(0) for branch in lists if branch.min_items <= 1 <= branch.max_items]


def _only_list(branch: Branch) -> tuple[str, Shape] | None:
    keys = [key for key in branch.properties if branch.child(key).types - {"null"} == {"array"}]
    keys = branch.distinct_fields(sorted(keys))
    if "object" not in branch.types or len(keys) != 1 or branch.missing({keys[0]: []}):
        return None
    return keys[0], branch.child(keys[0])
