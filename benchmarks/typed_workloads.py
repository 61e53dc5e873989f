"""The workloads as the benchmarks take them: as tokens, with their values and pydantic types."""

import json
from functools import cache
from pathlib import Path
from typing import Literal

import workloads
from pydantic import BaseModel

import jsonguard


class Record(BaseModel):
    id: int
    name: str
    price: float
    in_stock: bool
    status: Literal["new", "paid", "shipped"]
    tags: list[str]
    note: str | None


class Records(BaseModel):
    items: list[Record]


@cache
def document(name, size):
    text = workloads.DOCUMENTS[name](size)
    return text, workloads.tokens(text), json.loads(text)


@cache
def real_answers():
    """The token chunks and values of the corpus's answers that every peer can read: valid ones."""
    lines = (Path(__file__).parents[1] / "corpus/outputs.jsonl").read_bytes().splitlines()
    answers = [(row["chunks"], jsonguard.parse(row["text"])) for row in map(json.loads, lines)]
    return [
        ([c for c in chunks if c], r.value)
        for chunks, r in answers
        if r.status == "valid" and r.text[0] in "{["
    ]
