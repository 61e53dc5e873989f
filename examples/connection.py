"""The command line that the examples share: any server that speaks Chat Completions will do."""

import argparse
import os
from typing import Any


def from_command_line(description: str | None) -> tuple[dict[str, Any], str]:
    """The keyword arguments for an OpenAI client, and the model's name."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("base_url", help="for example http://127.0.0.1:8080/v1")
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    key = os.environ.get("OPENAI_API_KEY", "none")
    return {"base_url": arguments.base_url, "api_key": key}, arguments.model
