"""Replies as chat models give them: a sound answer in a fence, with ordinary words around it.

Each of these shares some words with a correction, a refusal or a partial answer, and is none.
"""

import json

import pytest

import jsonguard

PERSON = {"name": "Ada Lovelace", "age": 36, "email": None, "city": "London", "is_active": True}
INVOICE = {
    "invoice_number": "INV-001",
    "date": "2024-03-15",
    "currency": "USD",
    "subtotal": 100.0,
    "tax": 8.5,
    "discount": 0.1,
    "total": 108.5,
    "paid": False,
    "due_date": None,
    "items": [{"description": "Widget", "quantity": 2, "price": 50.0}],
}
REVIEW = {
    "sentiment": "positive",
    "confidence": 0.92,
    "score": 4,
    "language": "en",
    "topics": ["price", "service"],
}
CONFIG = {
    "host": "localhost",
    "port": 8080,
    "timeout": 30,
    "debug": False,
    "retries": 3,
    "api_key": "YOUR_API_KEY",
    "log_level": "info",
    "path": "/var/data",
}
QUIZ = {
    "question": "Capital of France?",
    "answer": "B",
    "correct": True,
    "options": ["Rome", "Paris"],
}
PEOPLE = [{"name": "Ann", "age": 30}, {"name": "Bob", "age": 25}]
CHINESE = {"姓名": "张三", "年龄": 30, "城市": "北京", "价格": 100, "score": 8}

NOTES = [
    (PERSON, 'I used the number 36 instead of "36".'),
    (PERSON, 'Note that age is a number (36), not "36".'),
    (PERSON, 'Replace "London" with your own city.'),
    (PERSON, "You can replace `36` with the real age."),
    (PERSON, "Just replace 36 with the actual value."),
    (PERSON, "To deactivate the user, set `is_active` to `false`."),
    (PERSON, "To deactivate her, change `is_active` to `false`."),
    (PERSON, "For inactive users, `is_active` is `false`."),
    (PERSON, "For inactive users, use `is_active: false`."),
    (PERSON, "Otherwise, `is_active` should be `false`."),
    (PERSON, "She was (actually) born Augusta Ada Byron."),
    (PERSON, "Sorry, I could only find 4 of the fields."),
    (PERSON, "Sorry, the text has no email, so 1 field is null."),
    (PERSON, "Let me know if I got anything wrong. I mean it!"),
    (PERSON, "By active, I mean that the account is enabled."),
    (PERSON, "If I misread anything, my mistake! Just tell me."),
    (PERSON, "If you don't need the email, ignore that field."),
    (PERSON, "The email is null; if you don't need it, ignore that."),
    (PERSON, "Charles was left out; his age is 60."),
    (PERSON, "Confidence:\n- name: 0.99\n- age: 0.8\n- city: 0.7"),
    (PERSON, 'Field types:\n- `name`: "string"\n- `age`: "integer"'),
    (PERSON, "The age appears in line 2."),
    (PERSON, 'The name means "noble".'),
    (PERSON, "This is just an example. I can't know her real email."),
    (PERSON, "2 other people are mentioned but lack details."),
    (PERSON, "3 more fields can be added if you like."),
    (PERSON, "(Descriptions shortened for brevity.)"),
    (PERSON, "Remarque : `age` est calculé depuis 1815."),
    (PERSON, "Observação: o campo `email` é null. Na verdade, o texto não o menciona."),
    (PERSON, "Hinweis: `age` muss größer als 0 sein."),
    (PERSON, "Hinweis: `is_active` kann auch `false` sein."),
    (PERSON, "Nota: `is_active` puede ser `false`."),
    (PERSON, "Примечание: `is_active` может быть `false`."),
    (PERSON, "注意：`age` 必须大于0。"),
    (PERSON, "注：`is_active` 默认为 false。"),
    (INVOICE, "Discount: 10 (percent)."),
    (INVOICE, "The date uses ISO 8601."),
    (INVOICE, "The date follows ISO 8601, and the currency follows ISO 4217."),
    (INVOICE, "The currency is ISO 4217."),
    (INVOICE, "The date should be ISO 8601."),
    (INVOICE, 'The invoice says "03/15/24"; the date is "March 15, 2024".'),
    (INVOICE, 'The currency is "$", which I mapped to USD.'),
    (INVOICE, "After payment, `paid` becomes `true`."),
    (INVOICE, "- `paid`: true (settled) or false (open)"),
    (REVIEW, '- sentiment: "negative", "neutral" or "positive"'),
    (REVIEW, 'The `sentiment` should be "negative", "neutral" or "positive".'),
    (REVIEW, "Confidence is 92 (out of 100)."),
    (REVIEW, "Score: 1 (worst) to 5 (best)."),
    (REVIEW, "The one complaint (wait, price) is minor."),
    (REVIEW, "The reviewer mentions the food, wait, and price."),
    (REVIEW, 'The reviewer says "I hated the wait. Actually, the food made up for it."'),
    (REVIEW, "Key phrase:\n> Actually better than expected"),
    (REVIEW, 'Key words: "great", "actually good", "oops".'),
    (REVIEW, "The service was slow but, actually, that hardly affects the tone."),
    (CONFIG, 'Replace "localhost" with your server\'s address.'),
    (CONFIG, "Replace `localhost` with your host name, and 8080 with your port."),
    (CONFIG, "Make sure to replace 8080 with your port."),
    (CONFIG, "For HTTPS, change `port` to 443."),
    (CONFIG, "In development, `debug` should be `true`."),
    (CONFIG, "For development, set `debug` to `true`."),
    (CONFIG, "In production, `port` should be 443."),
    (CONFIG, 'In production, `log_level` should be "warn".'),
    (CONFIG, 'For verbose logs, use `"log_level": "debug"`.'),
    (CONFIG, 'For verbose output: `log_level: "debug"`.'),
    (CONFIG, 'To listen on all interfaces, use `"host": "0.0.0.0"`.'),
    (CONFIG, "Defaults:\n- port: 80\n- timeout: 60"),
    (CONFIG, "Start the server, wait, and open the page."),
    (CONFIG, "Der `port` ist standardmäßig 80."),
    (CONFIG, "El `timeout` por defecto es 60."),
    (CONFIG, "`port` 默认是80。"),
    (CONFIG, "`timeout` 建议设置为60。"),
    (QUIZ, 'The answer is "Paris".'),
    (QUIZ, 'The correct answer is "Paris", option B.'),
    (QUIZ, "Option A is wrong. That is incorrect because Rome is in Italy."),
    (QUIZ, "Some think it is Lyon. That's wrong."),
    (QUIZ, "Why not A? That is incorrect: Rome is in Italy."),
    (PEOPLE, "3 other records did not match the filter."),
    (PEOPLE, "1 more person is mentioned but has no age."),
    (PEOPLE, "Sorry, only 2 people are named in the text."),
    (CHINESE, "score 满分为10。"),
    (CHINESE, "如果有错误，更正后告诉我。"),
    (CHINESE, "如需修改，纠正即可。"),
    (CHINESE, "抱歉，文本中只有1个人。"),
    (PERSON, "I made a mistake in my previous answer, and this version fixes it."),
    (PERSON, "Oops, sorry about the earlier typo."),
    (PERSON, "Wait-list status is not included."),
    (PERSON, '`is_active` is a boolean, not "true".'),
]
INTRODUCTIONS = [
    "No problem! Here's an example:",
    "Pas de problème ! Voici un exemple :",
    "Sure, I can help with that. Here's an example:",
    "Certainly! JSON is a simple format. Here is an example:",
    "I've created a sample user for you. For example:",
    "You can represent the person as an object. For example:",
    "You asked for a sample record. Here's an example:",
    "To store a person, use an object with five keys. Here's an example JSON:",
    "Based on the text, the JSON would look like this:",
    "Based on the text you provided, here is an example of the output:",
    "I couldn't find an email, so I left it null. Here is the JSON in the following format:",
    "I couldn't find an email address. The result looks like this:",
    "I can't verify the age, but here is the data in the expected format:",
    "The text names one person, for example in line 2. Here is the result:",
    "I extracted the fields, such as name and age:",
    "I extracted details such as name and age, and couldn't find an email:",
    "Here is the data for the example you gave:",
    "I read the passage. Here is the JSON for example 2:",
    "I read the passage. Result for this example:",
    "I read the text carefully. Output for the given example:",
    "I read the text carefully. Here is the JSON for the second example:",
    "I read the text carefully. Here is the JSON for the provided example text:",
    "I read the text. Here is the completed example:",
    "I fixed the trailing comma. Here's the corrected example:",
    "I changed the age. Here's the updated example:",
    "Page 2 of 5 has the author's details:",
    "The details are on the form (page 2 of 5):",
    "From the first 3 lines of the 2024 report:",
    "Using the first 100 words of chapter 1:",
    "Here are the first 5 fields for user 42:",
    "Here are the first 10 rows from 2023:",
    "Showing 5 fields for record 1:",
    "Showing 1 of 1 results:",
    "Part 1 of 2 asks for the JSON:",
    "Batch 3 of 10 processed:",
    "Gerne helfe ich dir. Hier ist ein Beispiel:",
    "Ich habe den Text gelesen. Hier das JSON für dein Beispiel:",
    "Claro, con gusto. Aquí tienes un ejemplo:",
    "He leído el texto. Este es el JSON de tu ejemplo:",
    "Bien sûr, avec plaisir. Voici un exemple :",
    "J'ai lu le texte. Voici le JSON pour cet exemple :",
    "Конечно, помогу. Вот пример:",
    "Я прочитал текст. Вот JSON для вашего примера:",
    "Возраст указан примерно. Вот результат:",
    "Email не указан, возраст примерный:",
    "根据您提供的文本，以下是JSON示例：",
    "根据文本，我提取了以下实例：",
    "根据文本，我生成了以下测试用例：",
    "了解しました。以下が症例：",
]


def fenced(answer):
    return f"```json\n{json.dumps(answer, ensure_ascii=False)}\n```"


@pytest.mark.parametrize(("answer", "note"), NOTES)
def test_a_note_leaves_the_answer_standing(answer, note):
    assert jsonguard.loads(f"Here is the JSON:\n\n{fenced(answer)}\n\n{note}") == answer


@pytest.mark.parametrize("introduction", INTRODUCTIONS)
def test_an_introduction_leaves_the_answer_standing(introduction):
    note = "I couldn't find an email. Please provide the address if you have it."
    assert jsonguard.loads(f"{introduction}\n\n{fenced(PERSON)}\n\n{note}") == PERSON
