"""Makes instances of the user's classes for `partials()`, without running any of their code."""

from typing import Any, Final, final

# This goes round the class's own `__setattr__`, which may validate or refuse.
_set_attribute: Final[Any] = object.__setattr__


@final
class ObjectSketcher:
    """For a pydantic model or a dataclass. A field that has not come yet is None."""

    def __init__(self, cls: Any, is_model: bool, names: dict[str, str] | None) -> None:
        """`names` gives the field that each key sets. A root model has none."""
        self._cls = cls
        self._new = cls.__new__
        self._is_model = is_model
        self._names = names
        self._blank: dict[str, Any] = dict.fromkeys(["root"] if names is None else names.values())

    def sketch(self, value: Any) -> Any:
        fields = self._blank.copy()
        given: set[str] = set()
        names = self._names
        if names is None:
            fields["root"] = value
            given.add("root")
        elif isinstance(value, dict):
            for key, member in value.items():
                name = names.get(key, key)
                if name in fields:
                    fields[name] = member
                    given.add(name)
        else:
            return value
        return self._instance(fields, given)

    def _instance(self, fields: dict[str, Any], given: set[str]) -> Any:
        new = self._new
        instance = new(self._cls)
        if self._is_model:
            _set_attribute(instance, "__dict__", fields)
            _set_attribute(instance, "__pydantic_fields_set__", given)
            _set_attribute(instance, "__pydantic_extra__", None)
            _set_attribute(instance, "__pydantic_private__", None)
        else:
            for name, member in fields.items():
                _set_attribute(instance, name, member)
        return instance
