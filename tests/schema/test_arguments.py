"""The rules that hold only for the arguments of a tool call."""

import json
from typing import Literal

import pytest

import jsonguard
from jsonguard import testing


def purge(file_path: str, status: Literal["draft", "all"] = "all", days: int = 0): ...


def list_files(file_path: str): ...


def arguments_of(written, as_json_schema, **options):
    tools = [purge, list_files]
    if as_json_schema:
        tools = [jsonguard.tool_definition(tool, api="chat", strict=False) for tool in tools]
    calls = [("purge", json.dumps(written))]
    stored = jsonguard.parse(testing.response(calls=calls), tools=tools, **options)
    return stored.tool_calls[0].result


BOTH_KINDS = pytest.mark.parametrize("as_json_schema", [False, True])
WANTED = {"file_path": "a"}


@BOTH_KINDS
@pytest.mark.parametrize(
    ("written", "kind"),
    [
        ({"path": "a"}, "renamed_key"),
        ({"targetFilePath": "a"}, "renamed_key"),
        ({**WANTED, "reason": ""}, "placeholder"),
        ({**WANTED, "more": []}, "placeholder"),
        ({"name": "purge", "arguments": WANTED}, "unwrapped"),
        ({"name": "functions.purge", "arguments": WANTED}, "unwrapped"),
        ({"purge": WANTED}, "unwrapped"),
    ],
)
def test_repaired(written, kind, as_json_schema):
    result = arguments_of(written, as_json_schema)
    assert (result.data, [repair.kind for repair in result.repairs]) == (WANTED, [kind])
    assert not arguments_of(written, as_json_schema, repair="safe").ok


@BOTH_KINDS
@pytest.mark.parametrize(
    "written",
    [
        {**WANTED, "status": ""},
        {**WANTED, "status": "null"},
        {**WANTED, "days": {}},
        {**WANTED, "force": False},
        {**WANTED, "limit": 0},
        {"path": 7},
        {"path": ""},
        {"path": "a", "file": "b"},
        {"folder": "a"},
        {"excluded_file_path": "a"},
        {"file_path_2": "a"},
        {"name": "list_files", "arguments": WANTED},
        {"list_files": WANTED},
        {"file_path": {"not": "a"}},
    ],
)
def test_rejected(written, as_json_schema):
    assert arguments_of(written, as_json_schema).errors[0].kind == "schema"


@BOTH_KINDS
def test_null_stands_for_the_default(as_json_schema):
    result = arguments_of({**WANTED, "status": None}, as_json_schema)
    assert result.ok
    assert result.value.get("status", "all") == "all"


def test_an_answer_gets_no_renaming():
    assert not jsonguard.parse('{"path": "a"}', {"required": ["file_path"]}).ok
