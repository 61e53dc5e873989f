import json

from workloads import tokens

import jsonguard


def pushed(chunks, schema=None, *, finish_reason=None, **options):
    parser = jsonguard.Parser(schema, **options)
    for chunk in chunks:
        parser.feed(chunk)
    return parser.close(finish_reason)


def in_any_chunking(text, schema=None, **options):
    """The result for `text`, checked to be the same stored, in tokens and a character at a time."""
    result = jsonguard.parse(text, schema, **options)
    assert pushed(tokens(text), schema, **options) == result
    assert pushed(text, schema, **options) == result
    return result


def assert_same(actual, expected):
    """Stricter than ==, for which 1, 1.0 and True are alike."""
    assert json.dumps(actual) == json.dumps(expected)


def assert_rejected(result, kind, reason=""):
    """The first error is of this kind, and its message holds `reason`."""
    assert result.status == "rejected"
    assert result.errors[0].kind == kind
    assert reason in result.errors[0].message


def grows_into(part, whole):
    """Whether `part` holds only starts of strings, and values, that are in `whole`."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and grows_into(part[key], whole[key]) for key in part)
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) <= len(whole) and all(map(grows_into, part, whole))
    if isinstance(part, str) and isinstance(whole, str):
        return whole.startswith(part)
    return type(part) is type(whole) and part == whole
