"""The words by which a text puts a value forward, shows it as an example, or takes it back.

Position decides first (`placement.py`), and these settle what it cannot. Most of them refuse a
value. The two that accept one, `ANNOUNCES` and `LINKS`, cost only a rejection when they miss.
They read text in lower case, which is several times faster than a search that ignores case.
"""

from typing import Final

from ..grammar.patterns import LazyPattern

_EXAMPLE: Final = (
    r"e(?<!countere)[xjk]s?[ae]mpe?l|esempio|beispiel|voorbeeld|przykład|p[řr]íklad|primjer|példa"
    r"|például|esimerk|örne[kğ]|contoh|ví dụ|halimbawa|mfano|пример|приклад|παράδειγμα|مثال|דוגמ"
    r"|उदाहरण|উদাহরণ|ตัวอย่าง|예(?:시|를|제|(?=:))|例(?<![比条案]例)"
)
NAMES_AN_EXAMPLE: Final = LazyPattern(rf"{_EXAMPLE}|for instance|such as|e\.g\b")
SHOWS_A_FORM: Final = LazyPattern(
    rf"{NAMES_AN_EXAMPLE.pattern}|looks? like|be like|something like|expected format|sample output"
    r"|this format|following format|format w\w+ be"
)
# The last words before a colon. "The example" and "your example" are those of the prompt.
INTRODUCES_AN_EXAMPLE: Final = LazyPattern(
    r"(?<!the )(?<!this )(?<!your )(?<!im )(?<!el )(?<!l')"
    rf"(?:(?!examples)(?:{_EXAMPLE})\w{{0,7}}|for instance|e\.g\.)"
    r"(?: [^\W\d]+){0,2}[ *]*[:：][ *]*\Z"
)

_INPUT: Final = r"(?:text|input|document|passage|content|data|file|image)"
# A model declines by saying that it cannot answer, or that it lacks its input.
REFUSES: Final = LazyPattern(
    r"\b(?:i (?:can(?:not|[’']t)|could(?: not|n[’']t))|i(?: am|[’']m| was) (?:unable|not able)"
    r"|(?:ich kann|kann ich)[^.!?]{0,60}nicht|(?:ik kan|kan ik)[^.!?]{0,60}(?:niet|geen)|no puedo"
    r"|ne peux pas|não (?:posso|consigo)|non posso|nie mogę|nemohu|nu pot|kan (?:inte|ikke)"
    r"|не мо[гж]у|tidak (?:dapat|bisa)|không thể|لا (?:أستطيع|يمكنني)"
    r"|(?:please|could you|once you) (?:provide|send|paste|share|attach|upload) (?:the|your)"
    rf"|you (?:did|have)(?: not|n[’']t) \w+ (?:any|the|a) {_INPUT}"
    rf"|there is no {_INPUT}|no {_INPUT} (?:was|has been) \w+"
    rf"|i do(?: not|n[’']t) see (?:any|the|an?) {_INPUT}"
    r"|(?:text|eingabe|dokument) fehlt|bitte (?:senden|schicken)|il manque le texte"
    r"|veuillez (?:fournir|envoyer)|por favor,? (?:proporcion|env[ií])\w+|пришлите)\b"
    r"|我(?:无法|不能)|请提供|[没未]有?提供|できません|수 없"
)
# A sentence that opens with a condition or an error does not put its value forward.
SUPPOSES: Final = LazyPattern(r"^\W*+(?:if|had|suppose|never|wenn|falls|si|если|error)\b|如果")
DENIES_NEXT: Final = LazyPattern(
    r"(?:(?:\b(?:not|never|instead of|nichts?|statt|niet|inte|ikke|nie|pas|no es|não é|non è"
    r"|не)|n[’']t)(?: \w++)?|不是)\Z"
)
DENIES_PREVIOUS: Final = LazyPattern(
    r"[ `*]*+(?:(?:is|was|would|ist|war|wäre|est|es)(?:n[’']t| (?:be )?"
    r"(?:not|wrong|incorrect\w?|invalid\w?|rejected|nicht|falsch|faux)\b)|ではな|ではあり"
    r"|を[^。\n]{0,20}できません)"
)
# These go on to speak of the value before them, and are matched in the text as it was written.
SPEAKS_OF_PREVIOUS: Final = LazyPattern(
    r"[\s`*]*+(?:(?:is|would|ist|wäre|est|serait|es|sería) |This is (?:just |only )?an example)"
)

# These say that the value after them, or the one before them, is only a part of the answer.
INTRODUCES_A_PART: Final = LazyPattern(
    r"(?:\b(?:first|showing|ersten|primer[oa]s|premi[eè]re?s|первые) \d++(?: [^\W\d]++){1,4} "
    r"|(?:^\W*+|\(|s )(?:part|page|batch|chunk|teil|seite|parte|partie|página|часть) "
    r"\d++ ?(?:/|[^\W\d]{2,3}) ?(?!1\b))\d"
)
FOLLOWS_A_PART: Final = LazyPattern(
    r"[\s`]*+(?:[(\[]?(?:\.\.\.|…).{0,24}?(?:\d|\bmore\b|\bso on\b|\betc\b)"
    r"|\W{0,8}(?:(?:and |plus )?\d++ (?:more|other)|and so on|etc\b|to be continued"
    r"|(?:the )?(?:remaining|rest of) (?:\w++ ){1,4}omitted"
    r"|(?:\w++ ){0,3}(?:truncated\W*+(?:\n|\Z)|\w++ for brevity)))"
)

ANNOUNCES: Final = LazyPattern(
    r"(?:^\W*+here\b(?!.*\b(?:format|schema|template)\b).*"
    r"|(?:^\W*+|\b(?:the|my|our|final|correct|requested|extracted|die|das|la|le|el|a|o|il) )"
    r"(?:answer|result|output|solution|response|json(?: \w+)?|antwort|ergebnis|respuesta|resposta"
    r"|risposta|r[ée]ponse|r[eé]sultat|resultado|risultato)(?: (?:final\w*|then|therefore))?"
    r"(?: (?:is|ist|lautet|es|est|é|è)(?: (?:then|therefore|thus))?|[* ]*+(?:[-=–—→]|[-=]>))"
    r"|\bthe (?:final|resulting|extracted|corrected|requested|updated|sorted) \w+(?: \w+)? is"
    r"|\b(?:answer|result|output|json|antwort|ergebnis|respuesta|r[ée]ponse|ответ)(?=[ *]*:)"
    r"|^\W*+(?:final )?(?:answer|result|output|json)"
    r"|(?:答案|结果)[是为：]|(?:答え|結果)は)[ *:]*\Z"
)
# What ties a list of numbers into its sentence. A citation only hangs on the end of one.
LINKS: Final = LazyPattern(
    r"(?:\b(?:is|are|be|was|were|gives?|gets?|got|returns?|yields?|becomes?|(?:comes?|sorts?) to"
    r"|results? in|ist|sind|lautet|lauten|ergibt|es|son|est|sont|é|são|è|sono|zijn|är|это|будет)"
    r"|[-=–—→>是为はが])[ *:：]*\Z"
)
NAMES_SOURCES: Final = LazyPattern(
    r"(?:\b(?:sources?|references?|refs?|citations?|footnotes?|see(?: also)?|cf|quellen?|siehe"
    r"|fuentes?|font[ei]s?|r[eé]f[eé]r[eêe]nc[ei]a?s?|bron(?:nen)?|źródł[ao]|käll(?:a|or)"
    r"|kaynak(?:lar)?|источники?|джерел[ао])|来源|來源|参考(?:文献|资料)?|出典|引用|출처)"
    r"[ *.:：]*\Z"
)
NAMES_AN_INTERVAL: Final = LazyPattern(
    r"(?:\b(?:(?:lies?|falls?|is|are|be) in|within|interval)|∈)\Z"
)

# These open a clause that takes back what was just said. An apology does so if a value follows.
RETRACTS: Final = LazyPattern(
    r"[\n.!?,(>—。！？，（][\W_]{0,8}+(?P<words>(?:(?<!, )actually|actually(?=,)|oops|no wait"
    r"|(?:scratch|(?:please )?(?:ignore|disregard)) (?:that|the above)|i meant?|my mistake"
    r"|on second thoughts?|that(?:[’']s| is| was) (?:wrong|incorrect|not right)|en realidad"
    r"|en fait|na verdade|in realtà|anzi|eigentlich|на самом деле|точнее)\b"
    r"|(?:wait|correction|erratum|korrektur|moment|corrección|correção|correzione|correctie"
    r"|rectification|poprawka|korekta|rättelse|düzeltme|исправление|поправка|정정) ?[-–—:,.!…*]"
    r"|(?:sorry|ups|pardon|perdón|désolée?|desculp[ae]|scusa|entschuldigung|przepraszam|извините"
    r"|抱歉|すみません)[,，、][^\n.。]{0,60}?\d"
    r"|更正|纠正|不对|訂正|正しくは)"
)
