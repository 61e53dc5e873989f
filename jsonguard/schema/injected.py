"""The mark of a tool's parameter that the application supplies."""

from typing import NoReturn


class Injected:
    """Marks a parameter that the model must neither see nor set: `db: Annotated[Db, Injected]`.

    It is left out of the tool's definition and of a call's value, so pass it when you run the call.
    """

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> NoReturn:
        # pydantic ignores marks that it does not know, and would let the model set the field.
        raise TypeError("Injected marks a parameter of a function, not a field of a model")
