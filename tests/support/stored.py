"""Small stored responses and batch results, made without importing any SDK."""

WHOLE = '{"label": "pos", "score": 12}'
CUT = WHOLE[:-1]


def chat(text, reason="stop", model="small"):
    message = {"role": "assistant", "content": text, "refusal": None}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 9, "total_tokens": 19},
    }


def openai_result(custom_id, text="", reason="stop", status=200, model="small"):
    body = chat(text, reason, model) if status == 200 else {"error": {"message": "Not now"}}
    response = {"status_code": status, "request_id": "r", "body": body}
    return {"id": "batch_req_1", "custom_id": custom_id, "response": response, "error": None}


def outcome(report):
    """A report's status, with its value or else the kind of its first error."""
    return report["status"], report["errors"][0]["kind"] if report["errors"] else report["value"]
