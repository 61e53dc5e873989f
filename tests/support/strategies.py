import json

from hypothesis import strategies as st

# Heavy on what the repairs look for, so that valid JSON gets every chance to be mistaken.
_AWKWARD = [
    *"\"'\\{}[],: \n\t=(/#`“”é😀7a",
    "```",
    "</think>",
    '", "',
    '": ',
    "\ud83d",
    "C:\\",
    "...",
]
strings = st.text(max_size=8) | st.lists(st.sampled_from(_AWKWARD), max_size=6).map("".join)
scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | strings
)


def containers_of(children, keys=strings):
    return st.lists(children, max_size=4) | st.dictionaries(keys, children, max_size=4)


values = st.recursive(scalars, containers_of, max_leaves=10)


@st.composite
def texts(draw, of=values):
    """A value as valid JSON, in one of the usual layouts."""
    layout = draw(
        st.sampled_from(
            [{}, {"indent": 2}, {"separators": (",", ":")}, {"separators": (" , ", " : ")}]
        )
    )
    return json.dumps(draw(of), ensure_ascii=draw(st.booleans()), **layout)


container_texts = texts(containers_of(values))


@st.composite
def splits(draw, text):
    cuts = sorted(draw(st.lists(st.integers(0, len(text)), max_size=12)))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
