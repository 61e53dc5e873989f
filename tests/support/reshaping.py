"""Random schemas, each with a value that is often of the wrong shape and sometimes plain wrong."""

import json

from hypothesis import strategies as st

from jsonguard.schema.coercion import RESTRUCTURING

LEAVES = [
    ({"type": "integer", "minimum": 0}, [1, "2", -1, 1.5]),
    ({"type": "string", "maxLength": 3}, ["a", "abc", "too long", 1]),
    ({"enum": ["in_stock", "out"]}, ["out", "In Stock", "gone"]),
    ({"type": ["boolean", "null"]}, [True, None, "false", 0]),
]
KEYS = ["name", "lapCount", "items", "type", "id"]
MISSHAPINGS = [
    lambda value: [value],
    lambda value: {"output": value},
    lambda value: {"item": value},
    lambda value: {"name": "f", "arguments": value},
    lambda value: {"type": "object", "properties": value, "required": []},
    lambda value: {"lapCount": value},
    lambda value: {"type": "string", "value": value},
    json.dumps,
    lambda value: next(iter(value.values()), {}) if isinstance(value, dict) else value,
    lambda value: value[0] if isinstance(value, list) and value else value,
    lambda value: {k.upper(): v for k, v in value.items()} if isinstance(value, dict) else "null",
    lambda value: {} if isinstance(value, (dict, list)) else "",
]


def _schema(random, depth):
    kind = random.choice(["leaf", "array", "object", "object", "union"]) if depth else "leaf"
    if kind == "leaf":
        return random.choice(LEAVES)[0]
    if kind == "union":
        return {"anyOf": [_schema(random, depth - 1) for _ in range(2)]}
    if kind == "array":
        limits = random.choice([{}, {}, {"minItems": 2}, {"maxItems": 1}])
        return {"type": "array", "items": _schema(random, depth - 1), **limits}
    keys = random.sample(KEYS, random.randint(1, 2))
    return {
        "type": "object",
        "properties": {key: _schema(random, depth - 1) for key in keys},
        "required": [key for key in keys if random.random() < 0.7],
        "additionalProperties": random.random() < 0.5,
    }


def _value(random, schema):
    if "anyOf" in schema:
        value = _value(random, random.choice(schema["anyOf"]))
    elif "properties" in schema:
        value = {key: _value(random, member) for key, member in schema["properties"].items()}
    elif "items" in schema:
        value = [_value(random, schema["items"]) for _ in range(random.randint(0, 2))]
    else:
        values = next(values for leaf, values in LEAVES if leaf is schema)
        value = random.choice(values[:2] * 3 + values)
    while random.random() < 0.25:
        value = random.choice(MISSHAPINGS)(value)
    return value


def random_case(random):
    schema = _schema(random, 3)
    return schema, _value(random, schema)


def misshapen():
    return st.randoms(use_true_random=True).map(random_case)


def assert_stops_only_for_nested_structure(hasty, patient):
    """`hasty` was read with `fail_fast`, and `patient` without."""
    if not patient.ok:
        assert not hasty.ok
    elif hasty != patient:
        assert hasty.ending == "aborted"
        assert any(
            (repair.kind in RESTRUCTURING and repair.path)
            or (repair.kind == "placeholder" and "{}" in patient.text)
            for repair in patient.repairs
        )
