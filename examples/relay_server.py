"""A FastAPI endpoint that relays events to a browser. Needs openai, fastapi and uvicorn."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import uvicorn
from connection import from_command_line
from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI

import jsonguard


def make_app(client: AsyncOpenAI, model: str) -> FastAPI:
    async def relay(question: str) -> AsyncIterator[str]:
        messages: list[Any] = [{"role": "user", "content": f"Answer in JSON: {question}"}]
        chunks = await client.chat.completions.create(model=model, messages=messages, stream=True)
        # If the browser goes away, leaving this block closes the model's stream too.
        async with jsonguard.astream(chunks) as answer:
            with suppress(jsonguard.GuardError):  # the report below says why
                async for event in answer.events():
                    if not event.is_repeat:
                        yield f"data: {json.dumps([event.kind, event.path, event.value])}\n\n"
            result = await answer.result()
        yield f"event: result\ndata: {json.dumps(result.to_dict(text=False))}\n\n"

    app = FastAPI()

    @app.get("/ask")
    def ask(question: str) -> StreamingResponse:
        return StreamingResponse(relay(question), media_type="text/event-stream")

    return app


if __name__ == "__main__":
    settings, model = from_command_line(__doc__)
    uvicorn.run(make_app(AsyncOpenAI(**settings), model), host="127.0.0.1")
