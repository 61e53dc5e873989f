"""A fault in a request that has not been sent yet."""

from dataclasses import dataclass
from enum import StrEnum

from ..grammar.repairs import Path


class RequestProblemKind(StrEnum):
    """Why an API would refuse a request. docs/schemas.md explains each."""

    JSON_NOT_MENTIONED = "json_not_mentioned"
    ROOT_NOT_OBJECT = "root_not_object"
    NOT_REQUIRED = "not_required"
    ADDITIONAL_PROPERTIES = "additional_properties"
    UNSUPPORTED_KEYWORD = "unsupported_keyword"
    UNSUPPORTED_FORMAT = "unsupported_format"
    LIMIT = "limit"
    UNTYPED = "untyped"
    UNDEFINED = "undefined"
    INVALID_NAME = "invalid_name"
    PREFILL = "prefill"


@dataclass(frozen=True, slots=True)
class RequestProblem:
    """`path` leads from the request to the fault, and `message` ends with the remedy."""

    kind: RequestProblemKind
    path: Path
    message: str
