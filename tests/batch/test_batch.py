"""Running a batch: order, executors, outputs, interruptions and memory."""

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
from unittest import mock

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.cli import COMMAND, run, run_process, strict_lines, write_lines
from support.stored import chat

import jsonguard
from jsonguard.batch import parse_rows, valid_rows
from jsonguard.batch.write.lines import json_line, report_lines


def test_each_providers_batch_results():
    error = {"message": "too long"}
    message = {"content": [{"type": "text", "text": "[]"}], "stop_reason": "end_turn"}
    cut_response = {
        "object": "response",
        "status": "incomplete",
        "incomplete_details": {"reason": "max_output_tokens"},
        "output": [{"type": "message", "content": [{"type": "output_text", "text": "[1"}]}],
    }
    rows = [
        {
            "id": "b1",
            "custom_id": "1",
            "response": {"status_code": 200, "body": chat("[]", "stop")},
            "error": None,
        },
        {
            "custom_id": "2",
            "response": {"status_code": 200, "body": cut_response},
        },
        {
            "custom_id": "3",
            "response": {"status_code": 400, "body": {"error": error}},
            "error": None,
        },
        {"custom_id": "4", "response": None, "error": error},
        {
            "custom_id": "5",
            "result": {"type": "succeeded", "message": message},
        },
        {
            "custom_id": "6",
            "result": {"type": "errored", "error": {"type": "error", "error": error}},
        },
        {"custom_id": "7", "result": {"type": "expired"}},
        {"key": "8", "response": {"candidates": [{"finishReason": "SAFETY"}]}},
        {"key": "9", "error": error},
        {"key": "10", "request": {}, "response": {}, "status": "too long"},
    ]
    found = list(parse_rows(rows, jsonguard.Guard(excerpts=True)))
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
    rows = [chat(text, "stop") for text in answers] + [chat("[", "length")] * 3
    write_lines(tmp_path / "in.jsonl", rows)
    (tmp_path / "s.json").write_text('{"items": {"properties": {"n": {"type": "integer"}}}}')
    flags = "--schema s.json --values --rejects bad.jsonl --summary sum.json --jobs 2".split()
    done = run_process("batch", "in.jsonl", "--excerpts", *flags, cwd=tmp_path)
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
        "guesses": {},
        "warnings": {},
        "failures": [
            {"path": "*.n", "rule": "type", "rows": 3, "values": {"'x'": 3}},
            {"path": None, "rule": "cut_off", "rows": 3, "values": {"token_limit": 3}},
        ],
    }


def test_standard_input_and_the_exit_status():
    assert run("batch", stdin='"[1]"\n"[2]"\n"[3]"').stdout.count(b"\n") == 3
    assert run("batch", "-", stdin='["[1]", "[2]"]').returncode == 0
    assert run("batch", "--partial", "values", stdin='"[1, 2"').returncode == 3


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


SIGNALS = {"ctrl-c": signal.SIGINT, "terminated": signal.SIGTERM, "hung up": signal.SIGHUP}


def as_in_the_foreground():
    """A background job ignores Ctrl-C, `nohup` ignores a hang-up, and children inherit both."""
    for number in SIGNALS.values():
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("mishap", [*SIGNALS, "killed worker"])
def test_an_interrupted_run_leaves_the_old_output(tmp_path, mishap):
    output = tmp_path / "out.jsonl"
    output.write_text("old")
    command = [*COMMAND, "batch", "-o", output, "--jobs", "2"]
    rows = b'"[1]"\n' * 3000
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=as_in_the_foreground,
    ) as process:
        process.stdin.write(rows)
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not any(draft.stat().st_size for draft in tmp_path.glob(".*.tmp/*")):
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.01)
        if mishap == "killed worker":
            psutil.Process(process.pid).children(recursive=True)[-1].kill()
        else:
            os.killpg(process.pid, SIGNALS[mishap])
        errors = process.communicate(rows * 9, timeout=60)[1]
    assert process.returncode == (2 if mishap == "killed worker" else 130)
    assert b"Traceback" not in errors
    assert output.read_text() == "old"
    # A worker that dies in the middle of sending its result leaves no time to clean up.
    assert os.listdir(tmp_path) == ["out.jsonl"] or mishap == "killed worker"


KILLED_WHILE_SENDING = """
import multiprocessing.connection, os, signal
from jsonguard.cli.workers import worker_pool

def send_half_and_die():
    def send(self, data):
        os.write(self.fileno(), len(data).to_bytes(4) + data[:1])
        os.kill(os.getpid(), signal.SIGKILL)
    multiprocessing.connection.Connection.send_bytes = send

with worker_pool(2) as pool:
    pool.submit(send_half_and_die).result()
"""


def test_a_worker_killed_while_it_sends_a_result_ends_the_run():
    command = [sys.executable, "-P", "-c", KILLED_WHILE_SENDING]
    done = subprocess.run(command, capture_output=True, timeout=60)
    assert (done.returncode, b"a worker process died" in done.stderr) == (2, True)


def test_a_full_disk_leaves_no_output(tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    done = run_process(
        "batch", "-o", tmp_path / "out", stdin='"[1]"\n' * 999, preexec_fn=little_room
    )
    assert (done.returncode, os.listdir(tmp_path)) == (2, [])


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("in.jsonl", "--jobs 2 --table t.csv"),
        ("in.json", "--requests requests.jsonl --resubmit again.jsonl"),
        ("in.parquet", "--table t.parquet"),
    ],
)
def test_memory_is_flat(tmp_path, name, flags):
    def peak(count):
        notes = (os.urandom(5000).hex() for _ in range(count))
        rows = [{"id": n, "out": json.dumps({"note": note})} for n, note in enumerate(notes)]
        write_lines(tmp_path / "requests.jsonl", ({"key": n, "request": {}} for n in range(count)))
        if name == "in.parquet":
            pq.write_table(pa.Table.from_pylist(rows), tmp_path / name)
        else:
            write_lines(tmp_path / name, rows if name == "in.jsonl" else [rows])
        # A small process in between, since a child's peak starts at its parent's size.
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [*COMMAND, "batch", name, "--field", "out", "-o", os.devnull, *flags.split()]
        return int(subprocess.check_output([sys.executable, "-c", measure, *command], cwd=tmp_path))

    # The larger file has 40 MB more, and the peak is in kilobytes.
    assert peak(6000) < peak(2000) + 20_000


MEMBERS = [
    *('"n": 1', '"n": "1"', '"n": 1e999', '"N": 2', '"n": null', '"s": "x"', '"s": "\\ud800"'),
    *('"s": "\\frac{1}"', '"s": "x</parameter>"', '"s": "{\\"n\\": 1}"', '"s": "[...]"'),
    *('"role": "assistant"', '"content": "7"', '"type": "expired"', '"text": "1"', "n: 1"),
    *('"finish_reason": "length"', '"in": {"n": 1}', f'"n": {"9" * 400}.5', '"n": [[[1]]]'),
    '"n": 12345678901234567890.0',
]
ANSWERS = st.builds(
    lambda members, frame: frame.replace("@", ", ".join(members)),
    st.lists(st.sampled_from(MEMBERS), max_size=3),
    st.sampled_from(["{@}"] * 6 + [" {@}\n", "{@", "So: {@}", "[{@}]"]),
)
BESIDE = st.sampled_from(
    [{}] * 4
    + [{"finish_reason": word} for word in ("stop", "length", "content_filter", "new", None)]
    + [{"id": "a", "why": "length"}, {"meta": {"id": 1, "stop_reason": "refusal"}}, {"error": "x"}]
    + [{"traceId": "t", "type": "SPAN"}, {"format_version": 1, "errors": []}]
)
SCHEMAS = [None, {"properties": {"n": {"type": "integer"}, "s": {}}}, {"required": ["n"]}]
OPTIONS = [{}, {"repair": "none"}, {"max_chars": 12}, {"max_depth": 2}, {"max_whitespace": 1}]


@given(
    st.lists(st.tuples(ANSWERS, BESIDE), min_size=2, max_size=12),
    st.sampled_from(SCHEMAS),
    st.sampled_from([*OPTIONS, {"partial": "values"}, {"backslashes": "literal"}]),
    st.sampled_from([None, "why"]),
)
@example([('{"n": 1}', {}), ('{"n": 2}', {"id": "a"})], SCHEMAS[1], {}, None)
@pytest.mark.filterwarnings("ignore:no row has")
def test_the_shortcut_for_valid_rows_gives_the_same_reports(rows, schema, options, reason_field):
    given = [{"out": text, **beside} for text, beside in rows * 2]
    guard = jsonguard.Guard(schema, **options)

    def reports():
        # The plain rows keep the others from being taken for wrappers.
        plain = [{"out": "1"}] * 20
        found = parse_rows(plain + given, guard, field="out", finish_reason_field=reason_field)
        return json.dumps(list(found))

    with mock.patch.object(valid_rows, "_applies", return_value=False):
        the_long_way = reports()
    assert reports() == the_long_way


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_infinity=False)
TEXTS = st.text(st.characters() | st.sampled_from("\ud800\x7f\x9b\u2028\u202e"), max_size=5)


@given(st.dictionaries(TEXTS, SCALARS | TEXTS | st.lists(SCALARS, max_size=3), max_size=4))
@example({"value": 10**30, "id": "\ud800"})
@example({"value": [10**30, 1e22, {}]})
def test_reports_are_written_as_any_other_value_is(report):
    quick, general = report_lines([mock.Mock(report=report)]), json_line(report)
    assert strict_lines(quick) == strict_lines(general)
    assert quick == general or b"e+" in general or b"e-" in general  # only exponents are spelt anew


def test_the_shortcut_serves_every_output(tmp_path):
    texts = ['{"n": 1}', '{"n": 2,}', '{"n": 3}', '{"n": 4'] * 3
    rows = [{"id": n, "out": text, "model": f"m{n % 3}"} for n, text in enumerate(texts)]
    write_lines(tmp_path / "in.jsonl", rows)
    write_lines(tmp_path / "sent.jsonl", [{"key": n, "request": {}} for n in range(12)])
    flags = "--field out --values --keep out --group-by model --table t.csv --summary s.json"
    flags += " --requests sent.jsonl --resubmit again.jsonl"

    def outputs():
        done = run("batch", "in.jsonl", *flags.split(), cwd=tmp_path)
        files = [(tmp_path / name).read_text() for name in ("t.csv", "s.json", "again.jsonl")]
        return strict_lines(done.stdout), files

    with mock.patch.object(valid_rows, "_applies", return_value=False):
        the_long_way = outputs()
    assert outputs() == the_long_way
    assert the_long_way[0] == [{"n": 1}, {"n": 2}, {"n": 3}] * 3


def test_googles_numbered_finish_reasons_are_read_beside_the_field():
    rows = [{"out": "12", "finish_reason": number} for number in (1, 2, 3)]
    rows.append({"out": "12", "stop_reason": 2})
    endings = [report["ending"] for report in parse_rows(rows, field="out")]
    assert endings == ["stop", "token_limit", "content_filter", "unknown"]


def test_valid_rows_need_no_turn():
    rows = [{"id": n, "out": f'{{"n": {n}}}'} for n in range(1024)]
    with mock.patch.object(
        jsonguard.Guard, "parse", autospec=True, side_effect=jsonguard.Guard.parse
    ) as parse:
        found = list(parse_rows(rows, jsonguard.Guard(SCHEMAS[1]), field="out"))
    assert [(r["id"], r["value"], r["ok"]) for r in found] == [
        (n, {"n": n}, True) for n in range(1024)
    ]
    assert parse.call_count == 4  # once for each block


def test_on_result_sees_every_row_once():
    seen = []
    rows = [{"out": '{"n": 1}'}] * 300 + [{"out": None, "error": "timeout"}, {}]
    list(parse_rows(rows, jsonguard.Guard(on_result=seen.append), field="out"))
    assert [result.ok for result in seen] == [True] * 300 + [False] * 2
