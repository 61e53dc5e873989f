"""Each test fails if a library changes a private name that `streaming/internals.py` relies on."""

import threading
import time

import pytest
from pydantic import BaseModel, ValidationError
from support.apis import ANTHROPIC, BEDROCK, CHAT, RESPONSES

from jsonguard.streaming import internals

MANAGED = pytest.mark.parametrize("api", [CHAT, RESPONSES, ANTHROPIC], ids=str)


@MANAGED
def test_a_manager_has_a_raw_stream_beneath_it(server, api):
    class Empty(BaseModel):
        pass

    with pytest.raises(ValidationError) as caught:
        Empty.model_validate_json("{")
    server.play(api.reply(api.events("[1]", api.stop)))
    with api.manager(api.client(server.url)) as opened:
        raw = internals.raw_stream_of(opened)
        assert type(raw).__name__ == "Stream"
        assert internals.stream_behind(opened, caught.value) is raw


@pytest.mark.parametrize("api", [CHAT, BEDROCK], ids=["httpx", "urllib3"])
def test_the_stack_of_a_blocked_thread_leads_to_its_socket(server, api):
    server.play(api.reply(api.events("[1", None), waits=True))
    source = api.call(api.client(server.url), True)
    errors = []

    def read():
        try:
            list(source["stream"] if api is BEDROCK else source)
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    deadline = time.monotonic() + 5
    while thread.is_alive() and time.monotonic() < deadline:
        internals.shut_down_connection(thread.ident)
        thread.join(0.01)
    assert (thread.is_alive(), len(errors), server.saw_hang_up()) == (False, 1, True)
