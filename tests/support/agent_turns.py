"""One agent's turn as each API sends it, and the history that must follow from it.

The model reasons, says a few words, and makes two calls. The first needs a repair where the API
sends arguments as text, and the second lacks a required argument. Where an API signs its reasoning
or runs tools of its own, the turn has those too.
"""

from typing import Any, NamedTuple

THOUGHT, PROSE, OUTPUT = "Two cities.", "Checking.", "rain"
SIGNATURE = "c2lnbmVk"
WRITTEN, REPAIRED, ARGUMENTS = "{'city': 'Oslo',}", '{"city": "Oslo"}', {"city": "Oslo"}
IDS = FIRST, SECOND = "call00001", "call00002"
MODEL, READ, WROTE = "big-1", 11, 7
WHY_NOT = "<why the call was not run>"


class AgentTurn(NamedTuple):
    stored: dict[str, Any]
    events: list[dict[str, Any]]
    history: list[dict[str, Any]]


def halves(text):
    return text[:3], text[3:]


def function_calls(*arguments):
    return [
        {"id": call_id, "type": "function", "function": {"name": "weather", "arguments": text}}
        for call_id, text in zip(IDS, arguments, strict=True)
    ]


TOOL_MESSAGES = [
    {"role": "tool", "tool_call_id": FIRST, "content": OUTPUT},
    {"role": "tool", "tool_call_id": SECOND, "content": WHY_NOT},
]


def chat(reasoning):
    """`reasoning` writes a piece of the reasoning in one server's manner."""
    usage = {"prompt_tokens": READ, "completion_tokens": WROTE, "total_tokens": READ + WROTE}
    calls = function_calls(WRITTEN, "{}")

    def body(kind, key, message, reason=None):
        choice = {"index": 0, key: message, "finish_reason": reason}
        return {"id": "c", "object": kind, "created": 1, "model": MODEL, "choices": [choice]}

    said = {"role": "assistant", "content": PROSE} | reasoning(THOUGHT)
    if isinstance(said["content"], list):
        said["content"].append({"type": "text", "text": PROSE})
    deltas = [{"role": "assistant"} | reasoning(piece) for piece in halves(THOUGHT)]
    deltas += [{"content": piece} for piece in halves(PROSE)]
    deltas += [{"tool_calls": [{"index": n} | call]} for n, call in enumerate(calls)]
    events = [body("chat.completion.chunk", "delta", delta) for delta in deltas]
    stored = body("chat.completion", "message", said | {"tool_calls": calls}, "tool_calls")
    return AgentTurn(
        stored | {"usage": usage},
        [*events, body("chat.completion.chunk", "delta", {}, "tool_calls") | {"usage": usage}],
        [said | {"tool_calls": function_calls(REPAIRED, "{}")}, *TOOL_MESSAGES],
    )


def responses():
    def call(call_id, arguments):
        names = {"id": f"fc_{call_id}", "call_id": call_id, "name": "weather"}
        return {"type": "function_call", **names, "arguments": arguments}

    summary = [{"type": "summary_text", "text": THOUGHT}]
    words = [{"type": "output_text", "text": PROSE, "annotations": []}]
    search = {"status": "completed", "action": {"type": "search", "query": "rain"}}
    before = [
        {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE},
        {"type": "web_search_call", "id": "ws_1", **search},
        {"type": "message", "id": "msg_1", "role": "assistant", "content": words},
    ]
    output = [*before, call(FIRST, WRITTEN), call(SECOND, "{}")]
    usage = {"input_tokens": READ, "output_tokens": WROTE, "total_tokens": READ + WROTE}
    start = {"id": "resp_1", "object": "response", "created_at": 1, "model": MODEL, "output": []}
    stored = start | {"status": "completed", "output": output, "usage": usage}
    growth = [
        ("reasoning_summary_text", THOUGHT, {"summary": []}),
        ("", "", {}),
        ("output_text", PROSE, {"content": []}),
        ("function_call_arguments", WRITTEN, {"arguments": ""}),
        ("function_call_arguments", "{}", {"arguments": ""}),
    ]
    events = [{"type": "response.created", "response": start | {"status": "in_progress"}}]
    for n, (item, (topic, text, blank)) in enumerate(zip(output, growth, strict=True)):
        at = {"output_index": n, "item_id": item["id"], "content_index": 0, "summary_index": 0}
        events += [
            {"type": "response.output_item.added", "output_index": n, "item": item | blank},
            *({"type": f"response.{topic}.delta", **at, "delta": p} for p in halves(text) if p),
            {"type": "response.output_item.done", "output_index": n, "item": item},
        ]
    replies = [
        {"type": "function_call_output", "call_id": call_id, "output": text}
        for call_id, text in zip(IDS, (OUTPUT, WHY_NOT), strict=True)
    ]
    return AgentTurn(
        stored,
        [*events, {"type": "response.completed", "response": stored}],
        [*before, call(FIRST, REPAIRED), call(SECOND, "{}"), *replies],
    )


def anthropic():
    def pieces(kind, key, text):
        return [{"type": f"{kind}_delta", key: piece} for piece in halves(text)]

    def use(kind, call_id, name, arguments, text):
        block = {"type": kind, "id": call_id, "name": name, "input": arguments}
        return block, {"input": {}}, pieces("input_json", "partial_json", text)

    blocks = [
        (
            {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE},
            {"thinking": "", "signature": ""},
            [
                *pieces("thinking", "thinking", THOUGHT),
                *pieces("signature", "signature", SIGNATURE),
            ],
        ),
        use("server_tool_use", "srvtoolu_1", "web_search", {"query": "a"}, '{"query": "a"}'),
        ({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}, {}, []),
        ({"type": "text", "text": PROSE}, {"text": ""}, pieces("text", "text", PROSE)),
        use("tool_use", FIRST, "weather", ARGUMENTS, WRITTEN),
        use("tool_use", SECOND, "weather", {}, "{}"),
    ]
    content = [block for block, _, _ in blocks]
    start = {"id": "m", "type": "message", "role": "assistant", "model": MODEL, "content": []}
    usage = {"input_tokens": READ, "output_tokens": WROTE}
    events = [{"type": "message_start", "message": start | {"usage": usage | {"output_tokens": 1}}}]
    for n, (block, blank, deltas) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": n, "content_block": block | blank},
            *({"type": "content_block_delta", "index": n, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": n},
        ]
    end = {"stop_reason": "tool_use"}
    replies = [
        {"type": "tool_result", "tool_use_id": FIRST, "content": OUTPUT},
        {"type": "tool_result", "tool_use_id": SECOND, "content": WHY_NOT, "is_error": True},
    ]
    return AgentTurn(
        start | end | {"content": content, "usage": usage},
        [
            *events,
            {"type": "message_delta", "delta": end, "usage": usage},
            {"type": "message_stop"},
        ],
        [{"role": "assistant", "content": content}, {"role": "user", "content": replies}],
    )


def gemini():
    def body(parts, **end):
        candidate = {"content": {"role": "model", "parts": parts}, **end}
        usage = {"promptTokenCount": READ, "candidatesTokenCount": WROTE if end else 1}
        return {"candidates": [candidate], "modelVersion": MODEL, "usageMetadata": usage}

    calls = [
        {"functionCall": {"name": "weather", "args": ARGUMENTS}, "thoughtSignature": SIGNATURE},
        {"functionCall": {"name": "weather", "args": {}}},
    ]
    parts = [{"text": THOUGHT, "thought": True}, {"text": PROSE}, *calls]
    events = [body([part | {"text": half}]) for part in parts[:2] for half in halves(part["text"])]
    replies = [
        {"functionResponse": {"name": "weather", "response": response}}
        for response in ({"output": OUTPUT}, {"error": WHY_NOT})
    ]
    return AgentTurn(
        body(parts, finishReason="STOP"),
        [*events, body(calls, finishReason="STOP")],
        [{"role": "model", "parts": parts}, {"role": "user", "parts": replies}],
    )


def interactions():
    def text(words):
        return {"type": "text", "text": words}

    def call(call_id, arguments, written):
        step = {"type": "function_call", "id": call_id, "name": "weather", "arguments": {}}
        deltas = [{"type": "arguments_delta", "arguments": piece} for piece in halves(written)]
        return step | {"arguments": arguments}, step, deltas

    steps = [
        (
            {"type": "thought", "summary": [text(THOUGHT)], "signature": SIGNATURE},
            {"type": "thought"},
            [
                {"type": "thought_summary", "content": text(THOUGHT)},
                {"type": "thought_signature", "signature": SIGNATURE},
            ],
        ),
        (
            {"type": "model_output", "content": [text(PROSE)]},
            {"type": "model_output"},
            map(text, halves(PROSE)),
        ),
        call(FIRST, ARGUMENTS, WRITTEN),
        call(SECOND, {}, "{}"),
    ]
    start = {"id": "i", "object": "interaction", "model": MODEL, "status": "in_progress"}
    usage = {"total_input_tokens": READ, "total_output_tokens": WROTE}
    end = start | {"status": "requires_action", "usage": usage}
    events = [{"event_type": "interaction.created", "interaction": start}]
    for n, (_, blank, deltas) in enumerate(steps):
        events += [
            {"event_type": "step.start", "index": n, "step": blank},
            *({"event_type": "step.delta", "index": n, "delta": delta} for delta in deltas),
            {"event_type": "step.stop", "index": n},
        ]
    whole, reply = [step for step, _, _ in steps], {"type": "function_result", "name": "weather"}
    return AgentTurn(
        end | {"steps": whole},
        [*events, {"event_type": "interaction.completed", "interaction": end}],
        [
            *whole,
            reply | {"call_id": FIRST, "result": OUTPUT},
            reply | {"call_id": SECOND, "result": WHY_NOT, "is_error": True},
        ],
    )


def converse():
    def use(call_id, name, arguments, written, **more):
        start = {"toolUseId": call_id, "name": name, **more}
        deltas = [{"toolUse": {"input": piece}} for piece in halves(written)]
        return {"toolUse": start | {"input": arguments}}, {"toolUse": start}, deltas

    thought = {"text": THOUGHT, "signature": SIGNATURE}
    found, hits = {"toolUseId": "server1", "status": "success"}, [{"text": "[HIDDEN]"}]
    blocks = [
        (
            {"reasoningContent": {"reasoningText": thought}},
            None,
            [{"reasoningContent": {key: value}} for key, value in thought.items()],
        ),
        use("server1", "search", {"query": "a"}, '{"query": "a"}', type="server_tool_use"),
        ({"toolResult": found | {"content": hits}}, {"toolResult": found}, [{"toolResult": hits}]),
        ({"text": PROSE}, None, [{"text": piece} for piece in halves(PROSE)]),
        use(FIRST, "weather", ARGUMENTS, WRITTEN),
        use(SECOND, "weather", {}, "{}"),
    ]
    events = [{"messageStart": {"role": "assistant"}}]
    for n, (_, start, deltas) in enumerate(blocks):
        at = {"contentBlockIndex": n}
        events += [{"contentBlockStart": at | {"start": start}}] if start else []
        events += [{"contentBlockDelta": at | {"delta": delta}} for delta in deltas]
        events += [{"contentBlockStop": at}]
    usage = {"inputTokens": READ, "outputTokens": WROTE, "totalTokens": READ + WROTE}
    bill = {"usage": usage, "trace": {"promptRouter": {"invokedModelId": MODEL}}}
    said = {"role": "assistant", "content": [block for block, _, _ in blocks]}
    replies = [
        {"toolResult": {"toolUseId": FIRST, "content": [{"text": OUTPUT}]}},
        {"toolResult": {"toolUseId": SECOND, "content": [{"text": WHY_NOT}], "status": "error"}},
    ]
    return AgentTurn(
        {"output": {"message": said}, "stopReason": "tool_use", **bill},
        [*events, {"messageStop": {"stopReason": "tool_use"}}, {"metadata": bill}],
        [said, {"role": "user", "content": replies}],
    )


def ollama():
    def line(message, **end):
        message = {"role": "assistant", "content": ""} | message
        return {"model": MODEL, "message": message, "done": bool(end), **end}

    calls = [{"function": {"name": "weather", "arguments": given}} for given in (ARGUMENTS, {})]
    said = {"thinking": THOUGHT, "content": PROSE, "tool_calls": calls}
    end = {"done_reason": "stop", "prompt_eval_count": READ, "eval_count": WROTE}
    replies = [{"role": "tool", "tool_name": "weather", "content": t} for t in (OUTPUT, WHY_NOT)]
    return AgentTurn(
        line(said, **end),
        [*(line({key: value}) for key, value in said.items()), line({}, **end)],
        [{"role": "assistant"} | said, *replies],
    )


def cohere():
    def event(kind, index, **message):
        return {"type": kind, "index": index, "delta": {"message": message}}

    calls = function_calls(WRITTEN, "{}")
    said = {"role": "assistant", "tool_plan": THOUGHT, "content": [{"type": "text", "text": PROSE}]}
    usage = {"tokens": {"input_tokens": READ, "output_tokens": WROTE}}
    end = {"finish_reason": "TOOL_CALL", "usage": usage}
    events = [event("message-start", 0, role="assistant")]
    events += [event("tool-plan-delta", 0, tool_plan=piece) for piece in halves(THOUGHT)]
    events += [event("content-delta", 0, content={"text": piece}) for piece in halves(PROSE)]
    for n, (start, call) in enumerate(zip(function_calls("", ""), calls, strict=True)):
        rest = {"function": {"arguments": call["function"]["arguments"]}}
        events += [event("tool-call-start", n, tool_calls=start)]
        events += [event("tool-call-delta", n, tool_calls=rest)]
    return AgentTurn(
        {"id": "c", "message": said | {"tool_calls": calls}, **end},
        [*events, {"type": "message-end", "delta": end}],
        [said | {"tool_calls": function_calls(REPAIRED, "{}")}, *TOOL_MESSAGES],
    )


TURNS = {
    "chat": chat(lambda text: {"reasoning_content": text}),
    "groq": chat(lambda text: {"reasoning": text}),
    "mistral": chat(
        lambda text: {
            "content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]
        }
    ),
    "responses": responses(),
    "anthropic": anthropic(),
    "gemini": gemini(),
    "gemini-interactions": interactions(),
    "converse": converse(),
    "ollama": ollama(),
    "cohere-v2": cohere(),
}
