"""`jsonguard repair` and `jsonguard bench`."""

import json
import os
import pty
import subprocess

import pytest
from support.cli import COMMAND, run, run_process, strict_lines
from support.data import CORPUS
from support.stored import CUT, openai_result

PERSON = {"name": "Mira Voltane", "age": 34, "city": "Lyon"}
OLLAMA_STREAM = """{"model": "m", "response": "[1, ", "done": false}
{"model": "m", "response": "2]", "done": true, "done_reason": "stop"}
"""


@pytest.mark.parametrize(
    ("text", "flags", "status", "output"),
    [
        ('{"a": 1}', [], 0, [{"a": 1}]),
        ('{"a": 1, "b": 2', [], 1, []),
        ('{"a": 1, "b": 2', ["--partial", "values"], 3, [{"a": 1}]),
        ("12", ["--finish-reason", "length"], 1, []),
        ('{"a": 1}\n{"a": 2}\n{"a": 3}', [], 1, []),
        (
            '{"a": 1}\n{"a": 2}',
            ["--multiple", "all", "--max-repeat", "none"],
            0,
            [[{"a": 1}, {"a": 2}]],
        ),
        ('{"choices": ["a"], "error": "b"}', [], 0, [{"choices": ["a"], "error": "b"}]),
        ('{"choices": [{"text": "a"}]}', [], 0, [{"choices": [{"text": "a"}]}]),
        ('{"response": "[1]", "done": true}', [], 0, [{"response": "[1]", "done": True}]),
        ('{"status": "completed", "output": [1]}', [], 0, [{"status": "completed", "output": [1]}]),
        ('{"error": {"message": "no", "type": "x"}}', [], 1, []),
        (OLLAMA_STREAM, [], 0, [[1, 2]]),
        (json.dumps(openai_result("a", CUT, "length")), [], 1, []),
        (json.dumps(openai_result("a", status=429)), [], 1, []),
        ("[1]".encode("utf-16"), ["--encoding", "utf-16"], 0, [[1]]),
        (b'\xef\xbb\xbf["a\r\nb"]\r\n', [], 0, [["a\nb"]]),
        ('["\\ud800", 1e999, "NaN"]', ["--repair", "none"], 0, [["\ud800", float("inf"), "NaN"]]),
        ("[]", ["--repair", "some"], 2, []),
        ("[]", ["--max-depth", "0"], 2, []),
        ("[]", ["--schema", "no_such:Model"], 2, []),
        ("[]", ["no-such-file"], 2, []),
        ("[]", ["--encoding", "no-such"], 2, []),
        ('["a", "é'.encode()[:-1], ["--partial", "values"], 3, [["a"]]),
    ],
)
def test_repair(text, flags, status, output):
    done = run("repair", *flags, stdin=text)
    assert (done.returncode, strict_lines(done.stdout)) == (status, output)
    assert status == 0 or done.stderr


def test_bodies_are_recognised_unless_told_otherwise():
    for name in ("chat_stop.json", "messages_complete.sse"):
        assert strict_lines(run("repair", CORPUS / "wire" / name).stdout) == [PERSON]
    assert "choices" in json.loads(
        run("repair", "--from", "text", CORPUS / "wire/chat_stop.json").stdout
    )
    (report,) = strict_lines(
        run("repair", "--report", CORPUS / "wire/chat_cut_in_number.sse").stdout
    )
    assert (report["status"], report["ending"]) == ("rejected", "token_limit")


def test_each_repair_is_shown_with_its_place():
    assert run("repair", stdin='{\n  "a": NaN,\n}').stderr.splitlines() == [
        "line 2, column 8: non_json_value at a (a guess)",
        "line 2, column 11: trailing_comma",
    ]


@pytest.mark.parametrize(
    ("text", "flags", "advice"),
    [
        ('{"a": 1, "b": 2', [], "keep the finished part with --partial values."),
        ("[1]\n[2]", [], "choose with --multiple first, last or all."),
        ("{a: b c}", ["--repair", "safe"], "that the repair option (safe) does not allow"),
        ("[1,]", ["--refuse", "trailing_comma"], "that the refuse option does not allow"),
        ("[[1]]", ["--max-depth", "1"], "--max-depth"),
        ("[]", ["--max-chars", "0"], "--max-chars must be at least 1"),
        ("[]", ["--text-calls"], "--text-calls needs --tools"),
        ("[]", ["--schema", "typo.json"], "jsonguard: typo.json: No such file"),
        ("[]", "--backslashes literal --repair none".split(), "which --repair none forbids"),
        (
            'partial="values" max_depth',
            ["--excerpts"],
            '`partial="values" max_depth`.\nAsk again for JSON alone.',
        ),
    ],
)
def test_advice_is_given_in_flags(text, flags, advice):
    assert advice in run("repair", *flags, stdin=text).stderr


@pytest.mark.parametrize("command", ["repair", "batch"])
def test_only_a_terminal_is_shown_excerpts(command):
    stdin = b'"Dear Jo Lee"' if command == "batch" else b"Dear Jo Lee"

    def shown(*flags):
        main, terminal = pty.openpty()
        subprocess.run(
            [*COMMAND, command, *flags], input=stdin, stdout=subprocess.PIPE, stderr=terminal
        )
        return b"Jo Lee" in os.read(main, 9999)

    assert shown()
    assert not shown("--no-excerpts")
    assert "Jo Lee" not in run(command, stdin=stdin).stderr


def test_calls_written_as_text(tmp_path):
    (tmp_path / "tools.json").write_text('{"refund": {"required": ["order"]}}')
    text = '<tool_call>{"name": "refund", "arguments": {"order": 7}}</tool_call>'
    flags = ["--tools", "tools.json"]
    for command, stdin in (("repair", text), ("batch", json.dumps(text))):
        assert "or --text-calls to read" in run(command, *flags, stdin=stdin, cwd=tmp_path).stderr
    done = run("batch", *flags, "--text-calls", "--values", stdin=json.dumps(text), cwd=tmp_path)
    ((call,),) = strict_lines(done.stdout)
    assert (call["name"], call["arguments"]) == ("refund", {"order": 7})


def test_a_wrapped_schema_is_read_for_what_it_is(tmp_path):
    wrapped = {"name": "x", "strict": True, "schema": {"required": ["label"]}}
    (tmp_path / "s.json").write_text(json.dumps(wrapped))
    done = run("batch", "--schema", "s.json", stdin='"{}"', cwd=tmp_path)
    assert (done.returncode, "label: required" in done.stderr) == (1, True)


def test_schemas_from_a_file_or_a_module(tmp_path):
    (tmp_path / "s.json").write_bytes(b'\xef\xbb\xbf{\r\n"items": {"type": "integer"}}\r\n')
    (tmp_path / "models.py").write_text("Numbers = list[int]")
    for schema in ("s.json", "models:Numbers"):
        assert run("repair", "--schema", schema, stdin='["1"]', cwd=tmp_path).stdout == b"[1]\n"
    (tmp_path / "bad.json").write_text("{,}")
    assert (
        "bad.json is not valid JSON" in run("repair", "--schema", "bad.json", cwd=tmp_path).stderr
    )


def test_other_encodings_are_named():
    done = run("repair", stdin="[]".encode("utf-16"))
    assert (done.returncode, "not UTF-8 text. Name its encoding" in done.stderr) == (2, True)


def test_control_characters_never_reach_the_terminal():
    done = run_process(
        "repair", stdin='{"\x1b[2J\x9b": [None, "\x7f\u202e"]}', env={**os.environ, "LC_ALL": "C"}
    )
    assert all(line.isprintable() for line in (done.stdout.decode() + done.stderr).splitlines())
    assert json.loads(done.stdout) == {"\x1b[2J\x9b": [None, "\x7f\u202e"]}


@pytest.mark.parametrize("command", ["repair", "batch"])
def test_a_closed_pipe_ends_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, command], input=b'"[]"', stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_bench_says_which_core_runs(monkeypatch):
    monkeypatch.setattr("timeit.Timer.autorange", lambda timer: (20, 0))
    report = json.loads(run("bench", CORPUS / "wire/chat_stop.json").stdout)
    assert (report["status"], report["characters"]) == ("valid", len(json.dumps(PERSON, indent=2)))
    assert min(report["whole"]["MB/s"], report["streamed"]["ns/token"]) > 0
    if expected := os.environ.get("JSONGUARD_EXPECT"):
        assert report["compiled"] is (expected == "compiled")
