"""What a pydantic core schema does, which decides how safely and how quickly it can be run."""

from collections.abc import Iterator
from typing import Any

# These keys of a core schema hold nothing that validates.
_NOT_VALIDATING = frozenset({"serialization", "metadata", "default", "expected", "members"})
_SCALARS = frozenset({"none", "bool", "int", "float", "str"})


def choices_of(union: Any) -> list[Any]:
    """The branches of a union without their labels, or of a tagged union once each."""
    if union["type"] == "tagged-union":
        return list({id(one): one for one in union["choices"].values()}.values())
    return [one[0] if isinstance(one, tuple) else one for one in union["choices"]]


def runs_user_code(root: Any) -> bool:
    """Whether validating calls a validator, `__init__` or discriminator that the user wrote."""
    return any(
        core.get("post_init")
        or core.get("custom_init")
        or callable(core.get("discriminator"))
        or (core["type"].startswith("function-") and not is_pydantics_own(core))
        for core in _cores_in(root)
    )


def has_choices(root: Any) -> bool:
    """Whether one value's failure makes pydantic try something else, as a union does."""
    return any(
        "on_error" in core or (core["type"] == "union" and not _chooses_by_json_type(core))
        for core in _cores_in(root)
    )


def _chooses_by_json_type(union: Any) -> bool:
    """Among plain scalars, smart mode prefers the branch that needs no conversion by itself."""
    is_smart: bool = union.get("mode", "smart") == "smart"
    return is_smart and all(one["type"] in _SCALARS for one in choices_of(union))


def is_lazy(root: Any) -> bool:
    """Whether pydantic leaves some items unchecked until they are read, as for an `Iterable`."""
    return any(core["type"] == "generator" for core in _cores_in(root))


def confuses_booleans(root: Any) -> bool:
    """Whether a literal or an enum has 0, 1 or a boolean. Even strict mode takes `true` for 1."""
    return any(
        getattr(option, "value", option) in (0, 1)
        for core in _cores_in(root)
        for option in core.get("expected", core.get("members", ()))
    )


def is_pydantics_own(core: Any) -> bool:
    """Whether a function schema calls pydantic's own code, as those of URLs and defaultdicts do."""
    function = core["function"]["function"]
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    # The adapters for version 1's decorators and for `SkipValidation` act for the user.
    is_adapter = "v1" in module or module.endswith("functional_validators")
    return module.startswith("pydantic.") and not is_adapter


def _cores_in(root: Any) -> Iterator[dict[str, Any]]:
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, (list, tuple)):
            pending.extend(node)
        elif isinstance(node, dict) and isinstance(node.get("type"), str):
            yield node
            pending.extend(child for key, child in node.items() if key not in _NOT_VALIDATING)
        elif isinstance(node, dict):
            pending.extend(node.values())
