"""An agent's tool loop that never runs a cut or invalid call. Needs openai."""

import json
from typing import Any, Literal

from connection import from_command_line
from openai import OpenAI

import jsonguard

MAX_TURNS = 5


def convert(degrees: float, to: Literal["celsius", "fahrenheit"] = "celsius") -> float:
    """Convert a temperature.

    Args:
        degrees: The temperature in the other unit.
        to: The unit wanted.
    """
    return (degrees - 32) / 1.8 if to == "celsius" else degrees * 1.8 + 32


TOOLS = {"convert": convert}
settings, model = from_command_line(__doc__)
client = OpenAI(**settings)
guard = jsonguard.Guard(tools=TOOLS)
messages: list[Any] = [{"role": "user", "content": "What is 212 °F in Celsius?"}]


def ask(attempt: jsonguard.Attempt) -> Any:
    return client.chat.completions.create(
        model=model,
        messages=[*messages, *attempt.feedback],
        tools=[jsonguard.tool_definition(tool, api="chat") for tool in TOOLS.values()],
        max_tokens=attempt.budget(200),
        stream=True,
    )


for _ in range(MAX_TURNS):
    result = guard.retry(ask)
    calls = result.unwrap()
    if not calls:
        print(repr(result.text))
        break
    for call in calls:
        output = TOOLS[call.name](**call.result.value)
        print(f"{call.name}({call.result.value}) = {output}")
        function = {"name": call.name, "arguments": json.dumps(call.result.data)}
        messages += [
            {
                "role": "assistant",
                "tool_calls": [{"id": call.id, "type": "function", "function": function}],
            },
            {"role": "tool", "tool_call_id": call.id, "content": str(output)},
        ]
