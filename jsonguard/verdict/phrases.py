"""The words by which a text puts a value forward, shows it as an example, or calls it a part.

Position decides first (`placement.py`), and these settle what it cannot. Most of them refuse a
value. The two that accept one, `ANNOUNCES` and `LINKS`, cost only a rejection when they miss.
Before you add a word, look for it in an ordinary reply: `tests/verdict/test_ordinary_replies.py`.

They read text in lower case, which is several times faster than a search that ignores case.
"""

from typing import Final

from ..grammar.patterns import LazyPattern

_NOT: Final = r"(?: not|n[’']t)"
_WORD: Final = r"[^\W\d]++"

# Examples.

_EXAMPLE: Final = (
    r"e(?<!countere)[xjk]s?[ae]mpe?l|esempio|beispiel|voorbeeld|przykład|p[řr]íklad|primjer"
    r"|példa|például|esimerk|örne[kğ]|contoh|ví dụ|halimbawa|mfano|пример(?!н)|приклад|παράδειγμα"
    r"|مثال|דוגמ|उदाहरण|উদাহরণ|ตัวอย่าง|예(?:시|를|제|(?=:))|例(?<![比条案实用症]例)"
)
NAMES_AN_EXAMPLE: Final = LazyPattern(rf"{_EXAMPLE}|for instance|such as|e\.g\b")
SHOWS_A_FORM: Final = LazyPattern(
    rf"{NAMES_AN_EXAMPLE.pattern}|looks? like|be like|something like|sample output"
    r"|expected format|this format|following format|format w\w+ be"
)
# "The example" and "your example" are those of the prompt.
_INDEFINITE: Final = r"(?<!the )(?<!this )(?<!your )(?<!im )(?<!el )(?<!l')(?!examples)"
INTRODUCES_AN_EXAMPLE: Final = LazyPattern(
    rf"(?:{_INDEFINITE}(?:{_EXAMPLE})\w{{0,7}}|for instance|e\.g\.|would look like)"
    rf"(?: {_WORD}){{0,2}}[ *]*[:：][ *]*\Z"
)
# This goes on to speak of the value before it, and is matched in the text as it was written.
SPEAKS_OF_PREVIOUS: Final = LazyPattern(
    r"[\s`*]*+(?:(?:is|would|ist|wäre|est|serait|es|sería) |This is (?:just |only )?an example)"
)

# Refusals and denials.

# Not finding one detail is no refusal: the rest of the answer usually comes with it.
_CANNOT: Final = (
    rf"i(?: can(?:not|[’']t)| could{_NOT}|(?: am|[’']m| was) (?:unable|not able))"
    r"(?!(?: to)? (?:find|verify|confirm|determine|know|help but)\b)"
    r"|(?:ich kann|kann ich)[^.!?]{0,60}nicht|(?:ik kan|kan ik)[^.!?]{0,60}(?:niet|geen)|no puedo"
    r"|ne peux pas|não (?:posso|consigo)|non posso|nie mogę|nemohu|nu pot|kan (?:inte|ikke)"
    r"|не мо[гж]у|tidak (?:dapat|bisa)|không thể|لا (?:أستطيع|يمكنني)"
)
_INPUT: Final = r"(?:text|input|document|passage|content|data|file|image)"
_LACKS_INPUT: Final = (
    rf"(?:you (?:did|have)|i (?:do|could|can)){_NOT} \w+ (?:any|the|an?) {_INPUT}"
    rf"|there is no {_INPUT}|no {_INPUT} (?:was|has been) \w+"
    r"|(?:text|eingabe|dokument) fehlt|il manque le texte"
)
_ASKS_FOR_INPUT: Final = (
    r"(?:please|could you|once you) (?:provide|send|paste|share|attach|upload) (?:the|your)"
    r"(?![^.\n]{0,40} if you)"
    r"|bitte (?:senden|schicken)|veuillez (?:fournir|envoyer)|por favor,? (?:proporcion|env[ií])\w+"
    r"|пришлите"
)
REFUSES: Final = LazyPattern(
    rf"\b(?:{_CANNOT}|{_LACKS_INPUT}|{_ASKS_FOR_INPUT})\b"
    r"|我(?:无法|不能)|请提供|[没未]有?提供|できません|수 없"  # these have no word boundaries
)
_NEGATION: Final = r"\b(?:not|never|nichts?|niet|inte|ikke|nie|pas|no es|não é|non è|не)|n[’']t"
SAYS_WHAT_IS_MISSING: Final = LazyPattern(
    rf"(?:{_NEGATION}|\b(?:no|nothing|missing|forgot|keine?n?|geen|não|non|нет|eksik))\b"
    r"(?! (?:de )?probl| worries)|没有|ありません|없"
)
# A sentence that opens with a condition or an error does not put its value forward.
SUPPOSES: Final = LazyPattern(r"^\W*+(?:if|had|suppose|never|wenn|falls|si|если|error)\b|如果")
DENIES_NEXT: Final = LazyPattern(rf"(?:(?:{_NEGATION}|\binstead of|\bstatt)(?: \w++)?|不是)\Z")
_WRONG: Final = r"(?:not|wrong|incorrect\w?|invalid\w?|rejected|nicht|falsch|faux)\b"
DENIES_PREVIOUS: Final = LazyPattern(
    rf"[ `*]*+(?:(?:is|was|would|ist|war|wäre|est|es)(?:n[’']t| (?:be )?{_WRONG})"
    r"|ではな|ではあり|を[^。\n]{0,20}できません)"
)

# Parts of an answer.

# "The first 3 of 50", "showing 10 rows out of 200", but not "showing 5 of 5".
_SOME_OF_MORE: Final = (
    r"\b(?:first|showing|ersten|primer[oa]s|premi[eè]re?s|первые) (?P<shown>\d++)"
    rf"(?:(?: {_WORD}){{0,2}} \(?(?:of|out of|von|de|sur|из)| of the| des) (?!(?P=shown)\b)\d"
)
# "Part 1 of 3:" or "Teil 1/2:", as the last words. A page is more often one of the input.
_NUMBERED_PART: Final = (
    r"\b(?:part|batch|chunk|teil|parte|partie|часть) "
    r"\d++ ?(?:/|[^\W\d]{2,3}) ?(?!1\b)\d++\W*+\Z"
)
INTRODUCES_A_PART: Final = LazyPattern(f"{_SOME_OF_MORE}|{_NUMBERED_PART}")
FOLLOWS_A_PART: Final = LazyPattern(
    r"[\s`]*+(?:[(\[]?(?:\.\.\.|…).{0,24}?(?:\d|\b(?:more|so on|etc)\b)"  # ... und 40 weitere
    r"|\W{0,8}(?:(?:and |plus |(?<=[(\[+]))\d++ (?:more|other)|and so on|etc\b|to be continued"
    r"|(?:the )?(?:remaining|rest of) (?:\w++ ){1,4}omitted"
    r"|(?:\w++ ){0,3}(?:truncated\W*+(?:\n|\Z)|(?:truncated|omitted) for brevity)))"
)

# Answers and citations. Each of these ends the words before a value.

_THE: Final = r"(?:the|my|our|final|correct|requested|extracted|die|das|la|le|el|a|o|il)"
_ANSWER: Final = (
    r"(?:answer|result|output|solution|response|json(?: \w+)?|antwort|ergebnis|respuesta|resposta"
    r"|risposta|r[ée]ponse|r[eé]sultat|resultado|risultato)"
)
_IS: Final = r" (?:is|ist|lautet|es|est|é|è)(?: (?:then|therefore|thus))?"
_ARROW: Final = r"[* ]*+(?:[-=–—→]|[-=]>)"
ANNOUNCES: Final = LazyPattern(
    r"(?:^\W*+here\b(?!.*\b(?:format|schema|template)\b).*"
    rf"|(?:^\W*+|\b{_THE} ){_ANSWER}(?: (?:final\w*|then|therefore))?(?:{_IS}|{_ARROW})"
    r"|\bthe (?:final|resulting|extracted|corrected|requested|updated|sorted) \w+(?: \w+)? is"
    r"|\b(?:answer|result|output|json|antwort|ergebnis|respuesta|r[ée]ponse|ответ)(?=[ *]*:)"
    r"|^\W*+(?:final )?(?:answer|result|output|json)"
    r"|(?:答案|结果)[是为：]|(?:答え|結果)は)[ *:]*\Z"
)
# What ties a list of numbers into its sentence. A citation only hangs on the end of one.
LINKS: Final = LazyPattern(
    r"(?:\b(?:is|are|be|was|were|have|gives?|gets?|got|returns?|yields?|becomes?|results? in"
    r"|(?:comes?|sorts?) to|ist|sind|lautet|lauten|ergibt|es|son|est|sont|é|são|è|sono|zijn|är"
    r"|это|будет)|[-=–—→>是为はが:：])[ *]*\Z"
)
# "Relevant sources:" and "the best references:" lead up to what the caller has asked for.
NAMES_SOURCES: Final = LazyPattern(
    r"(?:(?<!\w )\b(?:sources?|references?|refs?|citations?|footnotes?|quellen?"
    r"|fuentes?|font[ei]s?|r[eé]f[eé]r[eêe]nc[ei]a?s?|bron(?:nen)?|źródł[ao]|käll(?:a|or)"
    r"|kaynak(?:lar)?|источники?|джерел[ао])"
    r"|\b(?:see(?: also)?|cf|siehe)|来源|來源|参考(?:文献|资料)?|出典|引用|출처)[ *.:：]*\Z"
)
NAMES_AN_INTERVAL: Final = LazyPattern(
    r"(?:\b(?:(?:lies?|falls?|is|are|be) in|within|interval)|∈)\Z"
)
