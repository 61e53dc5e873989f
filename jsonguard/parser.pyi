# Parser is generic only here: a Generic base would slow each compiled call by a tenth.
from typing import Any, Generic, TypeVar, Unpack, final, overload

from .options import Options
from .result import Result

_T = TypeVar("_T")

@final
class Parser(Generic[_T]):
    @overload
    def __init__(self, schema: type[_T], **options: Unpack[Options]) -> None: ...
    @overload
    def __init__(self: Parser[Any], schema: object = None, **options: Unpack[Options]) -> None: ...
    def feed(self, chunk: str | bytes) -> None: ...
    @property
    def value(self) -> Any: ...
    @property
    def stopped(self) -> bool: ...
    def close(self, finish_reason: str | None = None) -> Result[_T]: ...
