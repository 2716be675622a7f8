// Try a policy on your own words. Nothing is logged or learned.

import { get, send } from "../api.js";
import { el, fill } from "../dom.js";
import { referencesOf } from "../format.js";
import { scoreTable } from "../parts/conversation.js";
import { explanation } from "../parts/explanation.js";
import { alerts, card, choice, field, heading, notice } from "../widgets.js";

const EXAMPLE = {
  conversation: "user: Something went wrong with my delivery.",
  candidates: [
    "[apologise] I'm so sorry to hear that.",
    "[ask delivery] What happened when the parcel was due?",
    "[voucher] Here is a voucher for next time.",
  ].join("\n"),
};
const ROLE = /^(user|assistant|system|tool):\s*(.*)/is;
const SOURCE = /^\[([^\]]+)\]\s*(.*)/s;

const linesOf = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

function toMessage(line) {
  const [, role = "user", content = line] = ROLE.exec(line) ?? [];
  return { role, content };
}

function toCandidate(line) {
  const [, source, text = line] = SOURCE.exec(line) ?? [];
  return { text: text || undefined, source };
}

function parseFeatures(text) {
  try {
    return text.trim() ? JSON.parse(text) : undefined;
  } catch (error) {
    throw new Error(`features: ${error.message}`);
  }
}

export default async function playground(root) {
  const { policies } = await get("v1/policies");
  const policy = choice(referencesOf(policies), "default");
  const conversation = el("textarea", { rows: 6, dir: "auto" }, EXAMPLE.conversation);
  const offers = el("textarea", { rows: 6, dir: "auto", required: true }, EXAMPLE.candidates);
  const features = el("input", { placeholder: '{"plan": "premium"}' });
  const failures = alerts();
  const result = el(".stack", el("p.muted", "Write a conversation and some replies, then select."));

  const onsubmit = failures.guard(async () => {
    const candidates = linesOf(offers.value).map(toCandidate);
    const answer = await send("POST", "v1/select", {
      messages: linesOf(conversation.value).map(toMessage),
      candidates,
      features: parseFeatures(features.value),
      policy: policy.value,
      explore: false,
      dry_run: true,
      explain: true,
    });
    const carryOn = () => {
      conversation.value = `${conversation.value.trim()}\nassistant: ${answer.candidate.text ?? ""}\nuser: `;
      conversation.focus();
    };
    fill(
      result,
      answer.fallback && notice("warn", answer.fallback),
      scoreTable(candidates, answer.scores, { [answer.index]: "picked" }),
      el(".row", el("button", { onclick: carryOn }, "Add the pick to the conversation")),
      answer.explanation &&
        (await explanation(answer.explanation, answer.policy, candidates, answer.index)),
    );
  });
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  const form = el(
    "form.card.stack",
    { onsubmit, onkeydown },
    field("Conversation, a line each, after user: or assistant:", conversation),
    field("Candidates, a line each, after an optional [source]", offers),
    field("Features, as JSON", features),
    field("Policy", policy),
    failures,
    el(
      ".row",
      el("button.primary", "Select"),
      el("span.muted", el("kbd", "Ctrl"), el("kbd", "Enter")),
    ),
  );
  fill(
    root,
    heading("Playground", "Try a policy on your own words. Nothing is logged or learned."),
    el(".columns.reverse", form, card("The policy's view", null, result)),
  );
}
