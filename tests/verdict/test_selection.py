"""Which of the values in a text is the answer: marks, rivals, examples, records and bare words."""

import json
from typing import Literal

import pytest
from pydantic import BaseModel
from support.parsing import in_any_chunking

import jsonguard


class Invoice(BaseModel):
    total: int


RIGHT = {"total": 1250}
BOTH_WAYS = pytest.mark.parametrize("schema", [None, Invoice])


def judged(text, schema=None, **options):
    """In a text, GOOD stands for the answer and OTHER for another value that fits as well."""
    text = text.replace("GOOD", json.dumps(RIGHT)).replace("OTHER", '{"total": 0}')
    return in_any_chunking(text, schema, **options)


def kinds(result):
    return [error.kind for error in result.errors]


@BOTH_WAYS
@pytest.mark.parametrize(
    "text",
    [
        "```json\nOTHER\n```\nWith tax:\n<answer>GOOD</answer>",
        "OTHER\n<ANSWER>\n```json\nGOOD\n```\n</ANSWER>\nDone.",
        "Entwurf:\nOTHER\n<antwort>GOOD</antwort>",
        "Draft:\nOTHER\n<final_answer>The invoice has GOOD in it</final_answer>",
        "Draft:\nOTHER\nSo: `<answer>GOOD</answer>`",
        "Draft:\nOTHER\n```xml\n<answer>\nGOOD\n</answer>\n```",
        "Draft:\nOTHER\n[ANSWER]GOOD[/ANSWER]",
        "Draft:\nOTHER\n<|begin_of_box|>GOOD<|end_of_box|>",
        "Draft:\nOTHER\n<output>GOOD</output></s>",
        'Draft:\n```json\nOTHER\n```\n\\[ \\boxed{\\{"total": 1250\\}} \\]',
        "Draft:\nOTHER\nSo $\\boxed{GOOD}$ is right.",
        "I will use <answer> tags.\nOTHER\n<answer>GOOD</answer>",
        "Put it in <answer>your answer</answer>.\nOTHER\n<answer>GOOD</answer>",
        "OTHER\n<answer>GOOD</answer>\nIt is between <answer> and </answer> as asked.",
        "<answer>GOOD</answer>\nAgain:\n<answer>GOOD</answer>",
        "<answer>GOOD</answer>\nI began from OTHER and added the lines.",
        'Draft:\n{"total": ?}\n<answer>GOOD</answer>',
        "<think><answer>OTHER</answer></think>GOOD",
        'GOOD\nPrint it with `print("<answer>7</answer>")`.',
    ],
)
def test_a_marked_value_wins(text, schema):
    assert judged(text, schema).data == RIGHT
    assert judged(text, schema).ok


@BOTH_WAYS
@pytest.mark.parametrize(
    "text",
    [
        "Format:\n```json\nOTHER\n```\nAnswer:\nGOOD",
        "OTHER\n```json\nGOOD\n```",
        "```python\nOTHER\n```\nGOOD",
        "<answer>OTHER</answer>\nNo, rather:\n<answer>GOOD</answer>",
        "<answer>OTHER</answer>\nJe corrige :\nGOOD",
        "OTHER\n<answer>GOOD",
        "<example><output>OTHER</output></example>\nGOOD",
        "OTHER\nWait, with tax it should be GOOD.",
        "OTHER\nMoment, mit Steuer sind es GOOD.",
        'OTHER\nWith the tax:\n{"total": 1250.5}',
        'OTHER\nWith the tax:\n{"amount": 1250}',
        'OTHER\nOn second thoughts:\n{"error": "unreadable"}',
        'OTHER\nWith the tax:\n{"invoice": {"total": 1250}}',
        'OTHER\nThere are two:\n[{"total": 1}, {"total": 2}]',
        '{"total": "unknown"}\nA known one:\nOTHER',
        '{"total": null}\nOTHER',
        "The answer is GOOD. The format:\nOTHER",
    ],
)
def test_rivals_are_rejected(text, schema):
    assert "multiple_values" in kinds(judged(text, schema))


@pytest.mark.parametrize(
    "text",
    [
        "```json\n[1, 2]\n```\nand the rest:\n[3, 4]",
        "[1, 2]\nand the rest:\n[3, ...]",
        "[1, 2]\nSorry, I meant [1, 3].",
        "[1, 2]\nSorry:\n[1]",
    ],
)
def test_half_of_a_list_is_not_the_list(text):
    assert not judged(text, list[int]).ok


@pytest.mark.parametrize(
    ("text", "schema"),
    [
        ("Draft:\nOTHER\n<answer>[[0, 0 x; 1</answer>", None),
        ("Draft:\nOTHER\n<answer>{total is 12 or so}</answer>", Invoice),
        ("Draft:\nOTHER\n<answer>There is no solution</answer>", None),
        ("OTHER\n<answer></answer>", None),
        ("OTHER\n<answer>I cannot tell</answer>", Invoice),
        ("So:\n[1, 2]\n<answer>1, 3</answer>", list[int]),
        ('OTHER\n<answer>{"total": "many"}</answer>', Invoice),
        ('{"a": ?, "b": "<answer>5</answer>"}', None),
    ],
)
def test_a_bad_marked_answer_never_revives_a_draft(text, schema):
    assert judged(text, schema).status == "rejected"


def test_the_last_value_is_not_replaced_by_an_earlier_one_that_fits():
    assert kinds(judged('OTHER\n{"total": 0.5}', Invoice, multiple="last")) == ["schema"]


@BOTH_WAYS
@pytest.mark.parametrize(
    "text",
    [
        '{"type": "object", "properties": {"total": {"type": "integer"}}}\nGOOD',
        'GOOD\nIt follows:\n{"schema": {"properties": {"total": {"type": "integer"}}}}',
        'Format:\n```json\n{"total": <number>}\n```\nGOOD',
        'Format:\n{"total": "<total>"}\nGOOD',
        'GOOD\nas in:\n{"total": "..."}',
        "The format is OTHER. Answer:\nGOOD",
        "Das Format ist OTHER. Ergebnis:\n```json\nGOOD\n```",
        "GOOD\nFor example, OTHER means that nothing is due.",
        "GOOD\nThe final answer is: $\\boxed{2}$",
        "GOOD\n<answer>1250</answer>",
        "<example>OTHER</example>\nGOOD",
        "<solution>Add the lines.</solution>\nGOOD",
        "Sure:\nGOOD\n<result>success</result>",
        'GOOD\nThe field {"total": int} is the sum.',
        "The lines are\n[1]\nGOOD",
    ],
)
def test_echoes_templates_and_examples_are_no_rivals(text, schema):
    result = judged(text, schema)
    assert (result.ok, result.data) == (True, RIGHT)


@pytest.mark.parametrize(
    "text",
    [
        'The input:\n{"lines": [1000, 250], "tax": 0}\nThe output:\nGOOD',
        "GOOD\nThe lines that I added:\n[1000, 250]",
        '{"total": "int"}\nGOOD',
        'GOOD\nOr wrapped:\n{"invoice": GOOD}',
    ],
)
def test_a_schema_shows_what_was_never_meant_as_the_answer(text):
    assert judged(text, Invoice).value == Invoice(**RIGHT)


def test_the_parts_that_an_answer_is_put_together_from_are_no_rivals():
    assert judged("First:\nOTHER\nThen:\nGOOD\nTogether:\n[OTHER, GOOD]").value == [
        {"total": 0},
        RIGHT,
    ]
    assert judged("[OTHER, GOOD]\nNote that GOOD is the larger.").ok


@BOTH_WAYS
@pytest.mark.parametrize(
    "text",
    [
        "I cannot read this invoice. If I could, the output would look like OTHER.",
        "I cannot read it, but it would look like OTHER.",
        "Ich kann das nicht lesen. Sonst sähe es aus wie OTHER.",
        "No puedo leerla. Un formato posible sería `OTHER`.",
        "我无法读取这张发票。输出应该类似OTHER。",
        "Please send the invoice.\nI then reply with OTHER or so.",
        "That is unreadable. OTHER is what an empty one gives.",
        "Hmm. So the answer is OTHER? I do not think so.",
        "Send it again. The expected output is OTHER.",
        "Send it again. I can give OTHER, GOOD or more.",
        "No puedo leerla, pero sería algo como OTHER.",
        "Ich kann das nicht lesen. Ein Beispiel:\nOTHER",
        "The answer is not OTHER.",
        "Die Antwort ist nicht OTHER.",
        "答案不是OTHER。",
        "Suppose we had OTHER.",
        "There is no text in your message. The output will look like:\nOTHER",
        "I won't return OTHER.",
        "If the invoice were empty, the answer would be OTHER.",
        "The previous output OTHER was rejected.",
        "OTHER would be wrong here.",
        "Please provide the invoice, and I will return something like:\n```json\nOTHER\n```",
        "抱歉，没有提供发票。例如：\nOTHER",
        "I cannot read it. It would look like this:\n```json\nOTHER\n```",
        "Example:\nOTHER\nI could not read your invoice.",
        "テキストがありません。出力例：\n```json\nOTHER\n```",
        "Nie widzę faktury. Oto przykład odpowiedzi:\nOTHER",
        "Fatura eksik, ama işte bir örnek: OTHER",
        "You forgot the invoice. The result would look like this:\nOTHER",
        "Nothing came with your message. For example:\n```json\nOTHER\n```",
        "I cannot read it. For example:\nOTHER\nAnd again:\nOTHER",
        'Hakuna ankara. Jibu lingekuwa:\n{"total": "<jumla>"}',
        "Nie mogę zwrócić OTHER bez faktury.",
        "OTHERを返すことはできません。",
        "<!-- OTHER -->\nNo data.",
        "~~OTHER~~",
        "I don't see any text. I would reply in this format:\nOTHER",
        "OTHER\nThis is only an example, as I could not open the file.",
        "I could not find an invoice.\n```json\nOTHER\n```\nis the format I would use.",
        "name: Ann\ninvoice: OTHER",
        "invoice: OTHER\nname: Ann",
        "Step one: OTHER.\nThe final answer is 7.",
    ],
)
def test_a_value_in_mid_sentence_is_an_example(text, schema):
    assert kinds(judged(text, schema)) == ["no_json"]


@BOTH_WAYS
@pytest.mark.parametrize(
    ("text", "is_guess"),
    [
        ("The invoice comes to GOOD.", True),
        ("Die Rechnung ergibt GOOD, wie gewünscht.", True),
        ("<think>Let me add. Done.</think>It comes to GOOD.", True),
        ("I added the lines. The answer is GOOD. Anything else?", True),
        ("Sure! Here is the invoice GOOD", True),
        ("J'ai tout additionné. La réponse est `GOOD`.", True),
        ("我算好了。答案是GOOD", True),
        ("I added the lines. In total: GOOD. Anything else?", False),
        ("I added the lines. **Total:** `GOOD`", False),
        ("我算好了。合计：GOOD", False),
        ("I added the lines.\n**Answer** GOOD", True),
        ("I added the lines.\nOutput -> GOOD", True),
        ("We cannot skip the tax. So it will look like this:\nGOOD", False),
        ("Sure! GOOD", False),
        ("He leído el texto. El primer resultado:\nGOOD", False),
        ("已提取。比例如下：\nGOOD", False),
        ("thought: I add the lines\nanswer: GOOD", False),
        ("thought: I add the lines\nfinal_answer: GOOD", False),
        ("Of course! Here is an example:\nGOOD", False),
        ("Claro, aquí tienes un ejemplo:\nGOOD", False),
        ("I added the lines. Following your example:\nGOOD", False),
        ("I couldn't find a tax (e.g., VAT), so here is the rest:\nGOOD", False),
        ("No tax was included. It looks like this:\nGOOD", False),
        ("I added the lines. The extracted record is GOOD.", True),
        ("It does not list any tax, so it comes to GOOD.", True),
        ("GOOD because the tax is not included.", False),
        ("Sorry for the slip. It should look like this:\nGOOD", False),
        ("I added the lines.\n- GOOD\nAnything else?", False),
        ("GOOD is the total. Anything else?", False),
        ("Total: GOOD. So the answer is 1250.", False),
    ],
)
def test_a_value_that_its_sentence_puts_forward_is_the_answer(text, is_guess, schema):
    result = judged(text, schema)
    assert (result.ok, result.data) == (True, RIGHT)
    assert any(repair.guess for repair in result.repairs) is is_guess


@pytest.mark.parametrize(
    "text",
    [
        "The list is [0, 1].\nThe final answer is: $\\boxed{2006}$",
        "The list: [0, 1].\nSo the answer is 1.",
        "She buys: [3, 4].\n#### 7",
    ],
)
def test_a_value_in_passing_gives_way_to_an_announced_answer(text):
    assert kinds(judged(text)) == ["no_json"]


@pytest.mark.parametrize(
    "bad",
    [
        '{"total": null}',
        '{"amount": 2}',
        "[2]",
        '{"total": ?}',
        '{"total": "..."}',
        "{oops}",
        "null",
    ],
)
@pytest.mark.parametrize("lines", ["GOOD\nBAD\nOTHER", "GOOD\nBAD", "Rows:\nBAD\nGOOD"])
def test_all_values_never_drops_a_bad_record(bad, lines):
    assert judged(lines.replace("BAD", bad), Invoice, multiple="all").status == "rejected"


@pytest.mark.parametrize(
    ("text", "totals"),
    [
        ("GOOD\nGOOD\nOTHER", [1250, 1250, 0]),
        ("```json\nGOOD\n```\nand\nOTHER", [1250, 0]),
        ("The first is GOOD. The second is OTHER.", [1250, 0]),
        ("For example OTHER. Mine:\nGOOD", [1250]),
        ('{"properties": {"total": {"type": "integer"}}}\nGOOD\nOTHER', [1250, 0]),
    ],
)
def test_all_values_keeps_every_record(text, totals):
    assert [one.total for one in judged(text, Invoice, multiple="all").value] == totals


Mood = Literal["positive", "negative", "not sure", "none"]


@pytest.mark.parametrize(
    ("text", "schema", "value"),
    [
        ("positive", Mood, "positive"),
        ("Negative.\n", Mood, "negative"),
        ("**not sure**", Mood, "not sure"),
        ("None", Mood, "none"),
        ("```\npositive\n```", Mood, "positive"),
        ("<think>negative?</think>\npositive<|im_end|>", Mood, "positive"),
        ("It sounds glad.\n<answer>positive</answer>", Mood, "positive"),
        ("So $\\boxed{\\text{positive}}$", Mood, "positive"),
        ("да", Literal["да", "нет"], "да"),
        ("**7**", int, 7),
        ("12,111", int, 12111),
        ("1,012,111.5", float, 1012111.5),
        ("Adding [3, 4]:\n<answer>7</answer>", None, 7),
        ("Adding up gives \\boxed{7}.", int, 7),
    ],
)
def test_a_bare_word_or_number_that_the_schema_expects(text, schema, value):
    result = judged(text, schema)
    assert (result.status, result.value) == ("repaired", value)
    assert not judged(text, schema, finish_reason="length").ok
    assert not judged(text, schema, repair="none").ok


@pytest.mark.parametrize(
    ("text", "schema"),
    [
        ("not positive", Mood),
        ("positive or negative", Mood),
        ("positive\nnegative", Mood),
        ("positive?", Mood),
        ("<answer>positive</answer> no: <answer>negative</answer>", Mood),
        ("positive", None),
        ("positive", str),
        ("positive", Mood | str),
        ("12,111", float),
        ("12,11", int),
        ("7}", int),
        ("255,128,128", list[int]),
    ],
)
def test_other_bare_text_is_no_answer(text, schema):
    assert judged(text, schema).status == "rejected"


def test_an_interval_is_no_answer():
    assert kinds(judged("Scores must lie in [0, 1].")) == ["no_json"]
    assert judged("Sorting results in [0, 1].").value == [0, 1]


@pytest.mark.parametrize(
    "text",
    [
        "Sources: [1]",
        "No data. Citations: [104, 12]",
        'name: Ann\nids: ["1"]',
        "Źródła: [1, 2]",
        "I found no numbers.\n\n**References:**\n[3]",
        "The study lists no numbers [2, 5].",
    ],
)
def test_a_citation_or_a_field_is_no_answer(text):
    assert kinds(judged(text, list[int])) == ["no_json"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Matching rows: [3]", [3]),
        ("I checked each row. Answer: [3]", [3]),
        ("I checked each row. Best match: [3]", [3]),
        ("Relevant sources: [2, 3]", [2, 3]),
        ("I checked each row. The matches are: [3]", [3]),
        ("I checked each row. Matches: [3, 4]", [3, 4]),
        ("Die Zahlen sind [3, 4].", [3, 4]),
        ("[3, 4]\nSources: [1, 2]", [3, 4]),
    ],
)
def test_small_numbers_that_the_words_lead_up_to_are_no_citation(text, value):
    assert judged(text, list[int]).value == value


def test_a_template_alone_is_no_answer():
    assert not judged('{"name": string, "town": "York"}').ok
    listed = {"properties": {"type": {"enum": ["string", "number"]}}}
    assert judged('{"type": string}', listed).value == {"type": "string"}


def test_a_text_with_no_answer_lists_no_repairs():
    assert judged("```\noat milk\n```").repairs == ()


def test_a_bare_word_reaches_the_views():
    assert list(jsonguard.stream(["posi", "tive"], Mood).partials())[-1] == "positive"


def test_the_live_value_moves_from_a_draft_to_the_marked_answer():
    parser = jsonguard.Parser()
    parser.feed('Draft:\n```json\n["a"]\n```\nSo:\n<answer>["b", "c')
    assert parser.value == ["b", "c"]


def test_too_many_values_among_words_are_refused_at_the_first_one_past_the_limit():
    line = 'Row 7: {"a": 1} is done.\n'
    (error,) = jsonguard.parse(line * 100_001).errors
    assert (error.kind, error.offset) == ("limit", len(line) * 100_000 + line.index("{"))
