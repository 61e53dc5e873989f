"""pydantic types as schemas, and functions as pydantic types. This loads only when it is used."""
