// Asks through the `openai` package, and prints what a program would act on.
// Usage: node openai_client.mjs PREFIX BASE_URL chat|responses stored|streamed REQUEST_JSON
import { createRequire } from "node:module";

const [prefix, baseURL, api, way, json] = process.argv.slice(2);
const { OpenAI, APIError } = createRequire(`${prefix}/`)("openai");
const client = new OpenAI({ baseURL, apiKey: "none" });
const request = JSON.parse(json);

async function chat() {
  const { completions } = client.chat;
  const answer = await (way === "streamed"
    ? completions.stream(request).finalChatCompletion()
    : completions.create(request));
  const { content, tool_calls } = answer.choices[0].message;
  return { text: content ?? "", calls: (tool_calls ?? []).map((call) => call.function) };
}

async function responses() {
  const answer = await (way === "streamed"
    ? client.responses.stream(request).finalResponse()
    : client.responses.create(request));
  const parts = answer.output.flatMap((item) => item.content ?? []);
  const calls = answer.output.filter((item) => item.type === "function_call");
  return { text: parts.map((part) => part.text).join(""), calls };
}

try {
  const { text, calls } = await { chat, responses }[api]();
  const parsed = calls.map((call) => [call.name, JSON.parse(call.arguments)]);
  console.log(JSON.stringify({ text, calls: parsed }));
} catch (error) {
  if (!(error instanceof APIError)) throw error;
  console.log(JSON.stringify({ error: error.type }));
}
