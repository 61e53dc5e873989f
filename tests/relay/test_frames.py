"""A body is cut into the same events however it arrives."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jsonguard.relay.frames import FrameReader

EVENT = {"sse": rb"(?s).*?(?:\n\r?\n|\r\r)|.+", "ndjson": rb"(?s).*?\n|.+"}
PIECES = st.lists(st.sampled_from([b"a", b"\n", b"\n\n", b"\r"]), max_size=4).map(b"".join)


@pytest.mark.parametrize("wire", EVENT)
@given(st.lists(PIECES, max_size=5))
def test_any_split_gives_the_same_events(wire, pieces):
    reader = FrameReader(wire, 1000)
    events = [event for piece in pieces for event in reader.feed(piece)] + reader.finish()
    assert events == re.findall(EVENT[wire], b"".join(pieces))
