import json
import subprocess
import sys

# -P keeps the working directory from shadowing the jsonguard under test.
COMMAND = [sys.executable, "-P", "-m", "jsonguard"]


def run(*arguments, stdin=b"", **how):
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=120, **how)
    done.stderr = done.stderr.decode()
    assert "Traceback" not in done.stderr
    return done


def strict_lines(data):
    """Each line of UTF-8 as JSON that any parser would take."""

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in data.decode().splitlines()]


def write_lines(path, records):
    path.write_text("".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records), "utf-8")
    return path
