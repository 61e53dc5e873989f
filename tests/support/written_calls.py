"""Writes tool calls, each a name and its arguments, as the open-weight models do."""

import json


def _json(value):
    return json.dumps(value, ensure_ascii=False)


def _raw(value):
    return value if isinstance(value, str) else _json(value)


def _envelope(name, arguments, key="arguments"):
    return _json({"name": name, key: arguments})


def _python(name, arguments):
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def _gemma(value, quote):
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{_gemma(one, quote)}' for key, one in value.items())}}}"
    if isinstance(value, list):
        return f"[{','.join(_gemma(one, quote) for one in value)}]"
    return f"{quote}{value}{quote}" if isinstance(value, str) else _json(value)


def _tags(template, arguments):
    return "".join(
        template.format(key=key, value=_raw(value), is_string=_json(isinstance(value, str)))
        for key, value in arguments.items()
    )


def _row(write, before="", between="", after=""):
    return lambda calls: before + between.join(write(*call) for call in calls) + after


_QWEN = "<parameter={key}>\n{value}\n</parameter>\n"
_DSML = '<｜DSML｜parameter name="{key}" string="{is_string}">{value}</｜DSML｜parameter>\n'
_MINIMAX = '<parameter name="{key}">{value}</parameter>\n'
_GLM = "<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n"
_MINICPM = '<param name="{key}">{value}</param>'
_ELEMENT = "<{key}>\n{value}\n</{key}>\n"
_M3 = "]<]minimax[>["
_M3_ELEMENT = f"{_M3}<{{key}}>{{value}}{_M3}</{{key}}>"
_GEMMA_QUOTE = '<|"|>'
_DEEPSEEK = {"before": "<｜tool▁calls▁begin｜>", "after": "<｜tool▁calls▁end｜>"}

WRITERS = {
    "hermes": _row(lambda n, a: f"<tool_call>\n{_envelope(n, a)}\n</tool_call>", between="\n"),
    "hermes, name last": _row(
        lambda n, a: f"<tool_call>{_json({'arguments': a, 'name': n})}</tool_call>"
    ),
    "hermes, arguments in a string": _row(
        lambda n, a: f"<tool_call>{_envelope(n, _json(a))}</tool_call>"
    ),
    "bare": _row(_envelope, between="\n"),
    "fenced": _row(lambda n, a: f"```json\n{_envelope(n, a)}\n```", between="\n\n"),
    "qwen": _row(
        lambda n, a: f"<tool_call>\n<function={n}>\n{_tags(_QWEN, a)}</function>\n</tool_call>",
        between="\n",
    ),
    "mistral list": _row(_envelope, "[TOOL_CALLS] [", ", ", "]"),
    "mistral": _row(lambda n, a: f"[TOOL_CALLS]{n}[ARGS]{_json(a)}"),
    "llama": _row(lambda n, a: _envelope(n, a, "parameters"), "<|python_tag|>", "; ", "<|eom_id|>"),
    "llama function": _row(lambda n, a: f"<function={n}>{_json(a)}</function>"),
    "pythonic": _row(_python, "[", ", ", "]"),
    "gemini": _row(
        lambda n, a: f"print(default_api.{_python(n, a)})", "```tool_code\n", "\n", "\n```"
    ),
    "deepseek v3": _row(
        lambda n, a: (
            f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>{n}\n```json\n{_json(a)}\n```"
            "<｜tool▁call▁end｜>"
        ),
        **_DEEPSEEK,
    ),
    "deepseek v3.1": _row(
        lambda n, a: f"<｜tool▁call▁begin｜>{n}<｜tool▁sep｜>{_json(a)}<｜tool▁call▁end｜>",
        **_DEEPSEEK,
    ),
    "dsml": _row(
        lambda n, a: f'<｜DSML｜invoke name="{n}">\n{_tags(_DSML, a)}</｜DSML｜invoke>\n',
        before="<｜DSML｜tool_calls>\n",
        after="</｜DSML｜tool_calls>",
    ),
    "kimi": _row(
        lambda n, a: (
            f"<|tool_call_begin|>functions.{n}:0<|tool_call_argument_begin|>{_json(a)}"
            "<|tool_call_end|>"
        ),
        before="<|tool_calls_section_begin|>",
        after="<|tool_calls_section_end|>",
    ),
    "glm": _row(lambda n, a: f"<tool_call>{n}\n{_tags(_GLM, a)}</tool_call>", between="\n"),
    "harmony": _row(
        lambda n, a: (
            f"<|start|>assistant<|channel|>commentary to=functions.{n} <|constrain|>json"
            f"<|message|>{_json(a)}<|call|>"
        )
    ),
    "gemma": _row(lambda n, a: f"<|tool_call>call:{n}{_gemma(a, _GEMMA_QUOTE)}<tool_call|>"),
    "functiongemma": _row(
        lambda n, a: f"<start_function_call>call:{n}{_gemma(a, '<escape>')}<end_function_call>"
    ),
    "minimax": _row(
        lambda n, a: f'<invoke name="{n}">\n{_tags(_MINIMAX, a)}</invoke>\n',
        before="<minimax:tool_call>\n",
        after="</minimax:tool_call>",
    ),
    "minimax m3": _row(
        lambda n, a: f'{_M3}<invoke name="{n}">{_tags(_M3_ELEMENT, a)}{_M3}</invoke>\n',
        before=f"{_M3}<tool_call>\n",
        after=f"{_M3}</tool_call>",
    ),
    "dsml with json": _row(
        lambda n, a: (
            f'<｜DSML｜invoke name="{n}">\n{_json(a)}\n</｜DSML｜invoke>\n'
            if a
            else f'<｜DSML｜invoke name="{n}"/>\n'
        ),
        before="<｜DSML｜function_calls>\n",
        after="</｜DSML｜function_calls>",
    ),
    "minicpm": _row(lambda n, a: f'<function name="{n}">{_tags(_MINICPM, a)}</function>'),
    "apertus": _row(lambda n, a: _json({n: a}), "<|tools_prefix|>[", ", ", "]<|tools_suffix|>"),
    "phi": _row(_envelope, "functools[", ", ", "]"),
    "hunyuan": _row(
        lambda n, a: f"<tool_call>{n}<tool_sep>\n{_tags(_GLM, a)}</tool_call>\n",
        before="<tool_calls>\n",
        after="</tool_calls>",
    ),
    "gigachat": _row(
        lambda n, a: f"<|message_sep|>\n\nfunction call<|role_sep|>\n{_envelope(n, a)}"
    ),
    "command r": _row(
        lambda n, a: _json({"tool_call_id": "0", "tool_name": n, "parameters": a}),
        "<|START_ACTION|>[",
        ", ",
        "]<|END_ACTION|>",
    ),
    "react": _row(lambda n, a: f"Action: {n}\nAction Input: {_json(a)}", between="\n"),
    "name as tag": _row(lambda n, a: f"<{n}>\n{_tags(_ELEMENT, a)}</{n}>", between="\n"),
    "name as tag, with json": _row(lambda n, a: f"<{n}>{_json(a)}</{n}>", between="\n"),
    "arguments beside the name": _row(
        lambda n, a: f"<tool_call>{_json({'name': n, **a})}</tool_call>"
    ),
}
# These have no markup to show that they are meant, so they count only as the whole reply.
BARE_WRITERS = ("bare", "fenced", "pythonic")
