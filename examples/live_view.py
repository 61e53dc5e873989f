"""Shows a recipe in the terminal as the model fills it in. Needs openai and rich."""

from connection import from_command_line
from openai import OpenAI
from pydantic import BaseModel
from rich.live import Live
from rich.pretty import Pretty

import jsonguard


class Recipe(BaseModel):
    title: str
    steps: list[str]


settings, model = from_command_line(__doc__)
chunks = OpenAI(**settings).chat.completions.create(
    model=model,
    messages=[{"role": "user", "content": "A pancake recipe as JSON, with a title and steps."}],
    stream=True,
    **jsonguard.response_format(Recipe, api="chat"),
)
with jsonguard.stream(chunks, Recipe) as answer, Live() as screen:
    for recipe in answer.partials():
        screen.update(Pretty(recipe))  # a repr, so the model cannot write escape codes
