"""check_request."""

import pytest

import jsonguard

CHAT_JSON = {"response_format": {"type": "json_object"}}
RESPONSES_JSON = {"text": {"format": {"type": "json_object"}}}


TEXT = {"type": "string"}


def said(content):
    return [{"role": "user", "content": content}]


def strict_object(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def problems_in(schema, **request):
    tool = {"type": "function", "name": "f", "strict": True, "parameters": schema}
    return [(p.kind, p.path[3:]) for p in jsonguard.check_request({"tools": [tool], **request})]


@pytest.mark.parametrize(
    ("arguments", "is_fine"),
    [
        ({**CHAT_JSON, "messages": said("Give jSoN")}, True),
        ({**CHAT_JSON, "messages": said([{"type": "text", "text": "JSON"}])}, True),
        (
            {
                **CHAT_JSON,
                "messages": said([{"type": "image_url", "image_url": {"url": "a.json"}}]),
            },
            False,
        ),
        ({**RESPONSES_JSON, "input": "as json"}, True),
        ({**RESPONSES_JSON, "input": said([{"type": "input_text", "text": "JSON"}])}, True),
        ({**RESPONSES_JSON, "input": "Hi", "instructions": "Reply in JSON"}, False),
        ({"messages": said("Hi")}, True),
    ],
)
def test_json_mode_needs_the_word(arguments, is_fine):
    assert [p.kind for p in jsonguard.check_request(arguments)] == (
        [] if is_fine else ["json_not_mentioned"]
    )


def test_each_place_that_holds_a_strict_schema():
    bad = {"strict": True, "schema": TEXT, "parameters": TEXT}
    request = {
        "response_format": {"type": "json_schema", "json_schema": bad},
        "text": {"format": bad},
        "tools": [
            {"function": bad},
            bad,
            {**bad, "strict": False},
            {"type": "namespace", "tools": [bad]},
        ],
        "toolConfig": {"tools": [{"toolSpec": {"strict": True, "inputSchema": {"json": TEXT}}}]},
    }
    assert [problem.path for problem in jsonguard.check_request(request)] == [
        ("response_format", "json_schema", "schema"),
        ("text", "format", "schema"),
        ("tools", 0, "function", "parameters"),
        ("tools", 1, "parameters"),
        ("tools", 3, "tools", 0, "parameters"),
        ("toolConfig", "tools", 0, "toolSpec", "inputSchema", "json"),
    ]


def nested(depth):
    return (
        strict_object(a={"type": "array", "items": nested(depth - 1)})
        if depth
        else {"type": "string"}
    )


@pytest.mark.parametrize(
    ("schema", "problems"),
    [
        ({"anyOf": [strict_object()]}, [("root_not_object", ())]),
        ({**strict_object(a=TEXT), "required": []}, [("not_required", ("properties", "a"))]),
        (
            strict_object(a={"type": ["object", "null"]}),
            [("additional_properties", ("properties", "a"))],
        ),
        (
            {**strict_object(), "$defs": {"d": {**TEXT, "not": {}}}},
            [("unsupported_keyword", ("$defs", "d", "not"))],
        ),
        (
            strict_object(a={**TEXT, "format": "uri"}),
            [("unsupported_format", ("properties", "a", "format"))],
        ),
        (strict_object(allOf={**TEXT, "minLength": 1, "pattern": "a"}, me={"$ref": "#"}), []),
        (nested(10), []),
        (nested(11), [("limit", ())]),
        (strict_object(**{f"p{n}": TEXT for n in range(5000)}), []),
        (strict_object(**{f"p{n}": TEXT for n in range(5001)}), [("limit", ())]),
        (strict_object(a={"enum": list(range(1001))}), [("limit", ())]),
        (strict_object(a={"const": "x" * 120_000}), [("limit", ())]),
        (strict_object(a={"enum": [f"{n:61}" for n in range(250)]}), []),
        (
            strict_object(a={"enum": [f"{n:61}" for n in range(251)]}),
            [("limit", ("properties", "a", "enum"))],
        ),
    ],
)
def test_the_strict_subset(schema, problems):
    assert problems_in(schema) == problems


def test_fine_tuned_models_lose_constraints():
    assert problems_in(strict_object(a={**TEXT, "pattern": "a"}), model="ft:gpt:acme") == [
        ("unsupported_keyword", ("properties", "a", "pattern"))
    ]


LIST = {"type": "array", "items": TEXT}


@pytest.mark.parametrize(
    ("member", "kind", "steps"),
    [
        ({"oneOf": [TEXT, {"type": "integer"}]}, "unsupported_keyword", ("oneOf",)),
        ({**LIST, "uniqueItems": True}, "unsupported_keyword", ("uniqueItems",)),
        ({**LIST, "prefixItems": [TEXT]}, "unsupported_keyword", ("prefixItems",)),
        ({**LIST, "items": [TEXT]}, "unsupported_keyword", ("items",)),
        ({**LIST, "contains": TEXT}, "unsupported_keyword", ("contains",)),
        ({**strict_object(), "minProperties": 1}, "unsupported_keyword", ("minProperties",)),
        ({**strict_object(), "propertyNames": TEXT}, "unsupported_keyword", ("propertyNames",)),
        ({**TEXT, "pattern": "^(?!x).*$"}, "unsupported_keyword", ("pattern",)),
        ({**TEXT, "pattern": r"(a)\1"}, "unsupported_keyword", ("pattern",)),
        ({"$ref": "#", "description": "Me."}, "unsupported_keyword", ("$ref",)),
        ({"type": "array"}, "untyped", ()),
        ({**LIST, "items": {}}, "untyped", ("items",)),
        ({"description": "Anything."}, "untyped", ()),
        (True, "untyped", ()),
        ({**strict_object(), "required": ["b"]}, "undefined", ("required", 0)),
        ({"$ref": "other.json"}, "undefined", ("$ref",)),
        ({"$ref": "#/$defs/gone"}, "undefined", ("$ref",)),
    ],
)
def test_what_openai_refuses_in_a_property(member, kind, steps):
    assert problems_in(strict_object(a=member)) == [(kind, ("properties", "a", *steps))]


@pytest.mark.parametrize("pattern", [r"\(?=", "[(?!]", r"\\1", "(?:a)(?<name>b)"])
def test_what_only_looks_like_a_look_around(pattern):
    assert problems_in(strict_object(a={**TEXT, "pattern": pattern})) == []


def test_a_name_that_is_refused():
    tool = {"type": "function", "function": {"name": "get weather", "parameters": {}}}
    (problem,) = jsonguard.check_request({"tools": [tool]})
    assert (problem.kind, problem.path) == ("invalid_name", ("tools", 0, "function", "name"))


def anthropic_problems(*schemas):
    tools = [{"name": "f", "strict": True, "input_schema": schema} for schema in schemas]
    return [(p.kind, p.path[3:]) for p in jsonguard.check_request({"tools": tools})]


@pytest.mark.parametrize(
    ("member", "refused"),
    [
        ({"type": "integer", "minimum": 1}, "minimum"),
        ({**TEXT, "maxLength": 9}, "maxLength"),
        ({**LIST, "maxItems": 9}, "maxItems"),
        ({**LIST, "minItems": 2}, "minItems"),
        ({**LIST, "minItems": 1}, None),
        ({**TEXT, "format": "uri", "pattern": "a+"}, None),
        ({"allOf": [TEXT]}, None),
    ],
)
def test_anthropics_subset(member, refused):
    problems = [("unsupported_keyword", ("properties", "a", refused))] if refused else []
    assert anthropic_problems({**strict_object(a=member), "required": []}) == problems


def test_anthropic_refuses_recursion_but_not_reuse():
    assert anthropic_problems(strict_object(me={"$ref": "#"})) == [("unsupported_keyword", ())]
    shared = {"$ref": "#/$defs/d"}
    assert anthropic_problems({**strict_object(a=shared, b=shared), "$defs": {"d": TEXT}}) == []


@pytest.mark.parametrize(
    ("schema", "most"),
    [
        (strict_object(), 20),
        (strict_object(a={"type": ["string", "null"]}), 16),
        ({**strict_object(a=TEXT, b=TEXT), "required": []}, 12),
    ],
)
def test_anthropics_limits_hold_for_the_whole_request(schema, most):
    assert anthropic_problems(*[schema] * most) == []
    assert anthropic_problems(*[schema] * (most + 1)) == [("limit", ())]


def test_anthropics_output_format_is_always_strict():
    request = {"output_config": {"format": {"type": "json_schema", "schema": {"type": "object"}}}}
    (problem,) = jsonguard.check_request(request)
    assert problem.kind == "additional_properties"
    assert problem.path == ("output_config", "format", "schema")


@pytest.mark.parametrize(
    ("model", "prefill", "more", "reason"),
    [
        ("claude-sonnet-4-5-20250929", "[1,", {}, None),
        ("claude-sonnet-4-20250514", "[1,", {}, None),
        ("llama", "[1, ", {}, None),
        ("claude-haiku-4-5", [{"type": "text", "text": "[1, "}], {}, "whitespace"),
        ("claude-opus-4-6", "[1,", {}, "takes no prefill"),
        ("claude-fable-5", "[1,", {}, "takes no prefill"),
        ("claude-opus-4-6", [{"type": "server_tool_use"}], {}, None),
        ("claude-haiku-4-5", "[1,", {"output_config": {"format": {"schema": LIST}}}, "combined"),
    ],
)
def test_a_prefill_that_claude_refuses(model, prefill, more, reason):
    messages = [*said("Count."), {"role": "assistant", "content": prefill}]
    problems = jsonguard.check_request({"model": model, "messages": messages, **more})
    assert [(p.kind, reason in p.message) for p in problems] == [("prefill", True)] * bool(reason)
