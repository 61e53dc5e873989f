"""Which property an undeclared key stands for, or may stand for."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ..grammar.repairs import Path
from ..grammar.values import same
from .shape import Branch
from .spelling import is_same_noun, nearly_spells, plain_key, words_of
from .strings import accepts_unquoted
from .vocabulary import changes_meaning

_LONGEST_SIMILAR_KEY = 64


def is_empty(value: Any) -> bool:
    """Whether a value says nothing. Zero and false do."""
    return value in (None, "", {}, [])


def declared_key(key: str, branch: Branch) -> str | None:
    """The one property that an undeclared key spells in another style."""
    if key in branch.properties or not branch.properties:
        return None
    # A field that pydantic takes under two such names is one field.
    alike = branch.spellings.get(plain_key(key))
    return alike[0] if alike and len(branch.distinct_fields(alike)) == 1 else None


def misspelled_keys(members: dict[str, Any], branch: Branch) -> dict[str, str]:
    """The undeclared keys that spell a property which the object lacks, each with that property."""
    alike = {key: declared for key in members if (declared := declared_key(key, branch))}
    if not alike:
        return alike
    given = branch.fields_in(members)
    is_complete = not branch.missing(members)
    return {
        key: declared
        for key, declared in alike.items()
        if branch.field_of(declared) not in given
        and not (is_complete and _is_entry_of_map(key, members[key], branch))
    }


def _is_entry_of_map(key: str, value: Any, branch: Branch) -> bool:
    """Whether the schema gives the other keys a type, so that this one is data."""
    return not branch.takes_anything_at(key) and branch.child(key).validator.accepts(value)


def respelled_keys(members: dict[str, Any], branch: Branch) -> dict[str, str]:
    """The new name of each misspelled key that no other key competes with."""
    misspelled = misspelled_keys(members, branch)
    claims = Counter(misspelled.values())
    return {key: declared for key, declared in misspelled.items() if claims[declared] == 1}


def similar_keys(key: str, branch: Branch) -> list[str]:
    """The optional properties that a stray key nearly spells, or that share its words."""
    is_name = key[:1].isalpha() and len(key) <= _LONGEST_SIMILAR_KEY  # `_id` and `@id` are not
    return _similar_keys(key, branch) if is_name else []


@lru_cache(4096)  # an unrelated extra key tends to come in every answer
def _similar_keys(key: str, branch: Branch) -> list[str]:
    optional = [] if branch.provides_for(key) else branch.optional_keys
    return [one for one in optional if nearly_spells(key, one) or _may_name(key, one, branch)]


def _may_name(key: str, declared: str, branch: Branch) -> bool:
    """Beside `first_name` and `middle_name`, a bare `name` could stand only for the first."""
    if not _shares_words(key, declared):
        return False
    longer = [one for one in branch.ordered_keys if set(words_of(key)) < set(words_of(one))]
    return declared not in longer[1:]


def doubtful_keys(members: dict[str, Any], branch: Branch) -> dict[str, str]:
    """The stray keys that may hold an optional property's value, each with that property.

    To respell such a key would be a guess, since `form` is a word as well as `from`. To ignore it
    may lose content.
    """
    given = branch.fields_in(members)
    return {
        key: declared
        for key, value in members.items()
        for declared in similar_keys(key, branch)
        if not is_empty(value) and _may_be_for(key, value, declared, given, branch)
    }


def _may_be_for(key: str, value: Any, declared: str, given: dict[str, Any], branch: Branch) -> bool:
    field, shape = branch.field_of(declared), branch.child(declared)
    if field in given:  # then only the same key in another style is a second value for it
        return declared_key(key, branch) == declared and not same(given[field], value)
    is_count = type(value) is int and len(key) > len(declared) and is_same_noun(key, declared)
    return (nearly_spells(key, declared) and not is_count) or accepts_unquoted(value, shape)


def grouping_keys(members: dict[str, Any], branch: Branch) -> list[str]:
    """The stray keys whose objects are mostly of the properties that this one lacks."""
    groups = [k for k, one in members.items() if type(one) is dict and not branch.provides_for(k)]
    given = branch.fields_in(members).keys()

    def holds_what_is_lacking(group: dict[str, Any]) -> bool:
        held = branch.fields_in({declared_key(k, branch) or k: one for k, one in group.items()})
        # With a property that is given already, it describes some other thing of the same kind.
        is_lacking = given.isdisjoint(held) and not all(map(is_empty, held.values()))
        return is_lacking and 2 * len(held) > len(group)

    return [k for k in groups if holds_what_is_lacking(members[k]) and not changes_meaning(k)]


def misplaced_keys(members: dict[str, Any], branch: Branch) -> Iterator[Path]:
    """The stray keys that are optional properties one level up or down, and are lacking there."""
    for key, too_deep, too_high in branch.nested_strays:
        if type(inner := members.get(key)) is not dict:
            continue
        for stray in too_deep.intersection(inner):
            if stray not in members and not is_empty(inner[stray]):
                yield key, stray
        for stray in too_high.intersection(members):
            if stray not in inner and not is_empty(members[stray]):
                yield (stray,)


def near_miss(keys: list[str], branch: Branch) -> tuple[str, str] | None:
    """The one unknown key that shares its words with the one missing key, and that key."""
    missing = branch.missing(dict.fromkeys(keys))
    if len(missing) != 1:
        return None
    near = [key for key in keys if key not in branch.properties and _shares_words(key, missing[0])]
    return (near[0], missing[0]) if len(near) == 1 else None


def _shares_words(key: str, declared: str) -> bool:
    """Whether one has all the words of the other, as `file_path` and `path`, and means the same."""
    words, wanted = set(words_of(key)), set(words_of(declared))
    is_within = bool(words and wanted) and (words <= wanted or words > wanted)
    return is_within and not changes_meaning(key, wanted)
