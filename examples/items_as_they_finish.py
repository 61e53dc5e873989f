"""Acts on each item of a list while the model is still writing the rest. Needs openai."""

from connection import from_command_line
from openai import OpenAI
from pydantic import BaseModel

import jsonguard


class City(BaseModel):
    name: str
    population: int


class Cities(BaseModel):
    cities: list[City]


settings, model = from_command_line(__doc__)
chunks = OpenAI(**settings).chat.completions.create(
    model=model,
    messages=[{"role": "user", "content": "Five large cities and their populations, as JSON."}],
    stream=True,
    **jsonguard.response_format(Cities, api="chat"),
)
with jsonguard.stream(chunks, Cities) as answer:
    for city in answer.items("cities", invalid="skip"):
        print(f"{city.name!r}: {city.population:,}")
for problem in answer.skipped:
    print("Skipped:", problem.message)
