"""Reports each result to OpenTelemetry, with none of the model's text. Needs opentelemetry-api.

Pass `observe` as the `on_result` of any guard:

    guard = jsonguard.Guard(Invoice, on_result=observe)
    with tracer.start_as_current_span("extract invoice"):
        result = guard.retry(call)
"""

import json
from typing import Any

from opentelemetry import metrics, trace

import jsonguard

meter = metrics.get_meter("jsonguard")
results = meter.create_counter("jsonguard.results")
repairs = meter.create_counter("jsonguard.repairs")
tokens = meter.create_counter("jsonguard.tokens", unit="{token}")


def observe(result: jsonguard.Result[Any]) -> None:
    """Count the result, and describe it on the current span."""
    labels = {"jsonguard.status": str(result.status), "jsonguard.ending": str(result.ending)}
    results.add(1, labels)
    for repair in result.repairs:
        repairs.add(repair.count, {"kind": str(repair.kind)})
    if usage := result.total_usage:
        tokens.add(usage.input_tokens or 0, {"gen_ai.token.type": "input"})
        tokens.add(usage.output_tokens or 0, {"gen_ai.token.type": "output"})

    span = trace.get_current_span()
    span.set_attributes({**labels, "jsonguard.attempts": len(result.attempts) + 1})
    span.add_event("jsonguard.report", {"report": json.dumps(result.to_dict(text=False))})
    if not result.ok:
        span.set_status(trace.StatusCode.ERROR, str(result.status))
