"""What the grammar expects next. An entry is a member of an object or an item of an array."""

from typing import Final

VALUE: Final = 0  # at the root, or after a colon
FIRST_ENTRY: Final = 1  # after an opening bracket
NEXT_ENTRY: Final = 2  # after a comma
AFTER_KEY: Final = 3
AFTER_VALUE: Final = 4
IN_STRING: Final = 5
IN_COMMENT: Final = 6
CLOSED: Final = 7

# How the open string is quoted.
PLAIN: Final = 0
TRIPLE: Final = 1  # """x""", as in Python
DOUBLED: Final = 2  # ""x"", as in a CSV cell
ESCAPED: Final = 3  # \"x\", as inside another JSON string

# What a rule returns in place of an index when it does not apply, so that the next is tried.
NO_MATCH: Final = -1
