"""What the reader makes of a message: a row of pieces.

Once neighbours of one kind are joined, the row is the same for any chunking of the text.
"""

from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    # The message's words: all of the text but for its calls, as it was written.
    PROSE = auto()
    ANSWER = auto()  # JSON, and any fence around it, where the caller expects an answer
    REASONING = auto()
    REASONING_TAG = auto()
    TOKEN = auto()  # a special token, or markup that holds no call

    # A call. Its name may come after its arguments.
    CALL_START = auto()  # the text is the name of its format
    NAME = auto()
    ARGUMENTS = auto()  # JSON text, whatever the format
    GUESS = auto()  # the text is the kind of repair that the markup needed
    CALL_END = auto()

    # These apply to the open call, or else to the whole message.
    CUT = auto()  # the text ends inside markup
    FAULT = auto()  # the text says why the markup cannot be read

    # These take back what came before.
    LATE_FAULT = auto()  # the last call was not over where it seemed to be
    RESTART = auto()  # all so far was reasoning, which the text repeats


WORDS = frozenset({Kind.PROSE, Kind.ANSWER, Kind.REASONING, Kind.REASONING_TAG, Kind.TOKEN})


# The one fault that the grammar can say more about.
NOT_JSON = "the arguments are not JSON"


class Piece(NamedTuple):
    kind: Kind
    text: str
    offset: int  # in the message
