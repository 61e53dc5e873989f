"""The mark of a tool's parameter that the application supplies."""


class Injected:
    """Marks a parameter that the model must neither see nor set: `db: Annotated[Db, Injected]`.

    It is left out of the tool's definition and of a call's value, so pass it when you run the call.
    """
