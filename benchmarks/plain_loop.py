"""What `jsonguard batch` replaces: `plain_loop.py SCHEMA IN OUT`."""

import json
import sys
from pathlib import Path

import json_repair
import jsonschema

schema, source, target = map(Path, sys.argv[1:])
validator = jsonschema.Draft202012Validator(json.loads(schema.read_bytes()))
with source.open(encoding="utf-8") as rows, target.open("w", encoding="utf-8") as output:
    for number, line in enumerate(rows, 1):
        row = json.loads(line)
        value = json_repair.loads(row["text"])
        report = {"row": number, "id": row["id"], "ok": validator.is_valid(value), "value": value}
        output.write(json.dumps(report, ensure_ascii=False) + "\n")
