"""A tool definition from a description, written by the caller's own model."""

from collections.abc import Callable
from typing import Annotated, Any

from ..options.config import Config
from ..providers.anthropic import Anthropic
from ..providers.bedrock import Bedrock
from ..providers.chat import Chat
from ..providers.gemini import Gemini
from ..providers.responses import Responses
from ..retry.policy import Retries
from ..schema.prepare import prepare_schema
from ..streaming.streams import Stream
from .definitions import ToolApi, check_api, define
from .strict_mode import members, walk

_PROVIDERS = {
    "chat": Chat,
    "responses": Responses,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "bedrock": Bedrock,
}
_INSTRUCTIONS = """\
Write the definition of a tool that a language model can call. Reply with one JSON object only:
{"name": "get_weather", "description": "Tell the weather in a city.", "parameters": \
{"type": "object", "properties": {"city": {"type": "string", "description": "The city's name."}}, \
"required": ["city"]}}

"name" has only letters, digits and underscores. "parameters" is a JSON Schema of the arguments. \
Give every property a type and a description, every array its "items", and every object its \
"properties". List under "required" the arguments that cannot be left out.

The tool, in words or as code:

"""


def draft_tool(
    description: str, call: Callable[[list[Any]], Any], *, api: ToolApi, attempts: int = 3
) -> Any:
    """A strict definition of the tool that `description` tells of, in prose or as pasted code.

    `call` sends a list of messages, in the shape that `api` takes, to a model, and returns what
    `Guard.retry` would accept. A draft that `api` would refuse is sent back with its problems.
    Raises a `GuardError` if no attempt gives a definition that passes `check_request`.
    """
    check_api(api)
    if not isinstance(description, str):
        raise TypeError(f"a description is a string, not {type(description).__name__}")
    if not description.strip():
        raise ValueError("the description is empty")
    writer = _PROVIDERS[api].WRITER
    request = writer.user(_INSTRUCTIONS + description)
    retries = Retries[dict[str, Any]](Config.of(_draft_type(api), {}), attempts, None, writer)
    stream = Stream(lambda one: call([request, *one.messages]), retries.config, None, retries)
    return stream.result().unwrap()


def _draft_type(api: ToolApi) -> Any:
    """A type whose value is the definition, so that whatever is wrong is a schema's problem."""
    from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field

    class Draft(BaseModel):
        name: str
        description: str = Field(min_length=1)
        parameters: dict[str, Any] = Field(
            validation_alias=AliasChoices("parameters", "input_schema")
        )

    def finished(draft: Draft) -> dict[str, Any]:
        try:
            if draft.parameters.get("type") != "object":
                raise ValueError('"parameters" must be a JSON Schema with "type": "object"')
            prepare_schema(draft.parameters)
            parameters = {"properties": {}, **draft.parameters}  # a tool may have no arguments
            _check_required(parameters)
            return define(api, draft.name, draft.description, parameters, strict=True)
        except (TypeError, RecursionError) as error:
            raise ValueError(f"the parameters cannot be used: {error}") from None

    return Annotated[Draft, BeforeValidator(_unwrapped), AfterValidator(finished)]


def _unwrapped(draft: Any) -> Any:
    """Models know OpenAI's wrapper well, and write it unasked."""
    return draft.get("function", draft) if isinstance(draft, dict) else draft


def _check_required(schema: dict[str, Any]) -> None:
    """The strict form is made from the properties alone, and would lose such an argument."""
    for _, node in walk(schema):
        if missing := set(node.get("required", ())) - members(node, "properties").keys():
            raise ValueError(f'"required" names {sorted(missing)}, which are no properties')
