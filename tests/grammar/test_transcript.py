"""A transcript gives the same slices as the string that it stands for."""

from hypothesis import given
from hypothesis import strategies as st

from jsonguard.grammar.source import Transcript


@given(st.lists(st.tuples(st.text("abc", max_size=3), st.none() | st.integers(0, 5)), max_size=80))
def test_the_end_can_be_read_after_any_chunk(steps):
    transcript, text = Transcript(), ""
    for chunk, size in steps:
        transcript.append(chunk)
        text += chunk
        if size is not None:
            assert transcript.tail(size) == text[max(0, len(text) - size) :]
    assert transcript.text() == text
