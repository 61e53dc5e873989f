"""Backslashes that a model did not escape, within one string and across the whole answer."""

import json

import pytest
from support.parsing import assert_rejected, assert_same, in_any_chunking, pushed

import jsonguard
from jsonguard.grammar.rules import backslashes

MENDED = [
    # Evidence counts for the other strings, before it and after it.
    (r'["\leq", "\frac{a}{b}", "2 \times 3"]', [r"\leq", r"\frac{a}{b}", r"2 \times 3"]),
    (r'["\theta", {"a": ["x \ne 0"]}, "\pi"]', [r"\theta", {"a": [r"x \ne 0"]}, r"\pi"]),
    (r'["\bword\b", "\d+"]', [r"\bword\b", r"\d+"]),
    (r'["C:\temp\new", "\d", "D:\Data"]', [r"C:\temp\new", r"\d", r"D:\Data"]),
    (r'["\sqrt{2}", "50\%"]', [r"\sqrt{2}", r"50\%"]),
    (r'{"\alpha": "\beta", "\frac12": 1}', {r"\alpha": r"\beta", r"\frac12": 1}),
    (r'["\\sin x \times 2\nnext", "\pi"]', [r"\sin x \times 2" "\nnext", r"\pi"]),
    (r'["50\%", "\$5", "\sqrt{2}"]', [r"50\%", r"\$5", r"\sqrt{2}"]),
    (r'["\rank A", "x\to0", "\pi", "1,\!000"]', [r"\rank A", r"x\to0", r"\pi", r"1,\!000"]),
    (
        r'["docs\notes.txt", ".\tests", "\\nas\team", "C:\Users", "bin\release", "src\test"]',
        [r"docs\notes.txt", r".\tests", r"\\nas\team", r"C:\Users", r"bin\release", r"src\test"],
    ),
    (r'["C:\Users", "Saved to ..\tools\new now"]', [r"C:\Users", r"Saved to ..\tools\new now"]),
    (r'["~\Music\new", "$out\Data\names"]', [r"~\Music\new", r"$out\Data\names"]),
    (r'["\\?\C:\temp"]', [r"\\?\C:\temp"]),
    # A raw line break beside a LaTeX command is evidence too.
    ('["\\theta", "So\n\\boxed{7}"]', [r"\theta", "So\n\\boxed{7}"]),
    ('["\\f", "one\nothing\\nnext\\tcolumn"]', ["\f", "one\nothing\nnext\tcolumn"]),
    # Two backslashes end a row, whether or not they were escaped.
    (r'["\begin{matrix}1\\2\\x\\\pi\end{matrix}"]', [r"\begin{matrix}1\\2\\x\\\pi\end{matrix}"]),
    (r'["\alpha \\\\ \beta"]', [r"\alpha \\ \beta"]),
    # It leaves alone what was surely meant as a control character.
    (r'["\pi", "a\tvalue\nnext\r\n", "so\ne = 2"]', [r"\pi", "a\tvalue\nnext\r\n", "so\ne = 2"]),
    (r'["Option C:\nthe rest", "\pi", "\u000crac"]', ["Option C:\nthe rest", r"\pi", "\x0crac"]),
    (r'["C:\Users", "a.txt\nb.txt", "yes\nno"]', [r"C:\Users", "a.txt\nb.txt", "yes\nno"]),
    # A needless backslash goes, unless it may mean something.
    (r'["it\'s", "\'a\' or \'b\'", "wow\!"]', ["it's", "'a' or 'b'", "wow!"]),
    (r"""["s = 'it\'s'", "x\nf'a\'b'"]""", [r"s = 'it\'s'", "x\n" r"f'a\'b'"]),
    (r"""["grep '\<a\>'", "find . \! -name x"]""", [r"grep '\<a\>'", r"find . \! -name x"]),
    (r"""["don't say it\'s Bo's"]""", ["don't say it's Bo's"]),
    (r"""{"a\_b": "LIKE 'tmp\_%'", "c": "d\_e"}""", {"a_b": r"LIKE 'tmp\_%'", "c": "d_e"}),
    (r'["tmp\_%"]', [r"tmp\_%"]),
    # In a command, a line break may follow a path.
    (
        r'["cd C:\Users\me\nDir", "in C:\Users\nancy"]',
        ["cd C:\\Users\\me\nDir", r"in C:\Users\nancy"],
    ),
    # Other languages' escapes.
    ('["one \\\ntwo \\\r\nthree"]', ["one two three"]),
    ('["\\pi:\\n\\\n- one"]', ["\\pi:\n- one"]),
    (r'["\u{1F600}", "it\x27s"]', ["😀", "it's"]),
    (r'["1\xa0000\xa0km", "caf\xe9", "\U0001F600"]', ["1\xa0000\xa0km", "café", "😀"]),
    (r'["\d \ud83d\ude00", "C:\udead\x"]', ["\\d 😀", r"C:\udead\x"]),
]

TWO_READINGS = [
    r'["[\x00-\x1f]"]',
    r'["[\xa0-\xff]"]',
    r"""["s.replace('\xa0', ' ')"]""",
    r'["it\xe2\x80\x99s"]',
    r'{"\top": 1, "b": "\pi"}',
    r'["cd C:\Users\me\ndir\necho done"]',
    r'["cd %TEMP%\ndir"]',
    r'["%NAME%\nthanks"]',
    r'["$out\tax"]',
    r'["\\nas\tax"]',
    r'["Arzel\u0000e0 theorem"]',
    r'["50\%", "\d"]',
    r'{"a": "50\%", "b": 1',
    # Each of these would leave half of a surrogate pair.
    r'["\d \ud83d"]',
    r'["it\'s \udead"]',
    r"['\U0000d800']",
    r'["\u{d83d}"]',
    r'{"a\_\ud83d": 1}',
    r"[\"\\ud83d\"]",
    r"{\"\\ud83d\": 1}",
]


@pytest.mark.parametrize(("text", "value"), MENDED)
def test_mended(text, value):
    assert_same(in_any_chunking(text).value, value)


@pytest.mark.parametrize("text", TWO_READINGS)
def test_rejected(text):
    assert_rejected(in_any_chunking(text), "syntax", "has two readings")


LOST_IN_VALID_JSON = [
    r"\frac{1}{2} \beta",
    r"\theta",
    r"3 \times 4 cm",
    r"area\times2",
    r"\tfrac12",
    r"sin\theta",
    r"角度は\thetaです",
    r"c:\new",
    r"Der Winkel \theta ist klein",
    r"面积为 \frac12 \text{cm}^2",
    r"B_s(\tau)",
    r"A^\top B",
    r"x \neq 0",
    r"$a \ne b$ and $\nu$",
    r"f: A \to B",
    r"\tan(x) + \nabla f",
    r"A \rightarrow B",
    r"\rho = 1",
    r"\boxed{7}",
    r"\bword\b",
    r"C:\temp\new\report.txt",
    r"D:\tax\north",
    r"c:\bin",
    r"C:\notes.txt",
    r"Saved to C:\temp\filea.txt",
    r"..\tests\run.py",
    r"src\build\tree.js",
    r"\\nas\temp",
    r"\\nas\tax\north.xlsx",
    r"%APPDATA%\npm",
    r"%ProgramFiles(x86)%\tor",
    r"Add %APPDATA%\npm to the path",
    r"$env:LOCALAPPDATA\nomad",
    r"$HOME\training",
    r"$(SolutionDir)\native",
    r"${out}\names.txt",
    r"~\nest",
    r".\network",
    r"..\tax\north",
    r"C:\nessus",
    r"HKCU\network",
    r"\temp\new",
    r"src\types\node.ts",
    r"%~dp0\tax",
]
MEANT_IN_VALID_JSON = [
    "func main() {\r\n\text := path.Ext(name)\r\n\top := 1\r\n\treturn\r\n}\r\n",
    "all: main.o\n\t$(CC) -o $@ $^\n\ttest -f x\nb:\n\trm -f $(OUT)\n",
    "id\text\temp\top\n1\ttxt\t7\tadd\n",
    "id\text",
    "if x\n\tau BufRead *.c call Go()",
    "ab : Abkhazian\n\neq Abkhaz",
    "C:\\dir\tsize\nnext",
    "name\theta",
    "country\tau",
    "5 pm\test",
    "$5\tan apple\t$6",
    "\top = next(ops)",
    "buildscript {\n\text{\n\t\tv = 1\n\t}\n}",
    "x = 1\neq = x == 1\nu = 2\ne = 3\nmid = 4\nless = 5\nexists = True",
    "$$\nu = 3\n$$",
    "echo $A\neq=$B",
    "Option C:\nthe rest",
    "Appendix D:\nreport.pdf",
    "Q:\twhat\nA:\tyes",
    "case C:\treturn a.b;",
    "class C:\n\tpass",
    "a.txt\nb.txt",
    "name\tfile.txt",
    "one\rtwo",
    "10%\rloading\rdone",
    "end of page\fnext page\fThird",
    "N\bNA\bAM\bME\bE _\bl_\bs",
    "50%\b\b\bdone",
    "a\0abc\0e2e",
    "C:\\temp\\new and \\frac{1}{2} \\theta\nnext",
    "\ud83d\n",
    "echo %PATH%\necho done",
    "@echo off\ncd %TEMP%\ndir",
    "cd ..\npm2 start app",
    "cd ~\nls",
    "echo $HOME\ntop",
    "up 5%\ndown",
    "done.\nnext",
    "\text{\n\t\tv = 1",
]


@pytest.mark.parametrize("written", LOST_IN_VALID_JSON)
def test_valid_json_keeps_the_backslash_of_a_command_or_a_path(written):
    text = f'{{"a": "{written}"}}'
    result = in_any_chunking(text)
    assert (result.value, result.repairs[0].kind) == ({"a": written}, "backslash")
    assert not in_any_chunking(text, repair="safe").ok
    assert in_any_chunking(text, repair="none").value == json.loads(text)


@pytest.mark.parametrize("meant", MEANT_IN_VALID_JSON)
def test_honest_control_characters_stay(meant):
    result = in_any_chunking(json.dumps({"a": meant, meant: 1}))
    assert (result.status, result.value) == ("valid", {"a": meant, meant: 1})


def test_code_beside_a_formula_stays():
    code = json.dumps(MEANT_IN_VALID_JSON[:3])
    result = in_any_chunking(rf'[{code}, "\frac12", {code}]')
    assert result.value == [json.loads(code), r"\frac12", json.loads(code)]


def test_only_the_lost_backslashes_return_among_escaped_ones():
    text = r'["\begin{matrix}\na \\\nu\n\\end{matrix}"]'
    assert in_any_chunking(text).value == ["\\begin{matrix}\na \\\nu\n\\end{matrix}"]


def test_one_lost_backslash_in_an_escaped_path_or_pattern():
    text = r'["C:\\Users\\bo\temp", "\b\\d+\b"]'
    assert in_any_chunking(text).value == [r"C:\Users\bo\temp", r"\b\d+\b"]


def test_an_enum_value_loses_the_backslash_of_its_underscore():
    assert in_any_chunking(r'["on\_hold"]', {"items": {"enum": ["on_hold"]}}).value == ["on_hold"]


def test_each_changed_string_has_a_repair():
    text = r'{"a": ["\frac"], "b": "x\ny", "c": "\leq", "d": "\beta"}'
    found = [(repair.kind, repair.path, repair.offset) for repair in in_any_chunking(text).repairs]
    assert found == [
        ("backslash", ("a", 0), text.index(r'"\frac')),
        ("backslash", ("c",), text.index(r'"\leq')),
        ("backslash", ("d",), text.index(r'"\beta')),
    ]


@pytest.mark.parametrize("chunked", [list, lambda text: [text]], ids=["by character", "whole"])
class TestViews:
    TEXT = r'{"l": [{"f": "1"}, {"f": "\top"}, {"f": "2"}], "q": "\leq", "r": "\beta\times"}'

    def test_events_reset_an_earlier_string(self, chunked):
        events = jsonguard.stream(chunked(self.TEXT)).events()
        resets = [(event.path, event.value) for event in events if event.kind == "reset"]
        assert resets == [(("l", 1, "f"), r"\top")]

    def test_partials_end_on_the_corrected_value(self, chunked):
        *_, last = jsonguard.stream(chunked(self.TEXT)).partials()
        assert last == jsonguard.loads(self.TEXT)

    def test_text_after_the_evidence_needs_no_correction(self, chunked):
        assert "".join(jsonguard.stream(chunked(self.TEXT)).text("r")) == r"\beta\times"

    def test_text_of_a_plain_command_needs_no_correction(self, chunked):
        written = r"\frac12 \times \text{cm}"
        assert "".join(jsonguard.stream(chunked(f'{{"a": "{written}"}}')).text("a")) == written

    def test_items_come_once_in_order_and_corrected(self, chunked):
        items = jsonguard.stream(chunked(self.TEXT)).items("l")
        assert [item["f"] for item in items] == ["1", r"\top", "2"]

    def test_an_item_is_not_skipped_for_what_is_corrected_later(self, chunked):
        schema = {"type": "array", "items": {"enum": [r"\top", r"\pi"]}}
        answer = jsonguard.stream(chunked(r'["\top", "x", "\pi"]'), schema)
        assert list(answer.items(invalid="skip")) == [r"\top", r"\pi"]
        assert answer.result().value == [r"\top", r"\pi"]

    def test_items_that_no_evidence_changes_come_at_the_end(self, chunked):
        answer = jsonguard.stream(chunked(r'["\f", 1, "x"]'), list[str])
        assert list(answer.items(invalid="skip")) == ["\f", "x"]


@pytest.mark.parametrize(
    ("text", "member"),
    [
        (r'{"a": "\top", "b": "\pi"}', {"enum": [r"\top", r"\pi"]}),
        (r'{"a": "src\test", "b": "C:\Users"}', {"enum": [r"src\test", r"C:\Users"]}),
        (r'{"a": "\u{1F600}"}', {"maxLength": 1}),
        (r'{"a": "x\xa0y"}', {"maxLength": 3}),
        ('{"a": "x\\\ny"}', {"maxLength": 2}),
        (r"{\"a\": \"\\u00e9\\n\\\"\\ud83d\\ude00\"}", {"maxLength": 4}),
        (r'{""a"": ""\""x\""""}', {"maxLength": 3}),
    ],
)
def test_fail_fast_waits_for_the_repair(text, member):
    schema = {"type": "object", "additionalProperties": {"type": "string", **member}}
    assert pushed(text, schema, fail_fast=True).status == "repaired"


def test_each_string_is_read_a_bounded_number_of_times(monkeypatch):
    if not backslashes.__file__.endswith(".py"):
        pytest.skip("calls inside compiled code cannot be counted")
    reads = []
    reread = backslashes.reread
    monkeypatch.setattr(backslashes, "reread", lambda *args: reads.append(1) or reread(*args))
    strings = [r'"A:\tb"', r'"\frac"'] * 100 + [r'"\d"', r'"\pi"', r'"A:\tb"'] * 100
    assert jsonguard.parse(f"[{', '.join(strings)}]").ok
    assert len(strings) <= len(reads) <= 4 * len(strings)
