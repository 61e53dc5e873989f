"""A list several times longer than `max_tokens`. With `-s`, this prints the tokens that it took."""

from support.apis import CHAT

import jsonguard

MAX_TOKENS = 40
COUNT = 12
MESSAGES = [{"role": "user", "content": f"List {COUNT} birds as JSON, each with an id and a name."}]
NAMES = ["robin", "sparrow", "wren", "eagle", "crow", "owl"]
# Each id is fixed, so that a lost or a repeated item cannot pass.
SCHEMA = {
    "type": "array",
    "minItems": COUNT,
    "maxItems": COUNT,
    "prefixItems": [
        {
            "type": "object",
            "properties": {"id": {"const": number}, "name": {"enum": NAMES}},
            "required": ["id", "name"],
            "additionalProperties": False,
        }
        for number in range(COUNT)
    ],
}


def test_a_prefill_finishes_a_long_list_for_fewer_tokens_than_starting_again(llama):
    guard, client = jsonguard.Guard(SCHEMA), CHAT.client(f"{llama.url}/v1")

    def output_tokens(resume, streams):
        def call(attempt):
            return client.chat.completions.create(
                model="m",
                messages=[*MESSAGES, *attempt.messages],
                max_tokens=attempt.budget(MAX_TOKENS, cap=MAX_TOKENS if resume else None),
                temperature=0,
                extra_body={"json_schema": SCHEMA},
                **({"stream": True, "stream_options": {"include_usage": True}} if streams else {}),
            )

        answer = guard.stream_retry(call, attempts=20, resume=resume)
        assert [bird["id"] for bird in answer.items()] == list(range(COUNT))
        result = answer.result()
        counts = [one.usage.output_tokens for one in (*result.attempts, result)]
        seams = sum(repair.kind == "resumed" for repair in result.repairs)
        print(f"{resume=} {streams=}: {sum(counts)} output tokens {counts}, {seams} seams")
        assert seams >= 3 or resume is None
        return sum(counts)

    resumed = [output_tokens("prefill", streams) for streams in (False, True)]
    assert max(resumed) < output_tokens(None, False)
