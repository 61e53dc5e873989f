"""Quotes, keys and spaces that large models get wrong, on cases that are not in the corpus."""

import json

import pytest
from support.parsing import assert_rejected, assert_same, in_any_chunking

from jsonguard.grammar.chars import ODD_SPACES

LONG = "word " * 80  # longer than any rule looks ahead
DOCUMENT = {
    "plain": "x",
    "empty": "",
    "long": LONG,
    "marks": ['say "hi", then go', "a\nb\tc", "C:\\dir\\new\\", "é 😀", ", "],
    "é": {"n": 1.5, "ok": None},
}


MENDED = [
    # A string of several lines lacks its closing quote.
    ('{"a": "one\n\ntwo.\n\n"b": 1}', {"a": "one\n\ntwo.", "b": 1}, "missing_quote"),
    (
        '{\n "a": "So:\nx = [1, 2],\n "b": "y"\n}',
        {"a": "So:\nx = [1, 2]", "b": "y"},
        "missing_quote",
    ),
    ('{"a": "A "big" one\nfell.\n"b": 1}', {"a": 'A "big" one\nfell.', "b": 1}, "missing_quote"),
    ('{"a": "\\sqrt{2}\n\\frac12\n"b": 1}', {"a": "\\sqrt{2}\n\\frac12", "b": 1}, "missing_quote"),
    (
        '{"a": "In [0, 5)\nor not\n"b": 1}',
        {"a": "In [0, 5)\nor not", "b": 1},
        "missing_quote",
    ),
    ('{"a": "In (0, 5].\nSo.\n"b": 1}', {"a": "In (0, 5].\nSo.", "b": 1}, "missing_quote"),
    ('{"a": "x\ny,\n\xa0\xa0"b": 1}', {"a": "x\ny", "b": 1}, "missing_quote"),
    ('{\n "a": "So,\nAnswer: B\n "b": 1}', {"a": "So,\nAnswer: B", "b": 1}, "missing_quote"),
    # An inner quote has no partner, or the pair is empty.
    ('{"a": "a mark (") ends it", "b": 1}', {"a": 'a mark (") ends it', "b": 1}, "inner_quote"),
    ('{"a": "drop each `"` and `"`"}', {"a": 'drop each `"` and `"`'}, "inner_quote"),
    ('{"a": "it is `""`, so no"}', {"a": 'it is `""`, so no'}, "inner_quote"),
    ('{"a": "gives \'""\' or """}', {"a": 'gives \'""\' or ""'}, "inner_quote"),
    ('{"a": """", "b": """"}', {"a": '""', "b": '""'}, "inner_quote"),
    ('{"a": """"x" and y"""}', {"a": '"x" and y'}, "quotes"),
    ('{"a": "the end" he said", "b": 1}', {"a": 'the end" he said', "b": 1}, "inner_quote"),
    ('["it was over".", "x"]', ['it was over".', "x"], "inner_quote"),
    ('{"a": "got ("9%) of it"}', {"a": 'got ("9%) of it'}, "inner_quote"),
    ('{"a": "a "fix that we did not need"}', {"a": 'a "fix that we did not need'}, "inner_quote"),
    (
        "['the '80s', 'rock 'n roll', 'kids' tv']",
        ["the '80s", "rock 'n roll", "kids' tv"],
        "quotes",
    ),
    ('["Set it to " 5 " units"]', ['Set it to " 5 " units'], "inner_quote"),
    ('["d = " {} " end"]', ['d = " {} " end'], "inner_quote"),
    # German opens with „ and the model closes with a straight quote.
    ('{"a": "Das „Tor", das fiel", "b": 1}', {"a": 'Das „Tor", das fiel', "b": 1}, "inner_quote"),
    ('["Das „Tor", das fiel", "x"]', ['Das „Tor", das fiel', "x"], "inner_quote"),
    ('{"a": "„Ja", „Nein", fertig"}', {"a": '„Ja", „Nein", fertig'}, "inner_quote"),
    ('{"a": "„Ja", sagte: er"}', {"a": '„Ja", sagte: er'}, "inner_quote"),
    ('{"a": "Er rief „Halt"", "b": 1}', {"a": 'Er rief „Halt"', "b": 1}, "inner_quote"),
    ('{"a": "Die „Top 10", alle"}', {"a": 'Die „Top 10", alle'}, "inner_quote"),
    ('{a: "„Anfang", b: 1}', {"a": "„Anfang", "b": 1}, "bare_key"),
    ('{"a": "他说“好", 就走了", "b": 1}', {"a": '他说“好", 就走了', "b": 1}, "inner_quote"),
    # A line is continued between tokens.
    ('{\\\n"a": "v1", \\\r\n"b": "y"\\\n}', {"a": "v1", "b": "y"}, "line_continuation"),
    # Keys.
    ("{'a' 'x1', 'b' True}", {"a": "x1", "b": True}, "missing_colon"),
    ('{"Price ($)"\xa03, "o"\n {"k" null}}', {"Price ($)": 3, "o": {"k": None}}, "missing_colon"),
    ('{"a" = "v1", "b"=>2}', {"a": "v1", "b": 2}, "missing_colon"),
    ('{"a:" "x", "b:" 2}', {"a": "x", "b": 2}, "punctuation"),
    ("{**'a'**: 1\n**`b`**: 2 **dogs'**: 3}", {"a": 1, "b": 2, "dogs'": 3}, "markdown_key"),
    ('{"a" "x", "b" 2, "c"[1], "d" {}}', {"a": "x", "b": 2, "c": [1], "d": {}}, "missing_colon"),
    ('{"a": "v1", "b" true}', {"a": "v1", "b": True}, "missing_colon"),
    ('{**a b**: "v1", **"c"**: 2, **d:** 3}', {"a b": "v1", "c": 2, "d": 3}, "markdown_key"),
    # Values.
    (r"{\\\"a\\\": [\\\"x, y\\\", 1]}", {"a": ["x, y", 1]}, "quotes"),
    (r"{\'a\': \'x\'}", {"a": "x"}, "quotes"),
    ('[""a"", ""b, c"", 1]', ["a", "b, c", 1], "inner_quote"),
    ('"[""a"",""b""]"', ["a", "b"], "inner_quote"),
    ('[""a"", ""b"", "c"]', ['"a"', '"b"', "c"], "inner_quote"),
    ("42\xa0", 42, "punctuation"),
    ('{"a": <|"|>x, "y"<|"|>}', {"a": 'x, "y"'}, "quotes"),
    ('{"a": Apt # 4, "b": 1\n}', {"a": "Apt # 4", "b": 1}, "bare_value"),
    ('{"a": red # a colour\n}', {"a": "red"}, "comment"),
]

REJECTED = [
    ('{"a": "say "hi", "b": 1}', "do not pair up"),
    ('{"a": "She said "We leave at dawn today.", "b": 1}', "do not pair up"),
    ('{"a": "x,\n b: 1,\n "c": 2}', "do not pair up"),
    ('{"a": "x\n"b" 1,\n"c": 2}', "do not pair up"),
    ('[\n"one\ntwo,\n"three"\n]', "do not pair up"),
    ('[\n"The end.\\",\n"More"\n]', "do not pair up"),
    ("['a 'b', 'c' d']", "may or may not end"),
    ('{"a": "x" + "y"}', "expected a comma"),
    ('{"a": "x" (a note), "b": 1}', "expected a comma"),
    ('{"a" "b": 1}', "more than one way"),
    ('{"a", "b"}', "expected a key and a colon"),
    ('{"a": 1, ""b"": 2}', "doubled here"),
    ('{\\"a\\": \\"x", "b": 1}', "do not pair up"),
    ('{"a": Apt # 4\n}', "expected a value"),
]


@pytest.mark.parametrize(("text", "value", "kind"), MENDED)
def test_mended(text, value, kind):
    result = in_any_chunking(text)
    assert result.status == "repaired", result.errors
    assert_same(result.value, value)
    assert kind in [repair.kind for repair in result.repairs]


@pytest.mark.parametrize(("text", "reason"), REJECTED)
def test_rejected(text, reason):
    assert_rejected(in_any_chunking(text), "syntax", reason)


@pytest.mark.parametrize(
    "text",
    [
        '["“a", "b"]',
        '["“a",' + " " * 253 + "true]",
        '["„a", "b"]',
        '["„a", true, "„b", 12, "„c",\n-1]',
        '{"a": "„b" , "c": "„d"\n}',
    ],
)
def test_an_open_curly_quote_leaves_valid_json_alone(text):
    result = in_any_chunking(text)
    assert (result.status, result.value) == ("valid", json.loads(text))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "encode",
    [
        lambda text: json.dumps(text)[1:-1],
        lambda text: text.replace('"', '""'),
        lambda text: '"' + text.replace('"', '""') + '"',
    ],
    ids=["escaped", "doubled", "csv cell"],
)
def test_every_quote_is_escaped_or_doubled(encode, indent):
    text = encode(json.dumps(DOCUMENT, indent=indent))
    assert_same(in_any_chunking(text).value, DOCUMENT)
    for end in range(1, len(text) - 2, 7):
        assert not in_any_chunking(text[:end]).ok


@pytest.mark.parametrize("space", ODD_SPACES)
def test_any_space_may_stand_between_any_tokens(space):
    tokens = '{ "a" : "x" , "b" : [ 1 , true , "y1" , "z" ] , "c" : null , "d" : "e" }'
    result = in_any_chunking(tokens.replace(" ", space))
    assert_same(result.value, json.loads(tokens))
    assert {repair.kind for repair in result.repairs} == {"punctuation"}


@pytest.mark.parametrize("text", ['["Set it to " 5 " units"]', '["d = " {} " end"]'])
def test_safe_mode_refuses_what_has_a_second_reading(text):
    assert "guess" in in_any_chunking(text, repair="safe").errors[0].message


@pytest.mark.parametrize(
    "text", ['["red" green", "blue"]', '["red "a dark shade of green", "blue"]', '["红" 绿", "蓝"]']
)
def test_two_items_are_not_fused_by_a_quote_with_no_partner(text):
    assert not in_any_chunking(text).ok
