"""The parameters of a function that a model may set, as a pydantic model."""

import inspect
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PydanticUserError,
    create_model,
    model_validator,
)
from pydantic.fields import FieldInfo

from ..injected import Injected

Function = Callable[..., Any]


class _Keyword(NamedTuple):
    """Notes a field's parameter, since a `Field` given as the default may replace our alias."""

    name: str


def function_name(function: Function) -> str:
    """Its own name, or that of the function inside a partial, or of a callable object's class."""
    layers = list(_layers(function))
    named = (layer.__name__ for layer in layers if hasattr(layer, "__name__"))
    return next(named, type(layers[-1]).__name__)


def function_docstring(function: Function) -> str:
    """The docstring of what is called in the end, unless a partial was given one of its own."""
    for layer in _layers(function):
        if not isinstance(layer, partial) or "__doc__" in vars(layer):
            is_object = not (inspect.isroutine(layer) or isinstance(layer, (type, partial)))
            method = vars(type(layer)).get("__call__") if is_object else None
            return (method and method.__doc__) or inspect.getdoc(layer) or ""
    return ""


def parameters_model(function: Function) -> type[BaseModel]:
    """A model of the arguments, without those that are bound already or marked `Injected`."""
    name = function_name(function)
    layers = list(_layers(function))
    bound = {key for layer in layers if isinstance(layer, partial) for key in layer.keywords}
    config = ConfigDict(extra="forbid")
    fields: dict[str, Any] = {}
    for parameter in _parameters(function):
        if parameter.kind is parameter.VAR_KEYWORD:
            config["extra"] = "allow"
        elif parameter.name in bound or _is_injected(hint := _hint(parameter, layers[-1], name)):
            continue
        elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.POSITIONAL_ONLY):
            raise TypeError(f"a tool gets its arguments by name, but {name}() has {parameter}")
        else:
            # Numbered fields, since a parameter may be called `schema`, `copy` or `_id`.
            notes = Field(alias=parameter.name), _Keyword(parameter.name)
            annotation = Annotated[hint, *notes]  # type: ignore[valid-type]
            default: FieldInfo | object = parameter.default
            fields[f"jsonguard_parameter_{len(fields)}"] = (
                annotation,
                ... if default is parameter.empty else default,
            )
    validators = {}
    if config["extra"] == "allow":
        declared = {p.name for p in _parameters(layers[-1]) if p.kind is not p.VAR_KEYWORD}
        validators["refuse_hidden"] = _refusing(declared | bound)
    try:
        return create_model(name, __config__=config, __validators__=validators, **fields)
    except PydanticUserError as error:
        raise TypeError(
            f"pydantic cannot validate the parameters of {name}(). If the application supplies "
            f"one, bind it with functools.partial or mark it as jsonguard.Injected. {error}"
        ) from error


def arguments_type(model: type[BaseModel]) -> Any:
    """A type whose values are the model's fields as a dict, ready for `function(**value)`."""
    return Annotated[model, AfterValidator(_keyword_arguments)]


def _keyword_arguments(model: BaseModel) -> dict[str, Any]:
    fields = type(model).model_fields
    named = {_keyword(name, field): getattr(model, name) for name, field in fields.items()}
    return named | (model.model_extra or {})


def _keyword(name: str, field: FieldInfo) -> str:
    noted = (note.name for note in field.metadata if isinstance(note, _Keyword))
    return next(noted, field.alias or name)


def _refusing(hidden: set[str]) -> Any:
    """A validator that keeps `**kwargs` from letting the model set a hidden parameter."""

    def refuse(model: BaseModel) -> BaseModel:
        for key in sorted(hidden.intersection(model.model_extra or ())):
            raise ValueError(f"there is no argument called {key!r}")
        return model

    return model_validator(mode="after")(refuse)


def _layers(function: Any) -> Iterator[Any]:
    """The callable, then each one inside it, through partials, bound methods and decorators."""
    while function is not None:
        yield function
        if isinstance(function, partial):
            function = function.func
        else:
            function = getattr(function, "__func__", None) or getattr(function, "__wrapped__", None)


def _parameters(function: Function) -> list[inspect.Parameter]:
    if isinstance(function, partial):
        # After `update_wrapper`, a partial would report the signature of its function.
        function = partial(function.func, *function.args, **function.keywords)
    return list(inspect.signature(function).parameters.values())


def _hint(parameter: inspect.Parameter, function: Any, name: str) -> Any:
    """The parameter's annotation, resolved. An injected one's type need not exist at run time."""
    if parameter.annotation is parameter.empty:
        return Any
    module = sys.modules.get(getattr(function, "__module__", ""))
    names = getattr(function, "__globals__", vars(module) if module else {})
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    missing: dict[str, Any] = {}
    while True:
        try:
            hint = get_type_hints(holder, names, missing, include_extras=True)["hint"]
        except NameError as error:
            if error.name and error.name not in missing:
                missing[error.name] = Any
                continue
        except (AttributeError, TypeError):
            if not missing:
                raise
        else:
            if not missing or _is_injected(hint):
                return hint
        raise TypeError(
            f"the annotations of {name}() cannot be resolved: {parameter} needs {list(missing)}"
        )


def _is_injected(hint: Any) -> bool:
    """Whether it bears our mark or LangChain's, as a class or an instance, also inside a union."""
    if get_origin(hint) is not Annotated:
        return any(get_origin(part) is Annotated and _is_injected(part) for part in get_args(hint))
    marks = (mark if isinstance(mark, type) else type(mark) for mark in hint.__metadata__)
    bases = [base for mark in marks for base in mark.__mro__]
    return any(base is Injected or base.__name__ == "InjectedToolArg" for base in bases)
