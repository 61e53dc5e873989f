# Parser is generic only here, because a Generic base would slow each compiled call by a tenth.
from typing import Any, Generic, TypeVar, Unpack, final, overload

from .options.config import Config
from .options.settings import OneValueOptions, Options
from .providers.wire import WireFormat
from .result import Result

_T = TypeVar("_T")

@final
class Parser(Generic[_T]):
    @overload
    def __init__(
        self,
        schema: type[_T],
        *,
        wire: WireFormat | None = None,
        **options: Unpack[OneValueOptions],
    ) -> None: ...
    @overload
    def __init__(
        self: Parser[Any],
        schema: object = None,
        *,
        wire: WireFormat | None = None,
        **options: Unpack[Options],
    ) -> None: ...
    def feed(self, chunk: object) -> None: ...
    @property
    def value(self) -> Any: ...
    @property
    def stopped(self) -> bool: ...
    def close(self, finish_reason: str | None = None) -> Result[_T]: ...

def parser_for(config: Config, wire: WireFormat | None) -> Parser[Any]: ...
