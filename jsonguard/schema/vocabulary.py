"""Words that show a key or a string to have a meaning of its own. None of them makes a repair.

Nothing but its key tells `{"außer": [1, 2]}` from `{"Zahlen": [1, 2]}`. The nouns that may name an
answer are endless, but a language has few words for a fault, an exception or a range.
"""

import re
from collections.abc import Collection

from .spelling import words_of

# Anything may have one of these, so they say nothing about which object they belong to.
COMMON_FIELDS = frozenset(("name", "type", "title", "description"))

# Any one word of a key: faults, what is not meant as the answer, exceptions, and then ranges.
_NO_ANSWER_WORDS = frozenset(
    "error errors err exception exceptions failure failed refusal refused warning warnings invalid "
    "wrong incorrect errores erro erros errore errori eroare erori fout fouten fel feil fejl hata "
    "hatalar hiba hibák chyba chyby błąd błędy lỗi kesalahan galat "
    "example examples previous old sample template draft original borrador brouillon bozza "
    "rascunho vorher "
    "not except unless besides rejected removed deleted skip skipped ignore ignored omit omitted "
    "missing denied blocked forbidden nicht außer ausser ohne sauf hormis sans excepto exceto "
    "salvo menos tranne eccetto senza behalve zonder niet utom utan unntatt uten undtagen uden "
    "paitsi ilman oprócz poza bez kromě okrem osim kivéve nélkül fără hariç dışında kecuali selain "
    "tanpa trừ кроме крім окрім освен без не εκτός χωρίς إلا عدا باستثناء بدون جز חוץ מלבד ללא "
    "between zwischen entre tra fra tussen mellan mellom mellem między mezi между між között "
    "arasında antara μεταξύ بين".split()
)
# The whole key, since these are harmless as one word among others.
_NO_ANSWER_KEYS = frozenset(
    "fault detail problem before after thinking thought thoughts reasoning unknown no never none "
    "without avoid keep but nin ne other others minus above below under over from to until range "
    "interval bounds kein keine bereich intervall non pas plage intervalle sin sem não rango "
    "intervalo intervallo bereik zakres диапазон интервал".split()
)
# Any part of a key, for words that are inflected, joined or written without spaces.
_NO_ANSWER_STEMS = re.compile(
    "exclu|esclus|fehler|warnung|ausgeschlossen|ausnahme|ungültig|beispiel|entwurf|erreur|exempl"
    "|ejemplo|esempi|voorbeeld|uitgesloten|virhe|przykład|wyklucz|ошибк|помилк|грешк|исключ|пример"
    "|черновик|σφάλμ|خطأ|أخطاء|خطا|مثال|שגיא|त्रुटि|छोड़|सिवाय|अलावा|उदाहरण|ผิดพลาด|ยกเว้น|错误|錯誤|失败"
    "|失敗|警告|排除|除了|除外|以外|之外|不含|不包|示例|草稿|之间|范围|範圍|範囲|区间|エラー|除く|下書き|오류|에러|제외"
    "|예시|범위"
)
_UNITS_AND_LIMITS = frozenset(
    "no non min max parent next last ms millis milliseconds sec seconds minutes hours days weeks "
    "months years cents percent kb mb gb count".split()
)
# A key that ends in one of these tells about a value and does not give it, as `tax_rate` does.
_REMARKS = frozenset("rate unit type confidence reasoning note".split())

# Signs that a string holds several items, by its punctuation or its words, or denies having any.
_NOT_ONE_ITEM = re.compile(
    r'[,;|\n\t，、；،؛·•・"]|[.!?] \w|</|^\(|\s[#@]\w|[^\W\d_]{2}[和及或与や][^\W\d_]{2}'
    r"| (?:and|or|&|/|\+|und|oder|et|ou|y|o|e|en|och|og|ja|i|és|ve|dan|và|и|или|та|και|و|और) "
    r"|^(?i:no|not|none|keine?|nicht|aucune?|pas|ningun[oa]|ningún|nenhuma?|não|geen|нет|не) "
)
_NOTHING = frozenset(
    "null none nil n/a na - — ? undefined unknown unspecified empty nothing keine kein unbekannt "
    "aucun aucune inconnu néant ninguno ninguna nada desconocido nenhum nenhuma nessuno nessuna "
    "geen ingen brak yok нет немає 无 無 没有 未知 なし 不明 없음".split()
)


def reads_as_one_item(text: str) -> bool:
    """Whether a string that stands for a list is one item of it, and not several or none."""
    words = text.strip().rstrip(".。").lower()
    return bool(words) and words not in _NOTHING and not _NOT_ONE_ITEM.search(text)


def says_no_answer(key: str) -> bool:
    """Whether the key says that what it holds is not the answer, or not all of it."""
    lower = key.lower()
    if lower in _NO_ANSWER_KEYS or _NO_ANSWER_STEMS.search(lower):
        return True
    return not _NO_ANSWER_WORDS.isdisjoint(words_of(key))


def changes_meaning(key: str, wanted: Collection[str] = ()) -> bool:
    """Whether the key's words beyond those wanted make it mean something else, as `ms` does."""
    words = words_of(key)
    return any(
        word in _UNITS_AND_LIMITS
        or word in _NO_ANSWER_WORDS
        or word.isdigit()
        or _NO_ANSWER_STEMS.search(word)
        or (word in _REMARKS and word == words[-1])
        for word in words
        if word not in wanted
    )
