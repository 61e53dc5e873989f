"""A function's parameters as a pydantic model."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PydanticUserError, create_model
from pydantic.fields import FieldInfo


def parameters_model(function: Callable[..., Any]) -> type[BaseModel]:
    name = function.__name__
    try:
        hints = get_type_hints(function, include_extras=True)
    except NameError as error:
        raise TypeError(f"the annotations of {name}() cannot be resolved: {error}") from error
    config = ConfigDict(extra="forbid")
    fields: dict[str, Any] = {}
    for number, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_KEYWORD:
            config["extra"] = "allow"
        elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.POSITIONAL_ONLY):
            raise TypeError(f"a tool gets its arguments by name, but {name}() has {parameter}")
        else:
            # Numbered fields, since a parameter may be called `schema`, `copy` or `_id`.
            annotation = Annotated[hints.get(parameter.name, Any), Field(alias=parameter.name)]  # type: ignore[valid-type]
            default: FieldInfo | object = parameter.default
            fields[f"p{number}"] = (annotation, ... if default is parameter.empty else default)
    try:
        return create_model(name, __config__=config, **fields)
    except PydanticUserError as error:
        raise TypeError(f"pydantic cannot validate the parameters of {name}(): {error}") from error


def arguments_type(function: Callable[..., Any]) -> Any:
    """A type whose values are keyword arguments, ready for `function(**value)`."""
    return Annotated[parameters_model(function), AfterValidator(_keyword_arguments)]


def _keyword_arguments(model: BaseModel) -> dict[str, Any]:
    fields = type(model).model_fields
    named = {field.alias or name: getattr(model, name) for name, field in fields.items()}
    return named | (model.model_extra or {})
