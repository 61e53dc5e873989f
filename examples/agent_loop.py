"""An agent's loop that shows each turn as it comes, and never runs a cut or invalid call.

Needs openai.
"""

from contextlib import suppress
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


def show(text: str) -> None:
    """Print the model's words with control characters escaped, so that they stay text."""
    escaped = (c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
    print("".join(escaped), end="", flush=True)


def take_turn(history: list[Any]) -> jsonguard.Result[Any]:
    source = client.chat.completions.create(
        model=model,
        messages=history,
        tools=[jsonguard.tool_definition(tool, api="chat") for tool in TOOLS.values()],
        max_tokens=400,
        stream=True,
        stream_options={"include_usage": True},
    )
    # The loop raises at the end of a rejected turn, whose result says more than the error does.
    with guard.stream(source) as answer, suppress(jsonguard.GuardError):
        for event in answer.events(turn=True):
            if event.kind == "prose":
                show(event.value)
            elif event.kind == "call_start":
                show(f"\n[calling {event.value.name}]")
    print()
    return answer.result()


def run(call: jsonguard.ToolCall) -> Any:
    output = TOOLS[call.name](**call.result.value)
    print(f"{call.name}({call.result.value}) = {output}")
    return output


TOOLS = {"convert": convert}
settings, model = from_command_line(__doc__)
client = OpenAI(**settings)
guard = jsonguard.Guard(tools=TOOLS, text_calls=True)
history: list[Any] = [{"role": "user", "content": "What is 212 °F in Celsius?"}]

for _ in range(MAX_TURNS):
    result = take_turn(history)
    if result.usage:
        print(f"[{result.usage.input_tokens} tokens in, {result.usage.output_tokens} out]")
    history += result.messages()
    if not result.tool_calls:
        result.unwrap()  # This raises for a cut or blocked reply, which is no end of the work.
        break
    # A call that is not ok gets a reply that says why, so that the model can make it again.
    history += result.replies([run(call) for call in result.tool_calls if call.result.ok])
else:
    raise SystemExit(f"The model had not finished after {MAX_TURNS} turns.")
