import csv
import gzip
import io
import json
import os
import pty
import resource
import signal
import subprocess
import sys
import termios
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support.apis import ANTHROPIC, CHAT, GEMINI, RESPONSES
from support.cli import COMMAND, run, strict_lines, write_lines

import jsonguard
from jsonguard.batch import parse_files, parse_rows

RECORDS = [
    {"id": "a", "out": '{"n": "x\u2028y;é"}', "why": "stop"},
    {"id": "b", "out": "```json\n{'n': 2}\n```", "why": "stop"},
    {"id": "c", "out": "12", "why": "length"},
    {"id": "d", "out": json.dumps(["x" * 200_000]), "why": ""},
]
FIELDS = {"field": "out", "id_field": "id", "finish_reason_field": "why"}
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS).encode()
BOM = b"\xef\xbb\xbf"


def as_csv(**dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, RECORDS[0], **dialect)
    writer.writeheader()
    writer.writerows(RECORDS)
    return text.getvalue().encode()


SAVED = {
    "clean.jsonl": LINES,
    "windows.jsonl": BOM + LINES.replace(b"\n", b"\r\n\r\n").rstrip(),
    "packed.jsonl.gz": gzip.compress(BOM + LINES),
    "lines.json": LINES,
    "array.json": BOM + b"\n" + json.dumps(RECORDS, indent=2).encode(),
    "indented.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "indented.jsonl": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "array.jsonl": json.dumps(RECORDS, indent=2).encode(),
    "comma.csv": as_csv(),
    "spaced.csv": as_csv(lineterminator="\r\n  \r\n"),
    "excel.csv": BOM
    + as_csv(delimiter=";", lineterminator="\n").replace(b"\n", b"\r\n")
    + b";;\r\n",
    "tabs.tsv.gz": gzip.compress(as_csv(delimiter="\t")),
}


def reports(tmp_path, name, body, **options):
    (tmp_path / name).write_bytes(body)
    parse_files(tmp_path / name, tmp_path / "out.jsonl", **options)
    return strict_lines((tmp_path / "out.jsonl").read_bytes())


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(tmp_path, name):
    found = reports(tmp_path, name, SAVED[name], **FIELDS)
    assert [(r["row"], r["id"], r["status"]) for r in found] == [
        (1, "a", "valid"),
        (2, "b", "repaired"),
        (3, "c", "rejected"),
        (4, "d", "valid"),
    ]
    assert found == list(parse_rows(RECORDS, **FIELDS))


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("wide.jsonl", LINES.decode().encode("utf-16"), "UTF-16"),
        ("latin.csv", "id,out,why\n1,é,".encode("latin-1"), "not UTF-8"),
        ("titled.csv", b"My export\n" + as_csv(), "one column called 'out'"),
        ("open.csv", b'id,out,why\n1,"{', "bad quoting"),
        ("cut.json", json.dumps(RECORDS).encode()[:-9], "after row 3"),
        ("cut.jsonl.gz", gzip.compress(LINES)[:-20], "ended before"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_on_is_refused(tmp_path, name, body, cause):
    with pytest.raises(ValueError, match=cause):
        reports(tmp_path, name, body, **FIELDS)
    assert os.listdir(tmp_path) == [name]


def test_a_blank_answer_in_a_lone_column_is_a_row(tmp_path):
    found = reports(tmp_path, "in.csv", b'out\n[1]\n\n"  "\n""\n', field="out")
    assert [report["status"] for report in found] == ["valid", "rejected", "rejected"]


def test_an_unreadable_row_keeps_its_text_and_the_run_goes_on(tmp_path):
    lines = [b'{"cut": ', b'"\xff"', b"[" * 5000, b'{"prompt": 1, "answer": "[]"}', b'"[1e999]"']
    found = reports(tmp_path, "in.jsonl", b"\n".join(lines))
    assert [report["ok"] for report in found] == [False] * 4 + [True]
    assert [r["text"].encode(errors="surrogateescape") for r in found[:4]] == [
        line.strip() for line in lines[:4]
    ]
    assert "prompt, answer. Name the answer with --field" in found[3]["errors"][0]["message"]


def test_the_traps_of_a_json_array(tmp_path):
    body = b'[{"out": {"n": [123456789012345678901234567890, 0.5, "\\ud800"]}}]'
    (report,) = reports(tmp_path, "in.json", body, field="out")
    assert report["value"] == {"n": [123456789012345678901234567890, 0.5, "\ud800"]}


def test_each_providers_batch_results():
    error = {"message": "too long"}
    rows = [
        {
            "id": "b1",
            "custom_id": "1",
            "response": {"status_code": 200, "body": CHAT.stored("[]", "stop")},
            "error": None,
        },
        {
            "custom_id": "2",
            "response": {"status_code": 200, "body": RESPONSES.stored("[1", "max_output_tokens")},
        },
        {
            "custom_id": "3",
            "response": {"status_code": 400, "body": {"error": error}},
            "error": None,
        },
        {"custom_id": "4", "response": None, "error": error},
        {
            "custom_id": "5",
            "result": {"type": "succeeded", "message": ANTHROPIC.stored("[]", "end_turn")},
        },
        {
            "custom_id": "6",
            "result": {"type": "errored", "error": {"type": "error", "error": error}},
        },
        {"custom_id": "7", "result": {"type": "expired"}},
        {"key": "8", "response": GEMINI.stored("[]", "SAFETY")},
        {"key": "9", "error": error},
        {"key": "10", "request": {}, "response": {}, "status": "too long"},
    ]
    found = list(parse_rows(rows))
    assert [report["id"] for report in found] == [str(n) for n in range(1, 11)]
    failed = "provider_error"
    assert [r["ending"] for r in found] == [
        "stop",
        "token_limit",
        failed,
        failed,
        "stop",
        failed,
        failed,
        "content_filter",
        failed,
        failed,
    ]
    assert sum("too long" in r["errors"][0]["message"] for r in found if r["errors"]) == 5
    assert json.loads(found[3]["text"]) == rows[3]


def test_a_folder_is_a_row_for_each_file(tmp_path):
    folder = tmp_path / "saved"
    (folder / "more").mkdir(parents=True)
    (folder / "a.txt").write_text("Here: [1, 2]")
    (folder / ".DS_Store").write_bytes(b"\0")
    (folder / "more" / "b.json").write_text(json.dumps(CHAT.stored("[3", "length"), indent=2))
    found = strict_lines(run("batch", folder).stdout)
    assert [(r["id"], r["value"], r["ending"]) for r in found] == [
        ("a.txt", [1, 2], "unknown"),
        ("more/b.json", None, "token_limit"),
    ]


def test_any_executor_keeps_the_order():
    rows = [f"[{n}]" for n in range(2000)]
    with ThreadPoolExecutor(3) as executor:
        found = parse_rows(rows, jsonguard.Guard(list[int]), executor=executor)
        assert [(r["row"], r["value"]) for r in found] == [(n + 1, [n]) for n in range(2000)]


class LosesTasks(ThreadPoolExecutor):
    def __init__(self, *lost_turns):
        super().__init__(1)
        self.lost_turns, self.turns = lost_turns, 0

    def submit(self, work, *arguments):
        self.turns += 1
        return super().submit(self.lose if self.turns in self.lost_turns else work, *arguments)

    def lose(self, *_):
        raise ConnectionError("lost")


def test_a_block_that_the_executor_loses_is_tried_once_more():
    with LosesTasks(2) as executor:
        found = parse_rows([f"[{n}]" for n in range(600)], executor=executor)
        assert [report["value"] for report in found] == [[n] for n in range(600)]
    with LosesTasks(1, 2) as executor, pytest.raises(ConnectionError):
        list(parse_rows(["[1]"], executor=executor))


def test_values_rejects_and_the_summary(tmp_path):
    answers = ['[{"n": 1}]'] * 19 + ["[{'n': 'x'}]"] * 3
    rows = [CHAT.stored(text, "stop") for text in answers] + [CHAT.stored("[", "length")] * 3
    write_lines(tmp_path / "in.jsonl", rows)
    (tmp_path / "s.json").write_text('{"items": {"properties": {"n": {"type": "integer"}}}}')
    flags = "--schema s.json --values --rejects bad.jsonl --summary sum.json --jobs 2".split()
    done = run("batch", "in.jsonl", *flags, cwd=tmp_path)
    assert (done.returncode, strict_lines(done.stdout)) == (1, [[{"n": 1}]] * 19)
    assert [
        reject["input"] for reject in strict_lines((tmp_path / "bad.jsonl").read_bytes())
    ] == rows[19:]
    assert any("token_limit" in line and "12%" in line for line in done.stderr.splitlines())
    assert json.loads((tmp_path / "sum.json").read_text()) == {
        "format_version": 1,
        "rows": 25,
        "statuses": {"valid": 19, "rejected": 6},
        "endings": {"stop": 22, "token_limit": 3},
        "repairs": {"quotes": 3},
        "errors": {"cut_off": 3, "schema": 3},
        "schema_paths": {"*.n": 3},
    }


def test_standard_input_and_the_exit_status():
    assert run("batch", stdin='"[1]"\n"[2]"\n"[3]"').stdout.count(b"\n") == 3
    assert run("batch", "-", stdin='["[1]", "[2]"]').returncode == 0
    assert run("batch", "--partial", "values", stdin='"[1, 2"').returncode == 3


def test_a_misspelt_finish_reason_field_is_pointed_out():
    done = run("batch", "--field", "out", "--finish-reason-field", "whi", stdin=LINES)
    assert "No row has a finish reason in 'whi'" in done.stderr


def test_a_terminal_gets_a_progress_bar():
    main, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([*COMMAND, "batch"], input=b'"[]"', stdout=subprocess.DEVNULL, stderr=terminal)
    assert b"rows/s" in os.read(main, 9999)


def test_an_output_is_never_an_input(tmp_path):
    source = write_lines(tmp_path / "in.jsonl", ["[]"])
    os.link(source, tmp_path / "same.jsonl")
    for flags in (["-o", "same.jsonl"], ["--rejects", source], ["-o", "x", "--summary", "x"]):
        assert run("batch", source, *flags, cwd=tmp_path).returncode == 2
    assert source.read_text() == '"[]"\n'


@pytest.mark.parametrize("mishap", ["ctrl-c", "terminated", "killed worker"])
def test_an_interrupted_run_leaves_the_old_output(tmp_path, mishap):
    output = tmp_path / "out.jsonl"
    output.write_text("old")
    command = [*COMMAND, "batch", "-o", output, "--jobs", "2"]
    rows = b'"[1]"\n' * 3000
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        process.stdin.write(rows)
        process.stdin.flush()
        while not any(draft.stat().st_size for draft in tmp_path.glob(".*.tmp")):
            assert process.poll() is None
            time.sleep(0.01)
        if mishap == "killed worker":
            psutil.Process(process.pid).children(recursive=True)[-1].kill()
        else:
            os.killpg(process.pid, signal.SIGINT if mishap == "ctrl-c" else signal.SIGTERM)
        errors = process.communicate(rows * 9, timeout=60)[1]
    assert process.returncode == (2 if mishap == "killed worker" else 130)
    assert b"Traceback" not in errors
    assert (os.listdir(tmp_path), output.read_text()) == (["out.jsonl"], "old")


def test_a_full_disk_leaves_no_output(tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    done = run("batch", "-o", tmp_path / "out", stdin='"[1]"\n' * 999, preexec_fn=little_room)
    assert (done.returncode, os.listdir(tmp_path)) == (2, [])


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("layout", ["{}", "[{}]"])
def test_memory_is_flat(tmp_path, layout, jobs):
    def peak(rows):
        row = json.dumps(json.dumps({"note": "x" * 300}))
        (tmp_path / "in.json").write_text(
            layout.format(("\n" if layout == "{}" else ",").join([row] * rows))
        )
        # A small process in between, since a child's peak starts at its parent's size.
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [*COMMAND, "batch", tmp_path / "in.json", "-o", os.devnull, "--jobs", str(jobs)]
        return int(subprocess.check_output([sys.executable, "-c", measure, *command]))

    assert peak(100_000) < peak(10_000) * 1.15
