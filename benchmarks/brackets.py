"""Damages one bracket of generated documents, and writes the table in docs/accuracy.md."""

import random
import sys
from collections import Counter

from pages import ROOT, fill, table

import jsonguard

sys.path.insert(0, str(ROOT / "tests"))
from support import documents

DOCUMENTS = 300
TEXTS_EACH = 3


def shares(counts):
    """Those that come back right and wrong. The rest are rejected."""
    return [f"{counts[True] / counts.total():.0%}", f"{counts[False] / counts.total():.1%}"]


def outcomes(kind, document, with_schema, second_fault):
    rng = random.Random(f"benchmark {kind}")
    counts = Counter()
    for text, original in documents.damaged_documents(kind, rng, DOCUMENTS, TEXTS_EACH, document):
        if second_fault:
            other = rng.choice(list(documents.SECOND_FAULTS))
            damaged, original = documents.with_second_fault(other, text, original)
            if damaged == text:
                continue
            text = damaged
        result = jsonguard.parse(text, documents.schema_of(original) if with_schema else None)
        counts[result.value == original if result.ok else None] += 1
    return counts


SETS = {
    "Records, with a schema": (documents.realistic_document, True, False),
    "Records, no schema": (documents.realistic_document, False, False),
    "The same, with a second fault": (documents.realistic_document, False, True),
    "Random trees": (documents.irregular_document, False, False),
}
rows = []
for name, how in SETS.items():
    by_kind = {kind: outcomes(kind, *how) for kind in documents.BRACKET_DAMAGE}
    for kind, counts in by_kind.items():
        print(f"{name}, {kind}:", *shares(counts))
    rows.append([name, *shares(sum(by_kind.values(), Counter()))])
result = table(["Documents", "Right", "Wrong"], rows)
fill("docs/accuracy.md", "damage", result)
print(result)
