"""The rules behind each kind of repair, on cases that are not in the corpus."""

import pytest
from support.parsing import assert_rejected, assert_same, in_any_chunking

STRING = {"type": "object", "additionalProperties": {"type": "string"}}
INTEGER = {"type": "object", "additionalProperties": {"type": "integer"}}
NUMBER = {"type": "object", "additionalProperties": {"type": "number"}}
A = {"a": 1}

MENDED = [
    # Finding the answer.
    ('```JSON\n{"a": 1}', A),
    ('~~~json\n{"a": 1}\n~~~', A),
    ('``` json\r\n{"a": 1}\r\n```', A),
    ('```json{"a": 1}```', A),
    ('{"a": 1}\n```', A),
    ('json\n{"a": 1}', A),
    ('`{"a": 1}`', A),
    ("```json\n42\n```", 42),
    ('```json\n// the result\n{"a": 1}\n```', A),
    ('```bash\ncurl -d \'{"a": 2}\'\n```\n{"a": 1}', A),
    ('Like {"a": 2}:\n```json\n{"a": 1}\n```', A),
    ('I think {"a": 2} is wrong.</think>{"a": 1}', A),
    ('Start with {"a": [ and so on\n</think>\n\n{"a": 1}', A),
    ('Maybe ```python\nx = {"a": 2}</think>{"a": 1}', A),
    ('<thinking>{"a": 2}</thinking><answer>{"a": 1}</answer>', A),
    ('[THINK]{"a": 2}[/THINK]{"a": 1}', A),
    ('<think>a</think><think>{"a": 2}</think>{"a": 1}', A),
    ('{"a": 1}<think>or {"a": 2}</think>', A),
    ('<|channel>thought\n{"a": 2}<channel|>{"a": 1}', A),
    ('<|channel|>final <|constrain|>json<|message|>{"a": 1}<|return|>', A),
    ('<|channel|>analysis<|message|>Not {"a": 2}.<|end|>\n{"a": 1}<|end|>', A),
    ('analysisMaybe {"a": 2}.assistantfinal{"a": 1}', A),
    ('[TOOL_CALLS][{"a": 1}]</s>', [A]),
    ('<｜begin▁of▁sentence｜>{"a": 1}<｜end▁of▁sentence｜>', A),
    ('{"a": "<think>x</think>"}<eos>', {"a": "<think>x</think>"}),
    ('[1] Smith says so.\n{"a": 1}', A),
    ('[Note] see items[0] and data["k"].\n{"a": 1}\nSources: [1], [2, 3].', A),
    ('Use "{" and "[" to open. {"a": 1} :-}', A),
    ('Format: {"a": <number>}\nAnswer: {"a": 1}', A),
    ('Like {"a": ...} so {"a": 1}', A),
    ('{"a": 1}\nI left {placeholder} and [links](https://example.org) out.', A),
    ('The interval [0, 1) gives {"a": 1}', A),
    ('1. First step\n{"a": 1}', A),
    ('"Sure," I said. {"a": 1}', A),
    ('"{"a": 1}"', A),
    ("'{\"a\": 1}'", A),
    ("The answer is [1, 2, 3].", [1, 2, 3]),
    ('{"a": 1},', A),
    ('\ufeff{\xa0"a": 1}', A),
    ('```python\n{"a": True}\n```', {"a": True}),
    # Strings.
    (
        '{"a": "Er sagte „Hallo" und ging", "b": "צה"ל"}',
        {"a": 'Er sagte „Hallo" und ging', "b": 'צה"ל'},
    ),
    ('{\n"a": "TV 55" # 2 seller",\n"b": 1}', {"a": 'TV 55" # 2 seller', "b": 1}),
    ('["red, "green", "blue"]', ["red", "green", "blue"]),
    (r"{\n  \"a\": \"x\",\n  \"b\": 1\n}", {"a": "x", "b": 1}),
    (
        r'["src\main\resources\new", "use App\Models\team;"]',
        [r"src\main\resources\new", r"use App\Models\team;"],
    ),
    (r'["$x\_1 + \frac{a}{b}$", "^\_[a-z]"]', [r"$x\_1 + \frac{a}{b}$", r"^\_[a-z]"]),
    (r'["\(\pi \rtimes G\)\ne) none"]', [r"\(\pi \rtimes G\)" "\ne) none"]),
    ('{"a": "他说"你好"就走了", "b": 1}', {"a": '他说"你好"就走了', "b": 1}),
    ('{"a": "Он сказал "да", и ушёл"}', {"a": 'Он сказал "да", и ушёл'}),
    ('{"a": ""Hello" she said"}', {"a": '"Hello" she said'}),
    ('{"a": "she said "hello""}', {"a": 'she said "hello"'}),
    ('{"a": "a 5" nail and a 7" screw"}', {"a": 'a 5" nail and a 7" screw'}),
    ('{"a": "the 27", wide one", "b": 1}', {"a": 'the 27", wide one', "b": 1}),
    (
        '{"a": "d = {"k": "v", "n": 1}; f(d)", "b": 1}',
        {"a": 'd = {"k": "v", "n": 1}; f(d)', "b": 1},
    ),
    ('{"a": "s.split(",")", "b": 1}', {"a": 's.split(",")', "b": 1}),
    ('{"a": "The word "cat": a noun"}', {"a": 'The word "cat": a noun'}),
    ('{"a": "said "hi", note: bye"}', {"a": 'said "hi", note: bye'}),
    ('{"a": "<i style="#fff" id="">"}', {"a": '<i style="#fff" id="">'}),
    ('["say "hi", "bye" and go", "x"]', ['say "hi", "bye" and go', "x"]),
    ('{"the "best" one": 1}', {'the "best" one': 1}),
    ("{'a': 'it's the dogs' bowl', 'b': 'x'}", {"a": "it's the dogs' bowl", "b": "x"}),
    (r"{'a': 'it\'s', 'b': 'caf\xe9'}", {"a": "it's", "b": "café"}),
    ('{\'a\': \'{"k": "v", "n": 1}\'}', {"a": '{"k": "v", "n": 1}'}),
    ("{'a': '''x\n'y' '''}", {"a": "x\n'y' "}),
    ('{"a": `say "x"\nnow`}', {"a": 'say "x"\nnow'}),
    ("{‘a’: ‘it’s’}", {"a": "it’s"}),
    ("{“a”: “他说“好”了”}", {"a": "他说“好”了"}),
    ('{"a": "x\', "b": 1}', {"a": "x", "b": 1}),
    ('{"a": "x”, "b": 1}', {"a": "x", "b": 1}),
    ('{"a": \'x", "b": 1}', {"a": "x", "b": 1}),
    ("{'a\": 1, 'b': 2, \"c': 3, \"d\": 4}", {"a": 1, "b": 2, "c": 3, "d": 4}),
    ('{a": 1}', A),
    ('{"a": "x, "b": "y"}', {"a": "x", "b": "y"}),
    ('{"a": "see [1],\n "b": 1}', {"a": "see [1]", "b": 1}),
    ('[{"a": "x}, {"a": "y"}]', [{"a": "x"}, {"a": "y"}]),
    ('[\n "x,\n "y"\n]', ["x", "y"]),
    ('["x", y", "z"]', ["x", "y", "z"]),
    ('{"a": 2024-01-05", "b": 1}', {"a": "2024-01-05", "b": 1}),
    ('{"a": "x\x00\x1b"}', {"a": "x\x00\x1b"}),
    (
        r'{"a": "\frac{\alpha}{\beta} \times \nabla\nnext"}',
        {"a": r"\frac{\alpha}{\beta} \times \nabla" "\nnext"},
    ),
    (r'{"a": "\(\nu \neq \rho\)"}', {"a": r"\(\nu \neq \rho\)"}),
    (r'{"a": "Part A:\n1. \sqrt{2}"}', {"a": "Part A:\n1. \\sqrt{2}"}),
    (r'{"a": "\bword\b\s+"}', {"a": r"\bword\b\s+"}),
    (r'{"a": "C:\temp\new\Data\report.txt\nDone"}', {"a": r"C:\temp\new\Data\report.txt" "\nDone"}),
    (r'{"a": "C:\Users\", "b": 1}', {"a": "C:\\Users\\", "b": 1}),
    (r'{"a": "\\server\share\new"}', {"a": r"\\server\share\new"}),
    (r'{"a": "src\utils\test.py"}', {"a": r"src\utils\test.py"}),
    (r'{"a": "wow\! \u00e9"}', {"a": "wow! é"}),
    # Structure.
    ('{"a": 1 "b": 2\n c: 3}', {"a": 1, "b": 2, "c": 3}),
    ('{"a": "x""b": "y"}', {"a": "x", "b": "y"}),
    ('[1 2 true {"a": 1}{"a": 1}]', [1, 2, True, A, A]),
    ('{,"a": 1,, "b": [1,,2]}', {"a": 1, "b": [1, 2]}),
    ('{"a": 1/* one */, "b": "x" // "y"\n}', {"a": 1, "b": "x"}),
    ('{"a": [1, 2}', {"a": [1, 2]}),
    ('[{"a": 1]', [A]),
    ('{"a": 1]', A),
    ('{"a": 1}}]', A),
    ('{"l": [{"a": 1}}, {"a": 1}]}', {"l": [A, A]}),
    ('{"l": [1]], "a": 1}', {"l": [1], "a": 1}),
    ('[{"a": 1, {"a": 1}]', [A, A]),
    ('{{"o": {{"a": 1}}}}', {"o": A}),
    ('{{{"o": {"a": 1}}}}', {"o": A}),
    ('{{{{"o": {{{{"a": 1}}}}, "a": 1}}}}', {"o": A, "a": 1}),
    ('｛"a"：［1，2］｝', {"a": [1, 2]}),
    ('{"a": (1, "x"), "b": ()}', {"a": [1, "x"], "b": []}),
    (
        "{first name: John Smith, $id: 1, url: https://example.org/a?b=c}",
        {"first name": "John Smith", "$id": 1, "url": "https://example.org/a?b=c"},
    ),
    (
        '{"on": 2024-01-31, "at": 09:30, "c": #fff}',
        {"on": "2024-01-31", "at": "09:30", "c": "#fff"},
    ),
    ('{名称: "茶"}', {"名称": "茶"}),
    ('{"a": 1, "b": [2], "a": 1.0, "b": [2],}', {"a": 1.0, "b": [2]}),
    ('{"a": "It is flat."\n flat.",\n "b": 1}', {"a": "It is flat.", "b": 1}),
    # Numbers and literals.
    ("[NaN, undefined, TRUE, None]", [None, None, True, None]),
    ("[+1, 5., -.5e1, 1_000, −3]", [1, 5.0, -5.0, 1000, -3]),
    ('{"a": 3,14, "b": 0,250, "c": 1.234,56}', {"a": 3.14, "b": 0.25, "c": 1234.56}),
    ("{1:2,3:4}", {"1": 2, "3": 4}),
    ("[np.nan]", [None]),
]

# By the kind of the first error, and words from its message.
REJECTED = {
    ("no_json", "holds no JSON answer"): [
        "See [1].",
        "Sources: [1][2]",
        "Studies [1, 2] show nothing.",
        "I would return [] if there were none.",
        "[REDACTED]",
        "- [ ] todo",
        "Fill in {name: string} please.",
        "42 is the answer",
        "1\n```python\nprint(2)\n```",
        '```python\nx = {"a": 1}\n```',
        '<think>{"a": 1}',
        '[f(1), {"a": 1}]',
        '{\n  first\\_name: ["x"],\n  id: null\n}',
        '[a, b"]',
        "[\n#fff(\n]",
        "[tru]",
        "Relevant: [apple, pear]. If none I would return [].",
        '> {\n>  "a": 1,\n>  "b": [1, 2]\n> }',
        'Person(tags=["x", "y"])',
        '[\n1. "x",\n2. "y"\n]',
    ],
    ("multiple_values", "2 different values"): [
        "[1, 2] [3, 4]",
        '{"a": 1} {"a": 2}',
    ],
    ("cut_off", "stops before the JSON closes"): [
        '{"a": 1}\n{"a": ',
        '```json\n{"a": 1}\n```\nCorrected: {"a": 2',
    ],
    ("syntax", "expected a value"): [
        '{"a": ??, "b": {"c": 1}}',
        '{"a": ?} For example: {"a": 1}',
        '{"a": -}',
        '{"a": 2023,2024}',
        "{'a': [u'x', u'y']}",
    ],
    ("syntax", "expected a key and a colon"): ['{"a" ?, "b": {"c": 1}}'],
    ("syntax", "more JSON follows"): [
        'name": "x", "o": {"a": 1}}',
        '{"a": "use "}" to close"}',
        'name: "Bob", tags: ["a", "b"], age: 3',
    ],
    ("syntax", "quotes do not pair up"): [
        '{"a": "say "hi", "b": 1}',
        '{"l": ["x, 1, true], "a": 1}',
    ],
    ("syntax", "expected a comma"): [
        '{"a": "x"; "b": "y"}',
        '{"a": "x" + "y"}',
        '["red" green", "blue"]',
        '{"a": 12 kg}',
        '{"a": 2 + 2}',
        "[1 000]",
        "[1 234]",
        '{"a": ("one "\n "two")}',
    ],
    ("syntax", "has two readings"): [r'{"a": "costs \$5"}', r'{"a": "\u12 x"}'],
    ("syntax", "a value is missing"): ['{"a": , "b": 1}'],
    ("syntax", "an ellipsis stands"): ['{"a": [...]}'],
    ("syntax", "parentheses around one value"): ['{"a": (1)}'],
    ("syntax", "brackets do not pair up"): [
        '{"l": ["a", "k": 1]}',
        '[{"a": 1}], [2]]',
        "[1, 2], 3]",
    ],
    ("syntax", "more than one reading"): [
        '{"a": 1/2}',
        '{"a": 007}',
        '{"a": 1,250}',
        '{"a": 1.234.567}',
        '{"a": 50%}',
        '{"a": 0x1F}',
        "[1,000, 2,500]",
        '{"rgb": 255,128,128}',
        '{"a": true.}',
    ],
    ("syntax", "may not be an item"): ['["x", ... and 40 more]', "[1, 2, etc.]", '["a", etc]'],
    ("syntax", "no infinite numbers"): ['{"a": Infinity}', '["a", -inf]', '{"a": math.inf}'],
    ("syntax", "given twice"): [
        '[{"name": "Ann", "age": 31, "name": "Bob", "age": 45}]',
        '{"a": {"b": [1]}, "c": 2, "\\u0061": {"b": [2]}}',
        '{"a": 1, "a": 2, "a": 1}',
        "{a: 1, 'a': true}",
        '{"t": "k", "t": "v" end"}',
    ],
}

SETTLED_BY_SCHEMA = [
    ('{"a": 007, "b": 1/2}', STRING, {"a": "007", "b": "1/2"}, "syntax"),
    ('{"a": 1,250}', INTEGER, {"a": 1250}, "syntax"),
    ('{"a": 331,449,281}', NUMBER, {"a": 331449281}, "syntax"),
    ('{"a": 1}\n{"a": 2}', {"type": "array"}, [A, {"a": 2}], "multiple_values"),
]

UNSETTLED_BY_SCHEMA = [
    ('{"a": 007}', INTEGER, "syntax", "more than one reading"),
    ('{"a": "007"}', INTEGER, "schema", "not of type 'integer'"),
    ('{"a": "1.5"}', INTEGER, "schema", "not of type 'integer'"),
    ('{"a": 1,250}', NUMBER, "syntax", "more than one reading"),
    ('{"a": 1,234,567}', dict[str, list[int]], "syntax", "more than one reading"),
    ('{"a": 3,14}', dict[str, list[float]], "syntax", "more than one reading"),
    ('{"a": NaN}', {"properties": {"a": {"type": "number"}}}, "syntax", "NaN"),
    ("[NaN]", list[float], "syntax", "NaN"),
    ("[1e999,]", None, "syntax", "too large"),
    ('{"a": -1.5E+400}', NUMBER, "syntax", "too large"),
    ('{"a": +1e999}', None, "syntax", "infinite"),
    (f"[{'9' * 400}.0]", None, "syntax", "too large"),
    ('{"a": "0.12345678901234567890123"}', NUMBER, "schema", "not of type 'number'"),
    ('{"a": 1}, {"a": "x"}', INTEGER, "multiple_values", "2 different values"),
]


@pytest.mark.parametrize(("text", "value"), MENDED)
def test_mended(text, value):
    result = in_any_chunking(text)
    assert result.status == "repaired", result.errors
    assert_same(result.value, value)


@pytest.mark.parametrize(
    ("text", "kind", "reason"), [(text, *why) for why, texts in REJECTED.items() for text in texts]
)
def test_rejected(text, kind, reason):
    assert_rejected(in_any_chunking(text), kind, reason)


@pytest.mark.parametrize(("text", "schema", "value", "kind"), SETTLED_BY_SCHEMA)
def test_a_schema_settles_it(text, schema, value, kind):
    assert_rejected(in_any_chunking(text), kind)
    assert_same(in_any_chunking(text, schema).value, value)


@pytest.mark.parametrize(("text", "schema", "kind", "reason"), UNSETTLED_BY_SCHEMA)
def test_a_schema_does_not_settle_it(text, schema, kind, reason):
    assert_rejected(in_any_chunking(text, schema), kind, reason)


def test_nan_is_null_only_where_null_is_a_value():
    assert in_any_chunking('{"a": NaN}', dict[str, float | None]).value == {"a": None}


def test_with_no_repairs_the_last_of_two_keys_wins():
    assert in_any_chunking('{"a": 1, "a": 2}', repair="none").value == {"a": 2}


def test_a_repair_has_its_offset_and_path():
    text = '{"a": [1, None], "b": {"c": 2,}}'
    found = [(r.kind, r.offset, r.path, r.guess) for r in in_any_chunking(text).repairs]
    assert found == [
        ("literal", text.index("None"), ("a", 1), False),
        ("trailing_comma", text.index(",}"), ("b",), False),
    ]


def test_a_kind_met_often_is_one_entry():
    (repair,) = in_any_chunking(repr([f"item {n}" for n in range(3000)])).repairs
    assert (repair.kind, repair.offset, repair.count) == ("quotes", 1, 3000)


def test_literal_backslashes_keep_names_and_real_newlines():
    result = in_any_chunking(
        r'["\frac \theta C:\new\dir", "a.\nB\n", "\"\\"]', backslashes="literal"
    )
    assert result.value == [r"\frac \theta C:\new\dir", "a.\nB\n", '"\\']


@pytest.mark.parametrize(
    ("multiple", "value"), [("first", A), ("last", {"a": 2}), ("all", [A, A, {"a": 2}])]
)
def test_multiple_chooses(multiple, value):
    assert in_any_chunking('{"a": 1}\n{"a": 1}\n{"a": 2}', multiple=multiple).value == value


@pytest.mark.parametrize("multiple", ["reject", "last", "all"])
def test_a_cut_rival_still_counts(multiple):
    result = in_any_chunking('{"a": 1}\n{"a": 2', multiple=multiple)
    assert result.errors[0].kind == "cut_off"
