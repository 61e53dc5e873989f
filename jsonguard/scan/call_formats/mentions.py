"""Whether a tool's name in a reply is being called, or is only mentioned.

The rules need no list of formats. Markup or a label sets the name off and arguments follow it with
no sentence between, or else the reply ends in the tool's own parameters, in any wording. A name
such as `book` is also an ordinary word, so it takes more proof than one such as `get_weather`.
"""

import re
from functools import lru_cache

from ...options.config import Config
from ...schema.tool_names import offered_name
from ..markers import REASONING_START
from .source import parameters_of

STRING = r'"(?:[^"\\]|\\.)*+"'

_BEFORE, _AFTER = 80, 300  # how far markup and arguments may lie from the name
_MOST_LABEL_WORDS = 3

_NAME_SEPARATOR = re.compile(r"(?<=[^\W_])(?:[_.-]++(?=\w)|(?<=[a-z])(?=[A-Z]))")
_DEFINITION = re.compile(r"^[ \t]*+(?:async )?(?:def|function|func|fn) (\w++)\(", re.MULTILINE)

# These match the end of the text before a name.
_NAMESPACE = r"[\"'*]*+(?:(?:functions|default_api|tools?)\.|[\w-]++:)?\Z"
# As in `<use_tool name="`, `to=functions.` and `[Tool call: `, which only a call writes.
_ADDRESSED = re.compile(
    r"(?i)(?:<[^<>\n]*?(?:function|tool|invoke|call|action)[^<>\n]*?[=:] ?|to=(?=functions)"
    rf"|\[(?:tool|function)[ _]call: ?){_NAMESPACE}"
    r"|\}\s*+,\s*+[\"']\w++[\"']\s*+:\s*+[\"']\Z"  # a name that comes after its arguments
)
# As in `Tool: `, `"name": "` and `CALL `.
_LABELLED_AS_TOOL = re.compile(
    r"(?i:(?<![a-z])(?:tool|function|action|call)(?:[ _]name)?|\"name)[\"'*]*+[:：>][\s*]*+"
    rf"{_NAMESPACE}|(?:<|\A\[++|\bfunctions\.|\bCALL )\Z"
)
# After a bracket, a tag, a bar or a colon, or in a line that opens with `[`.
_IN_MARKUP = re.compile(
    rf"(?:[<>\[\]|=({{@]|(?:(?<! )>|[\]|{{:：])\**+\s++|[:：]|^\[[^\]\n]*? ){_NAMESPACE}", re.M
)
_STARTS_SENTENCE = re.compile(rf"(?:^[ \t]*+|[.!?] |[。！？]){_NAMESPACE}", re.MULTILINE)
_STARTS_STATEMENT = re.compile(r"^(?:\w++ ){1,4}(?:= )?\Z", re.MULTILINE)  # `let data = `

# These match the text after a name.
_OBJECT = r"\{\s*+(?:\\?[\"']|[\w-]++\s*+[:=]|\})"
_INPUT_LABEL = r"(?i:(?:action|tool)[ _])?(?i:input|arguments|args)"
_FEW_WORDS = rf"(?:[^\w.!?。]++\w++){{0,{_MOST_LABEL_WORDS}}}?"
# As in ` with input: {` and `", "arguments":`.
_LABELLED_ARGUMENTS = re.compile(
    rf"{_FEW_WORDS} {_INPUT_LABEL}: {_OBJECT}|\",\s*+\"(?:{_INPUT_LABEL}|params|parameters)\":"
)
_NOTHING_MORE = re.compile(r"(?:</[\w:-]++>|[^\w.!?。])*+\Z")
_PYTHON_CALL = re.compile(r"\((?:\s*+(?:\w++\s*+=(?!=)|[\"'{])|\))")
_ANY_CALL_ENDS_REPLY = re.compile(r"\([^\n]*\)\Z")
_CALL_ENDS_LINE = re.compile(r"\(\s*+(?P<key>\w++)\s*+=[^\n]*\)[ \t\r]*+\n")
_WORDS_AFTER_CALL = re.compile(r"[^\n]*\)[^)\n]*?[^\W\d][^)\n]*+(?:\n|\Z)")
_ENDS_REPLY = re.compile(r"\([^\n]*\)[\s.。]*+\Z")
_NOT_A_LABEL = re.compile(r"<[^<>]*+>|\[[^\[\]]*+\]|[\"']\w++[\"']\s*+:\s*+(?:\"[^\"]*+\"|\w++)")
_ATTRIBUTE_OR_CHILD = re.compile(r" \w|>\s*+<\w")
_JSON_TOKEN = re.compile(rf"[\"']?(?<![\w-])(?P<key>[\w-]++)[\"']?\s*+:|{STRING}|[{{}}]")
_LETTERS = re.compile(r"[^\W\d]\w*+")
_END_OF_SENTENCE = re.compile(r"[.!?]\s|[。！？]")


def may_name_a_tool(text: str, config: Config) -> bool:
    """A quick test, which clears most replies."""
    return _any_of(tuple(config.tools or ())).search(text) is not None


def calls_a_tool(words: str, config: Config) -> bool:
    """Whether a reply, with all that it only quotes taken out, calls one of the tools."""
    names = list(_any_of(tuple(config.tools or ())).finditer(words))
    is_catalogue = len({name["name"] for name in names}) > 1
    defined = set(_DEFINITION.findall(words))
    return any(_Mention(name, config).is_call(defined, is_catalogue) for name in names)


class _Mention:
    """One place where a tool's name stands."""

    def __init__(self, found: re.Match[str], config: Config) -> None:
        self._words, self._written, name = found.string, found[0], found["name"]
        self._start, end = found.span()
        self._before = self._words[self._start - 1 : self._start]
        self._after = self._words[end : end + _AFTER]
        self._is_near_end = len(self._after) < _AFTER
        self._is_plain_word = _NAME_SEPARATOR.search(name) is None
        tool = offered_name(name, config.tools or ()) or name
        self._keys = parameters_of(config.for_arguments(tool))
        self._any_key = (
            f"(?:{'|'.join(map(re.escape, sorted(self._keys)))})" if self._keys else r"\w++"
        )

    def is_call(self, defined: set[str], is_catalogue: bool) -> bool:
        """`defined` has the functions of the reply's own code. A catalogue names several tools."""
        after, closing_tag = self._after, f"{self._before}/{self._written}"
        if self._follows(_ADDRESSED):
            return True
        if after.startswith("]("):
            return False  # the text of a link
        if self._ends_in_object() or _LABELLED_ARGUMENTS.match(after):
            return True
        if self._before == "<" and REASONING_START.match(self._words, self._start - 1):
            return False  # a tool may be called `think`
        if self._before in ("<", "[") and re.search(rf"{re.escape(closing_tag)}[>\]]", after):
            return self._is_calling_element()
        if self._follows(_LABELLED_AS_TOOL) and _NOTHING_MORE.match(after):
            return True
        if _PYTHON_CALL.match(after):
            return self._written not in defined and self._is_python_call(bool(defined))
        return self._has_arguments() or (not is_catalogue and self._ends_in_fields())

    def _follows(self, pattern: re.Pattern[str]) -> bool:
        return pattern.search(self._words, max(0, self._start - _BEFORE), self._start) is not None

    def _is_set_off(self) -> bool:
        return self._follows(_IN_MARKUP) or self._follows(_STARTS_SENTENCE)

    def _ends_in_object(self) -> bool:
        """Whether the first object after it has only its tool's keys, and no words follow."""
        after, depth, given = self._after, 0, set[str]()
        for token in _JSON_TOKEN.finditer(after, max(0, after.find("{"))):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 1 and token["key"]:
                given.add(token["key"])
            elif depth <= 0:
                if _LETTERS.search(after, token.end()):
                    return False
                break
        return bool(given) and given <= self._keys

    def _ends_in_fields(self) -> bool:
        """Whether the reply ends in its tool's keys and their values, as lines or as options."""
        if not self._is_near_end or (self._is_plain_word and not self._follows(_IN_MARKUP)):
            return False
        if self._follows(_STARTS_SENTENCE) and _ANY_CALL_ENDS_REPLY.match(self._after):
            return True
        key = self._any_key
        line = rf"[^\w\n]*+\n\W*+{key}[*`]*+ ?[:=][^\n]++"
        option = rf",? (?:{key}=|(?:--|:){key} )(?:{STRING}|[\w/-]++)"
        return re.match(rf"{_FEW_WORDS}(?:{line}|{option})++[\s*)\]]*+\Z", self._after) is not None

    def _is_calling_element(self) -> bool:
        """XML may only share a plain word such as `book` with a tool, and none of its keys."""
        has_parts = _ATTRIBUTE_OR_CHILD.match(self._after) is not None
        return not (self._is_plain_word and has_parts) or self._first_argument() is not None

    def _is_python_call(self, is_in_program: bool) -> bool:
        after = self._after
        is_bare_word = self._is_plain_word and after.startswith("()")
        if self._is_set_off() and not (is_bare_word and self._before == "("):
            return self._before in ("[", ">") or not _WORDS_AFTER_CALL.match(after)
        if statement := _CALL_ENDS_LINE.match(after):
            is_own = statement["key"] in self._keys and not is_in_program
            if is_own and self._follows(_STARTS_STATEMENT):
                return True
        return not after.startswith("()") and self._is_near_end and bool(_ENDS_REPLY.match(after))

    def _has_arguments(self) -> bool:
        """Whether it is set off, and arguments follow with at most a label between."""
        argument = self._first_argument() if self._is_set_off() else None
        if argument is None:
            return False
        gap = _NOT_A_LABEL.sub("", self._after[: argument.start()])
        labels = len(_LETTERS.findall(gap))
        if _END_OF_SENTENCE.search(gap) or labels > _MOST_LABEL_WORDS:
            return False
        return self._follows(_IN_MARKUP) or (labels == 0 and not argument["field"])

    def _first_argument(self) -> re.Match[str] | None:
        """A JSON object, a line of input, or one of the tool's keys where it is given a value."""
        key = self._any_key
        return re.search(
            rf"{_OBJECT}|<(?:[^<>]*?[=\"'])?{key}[\"']?(?: [^<>]*+)?>|(?<=>){key}<"  # in tags
            rf"|(?<!\w){key}(?:=| =>)|--{key} |[\"']{key}[\"']\s*+:"  # key=, --key, "key":
            rf"|(?P<field>\A\[[^\W\d]|\n[ \t*]*+(?:{key}|{_INPUT_LABEL}):\**+ )",  # [word, key:
            self._after,
        )


@lru_cache(maxsize=64)
def _any_of(names: tuple[str, ...]) -> re.Pattern[str]:
    """Finds a tool's name. One of several words may be spelled otherwise, as in `ReadFile`.

    In a tag, a verb may come before it or `tool` after it, as in `<execute_bash>`.
    """
    spellings = []
    for name in names:
        words = [re.escape(word) for word in _NAME_SEPARATOR.split(name) if word]
        spellings.append(f"(?i:{'[_.-]*+'.join(words)})" if len(words) > 1 else re.escape(name))
    any_name = "|".join(spellings) or "(?!)"
    return re.compile(
        r"(?<![A-Za-z0-9_-])(?:(?<=<)(?:execute|exec|run|use|call|invoke|tool)[_-])??"
        rf"(?P<name>{any_name})(?:[_-](?:tool|call|command)(?=>))?(?![A-Za-z0-9_-])"
    )
