"""Lists the results that differ between a commit and the working tree.

The cases are the corpora, the recordings and generated damage, each read whole and in chunks.
A change of structure should show no difference, and a change of rule only the intended ones.
"""

import argparse
import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

INPUTS = ("text", "response", "chunks", "schema", "tools", "options", "finish_reason")
FIELDS = ("status", "value", "ending", "cut_path", "errors", "repairs", "tool_calls")


def stored_cases():
    from support.data import CORPUS, OUTSIDE

    published = (
        "outputs/malformed",
        "outputs/recent",
        "outputs/escapes",
        "peers/baml",
        "peers/calls",
    )
    own = ("repairs", "repairs2", "text_calls", "turns", "outputs")
    paths = [CORPUS / f"{name}.jsonl" for name in own]
    paths += [OUTSIDE / f"{name}.jsonl" for name in published]
    for path in filter(Path.exists, paths):
        for row in map(json.loads, path.read_bytes().splitlines()):
            case = {key: row[key] for key in INPUTS if key in row}
            if path.stem == "text_calls":
                case["options"] = {"text_calls": True, **case.get("options", {})}
            yield {"id": f"{path.stem}/{row['id']}", **case}
    for path in sorted([*CORPUS.glob("wire/*"), *OUTSIDE.glob("recordings/*")]):
        case, text = {"id": f"{path.parent.name}/{path.name}"}, path.read_text("utf-8")
        if path.suffix in (".sse", ".ndjson"):
            yield {**case, "text": text, "wire": path.suffix[1:]}
        elif path.suffix == ".json":
            body = json.loads(text)
            yield {**case, "chunks" if isinstance(body, list) else "response": body}


def damaged_cases():
    """Each kind of bracket damage: alone, with a schema, and beside an unescaped quote."""
    from support import documents

    for kind in documents.BRACKET_DAMAGE:
        damaged = documents.damaged_documents(kind, random.Random(kind), 24, 2)
        for number, (text, original) in enumerate(damaged):
            name = f"{kind} {number}"
            yield {"id": f"damage/{name}", "text": text}
            yield {
                "id": f"damage+schema/{name}",
                "text": text,
                "schema": documents.schema_of(original),
            }
            if "Ada Byron" in text:
                yield {
                    "id": f"damage+quote/{name}",
                    "text": text.replace("Ada Byron", 'a 27" tv', 1),
                }


def results_of(case):
    """The case's result whole and in chunks, or only in the form that it came in."""
    import jsonguard

    options = {**case.get("options", {}), **({"tools": case["tools"]} if "tools" in case else {})}
    guard = jsonguard.Guard(case.get("schema"), **options)
    if "response" in case:
        return {"whole": guard.parse(case["response"])}
    if "text" not in case:
        return {"chunks": guard.stream(iter(case["chunks"])).result()}
    text, reason = case["text"], case.get("finish_reason")
    chunks = case.get("chunks") or [text[at : at + 7] for at in range(0, len(text), 7)]
    if "tools" in case:
        reason = reason or "stop"
        chunks = [{"choices": [{"index": 0, "delta": {"content": chunk}}]} for chunk in chunks]
        text = {"choices": [{"index": 0, "message": {"role": "assistant", "content": text}}]}
    results = {}
    for way, pieces in (("whole", [text]), ("chunks", chunks)):
        parser = guard.parser(wire=case.get("wire"))
        for piece in pieces:
            parser.feed(piece)
        results[way] = parser.close(reason)
    if "wire" not in case:
        results["whole"] = guard.parse(text, finish_reason=reason)
    return results


def facts(report):
    """What a program may rely on in a report, which leaves out the wording of messages."""
    return {
        **{field: report[field] for field in FIELDS},
        "errors": [[error["kind"], error["path"]] for error in report["errors"]],
        "repairs": sorted({repair["kind"] for repair in report["repairs"]}),
        "tool_calls": [[call["name"], facts(call["result"])] for call in report["tool_calls"]],
    }


def record():
    """Runs in a process of its own, which imports the tree that is being recorded."""
    recorded = {}
    for case in json.load(sys.stdin):
        try:
            for way, result in results_of(case).items():
                recorded[f"{case['id']} ({way})"] = facts(result.to_dict())
        except Exception as error:
            recorded[f"{case['id']} (whole)"] = {"status": f"raised {error!r}"}
    json.dump(recorded, sys.stdout)


def recorded_in(tree, cases):
    return subprocess.check_output(
        [sys.executable, "-c", "import differences; differences.record()"],
        input=cases,
        cwd=Path(__file__).parent,
        env={**os.environ, "PYTHONPATH": str(tree)},
    )


def recorded_at(commit, cases, cache):
    package = subprocess.check_output(["git", "rev-parse", f"{commit}:jsonguard"], cwd=ROOT)
    path = cache / f"{hashlib.sha256(package + cases).hexdigest()}.json"
    if not path.exists():
        with tempfile.TemporaryDirectory() as tree:
            archive = subprocess.check_output(["git", "archive", commit, "jsonguard"], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
            cache.mkdir(parents=True, exist_ok=True)
            path.write_bytes(recorded_in(tree, cases))
    return path.read_bytes()


def show(before, after, examples):
    groups = defaultdict(list)
    for name, new in after.items():
        old = before.get(name, {"status": "absent"})
        changed = [f for f in FIELDS if json.dumps(old.get(f)) != json.dumps(new.get(f))]
        if changed:
            is_same = old["status"] == new["status"]
            change = (
                f"{new['status']}, other {changed[0]}"
                if is_same
                else f"{old['status']} -> {new['status']}"
            )
            groups[change].append((name, changed, old, new))
    for change, members in sorted(groups.items()):
        print(f"{change}: {dict(Counter(name.split('/')[0] for name, *_ in members))}")
        for name, changed, old, new in members[:examples]:
            print(f"  {name}")
            for field in changed:
                print(f"    {field}: {old.get(field)!s:.150} -> {new.get(field)!s:.150}")
    print(f"{sum(map(len, groups.values()))} of {len(after)} results differ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="HEAD")
    parser.add_argument("--only", default="", help="keep the cases whose name has this in it")
    parser.add_argument("--examples", type=int, default=4, help="how many to show of each kind")
    parser.add_argument("--cache", type=Path, default=ROOT / ".cache" / "results")
    arguments = parser.parse_args()
    chosen = [case for case in (*stored_cases(), *damaged_cases()) if arguments.only in case["id"]]
    encoded = json.dumps(chosen).encode()
    show(
        json.loads(recorded_at(arguments.commit, encoded, arguments.cache)),
        json.loads(recorded_in(ROOT, encoded)),
        arguments.examples,
    )
