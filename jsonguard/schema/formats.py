"""The `format`s of JSON Schema whose checks in jsonschema-rs would refuse honest values.

The RFCs that it follows are narrower than what a model is asked for. pydantic, for one, writes
`date-time` for a time with or without an offset, and ISO 8601 allows more than RFC 3339.
"""

import re
from collections.abc import Callable
from datetime import date

import jsonschema_rs

from .validators import Formats

_TIME = (
    r"(?:[01]\d|2[0-3]):[0-5]\d(?::(?:[0-5]\d|60)(?:[.,]\d++)?)?"
    r"(?:[Zz]|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?"
)
_ONLY_TIME = re.compile(_TIME, re.ASCII)
_DATE_AND_TIME = re.compile(rf"\d{{4}}-\d\d-\d\d[Tt ]{_TIME}", re.ASCII)
_DATE_UNITS, _TIME_UNITS = (
    "".join(rf"(?:\d++(?:[.,]\d++)?{unit})?" for unit in units) for units in ("YMWD", "HMS")
)
_DURATION = re.compile(rf"[+-]?P(?!\Z){_DATE_UNITS}(?:T(?!\Z){_TIME_UNITS})?", re.ASCII)


def _is_date_time(text: str) -> bool:
    if _DATE_AND_TIME.fullmatch(text) is None:
        return False
    try:
        date.fromisoformat(text[:10])
    except ValueError:
        return False
    return True


def _built_in(name: str) -> Callable[[str], bool]:
    return jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True).is_valid


FORMATS: Formats = {
    "time": lambda text: _ONLY_TIME.fullmatch(text) is not None,
    "date-time": _is_date_time,
    "duration": lambda text: _DURATION.fullmatch(text) is not None,
    # An address may be written in any script.
    "uri": _built_in("iri"),
    "uri-reference": _built_in("iri-reference"),
    "email": _built_in("idn-email"),
    # The pattern may be meant for any engine.
    "regex": lambda text: True,
    # Older drafts do not know these, but a schema that names one means it all the same.
    "date": _built_in("date"),
    "uuid": _built_in("uuid"),
}
