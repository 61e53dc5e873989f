"""Replays recorded streams of a real model through jsonguard. `make demo` runs this."""

from pathlib import Path

import jsonguard

RECORDINGS = Path(__file__).parents[1] / "corpus" / "wire"
SCENES = {
    "A whole answer": "chat_json_schema_stop_usage.sse",
    "JSON inside prose and a fence": "chat_prose_and_fence.sse",
    "Cut inside a number: the model was writing 1250.75": "chat_cut_in_number.sse",
    "Endless whitespace": "chat_whitespace_only.sse",
}

for title, name in SCENES.items():
    with (RECORDINGS / name).open("rb") as body:
        result = jsonguard.stream(body, wire="sse").result()
    print(f"\n{title}")
    print(f"  text     {result.text[:70]!r} ({len(result.text)} characters read)")
    print(f"  verdict  {result.status}, ending: {result.ending}")
    if result.repairs:
        print(f"  repairs  {', '.join(repair.kind for repair in result.repairs)}")
    if result.ok:
        print(f"  value    {result.value}")
    else:
        print(f"  why      {result.errors[0].message}")
