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


def score(kind, document, with_schema):
    """The shares that come back right and wrong. The rest are rejected."""
    rng = random.Random(f"benchmark {kind}")
    counts = Counter()
    for text, original in documents.damaged_documents(kind, rng, DOCUMENTS, TEXTS_EACH, document):
        result = jsonguard.parse(text, documents.schema_of(original) if with_schema else None)
        counts[result.value == original if result.ok else None] += 1
    return f"{counts[True] / counts.total():.0%} / {counts[False] / counts.total():.1%}"


rows = [
    [
        kind.capitalize(),
        score(kind, documents.realistic_document, with_schema=True),
        score(kind, documents.realistic_document, with_schema=False),
        score(kind, documents.irregular_document, with_schema=False),
    ]
    for kind in documents.BRACKET_DAMAGE
]
result = table(["Damage", "Records, with a schema", "Records, no schema", "Random trees"], rows)
fill("docs/accuracy.md", "damage", result)
print(result)
