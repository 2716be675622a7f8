// One dialogue: every turn with its candidates' scores, their labels, and why one was sent.

import { get, path, send } from "../api.js";
import { el, fill } from "../dom.js";
import { moment, number, plural, policyName, signed } from "../format.js";
import { bubble, scoreTable } from "../parts/conversation.js";
import { explanation } from "../parts/explanation.js";
import { labelButtons, sendLabel } from "../parts/labels.js";
import { alerts, badge, heading, words } from "../widgets.js";

const OPEN_TURNS = 12;

export default async function dialogue(root, { id }) {
  const { messages, rating, ended, user_id } = await get(path`v1/dialogues/${id}`);
  const turns = messages.filter((message) => message.decision_id);
  const failures = alerts();
  const erase = failures.guard(async () => {
    if (!confirm("Erase this dialogue's text for good? What was learned from it stays.")) return;
    await send("DELETE", path`v1/dialogues/${id}`);
    location.hash = "#/dialogues";
  });
  const about = [
    plural(turns.length, "turn"),
    ended ? "ended" : "open",
    rating == null ? "not rated" : `rated ${rating}`,
    turns.length > 0 && moment(turns[0].time),
    user_id && `user ${user_id}`,
  ];
  const show = (message) => [
    bubble(message),
    message.decision_id && decision(message, turns.length <= OPEN_TURNS),
  ];
  fill(
    root,
    heading(
      ["Dialogue ", words(id)],
      about.filter(Boolean).join(" · "),
      el("button.danger", { onclick: erase }, "Erase"),
    ),
    failures,
    el("section.card.chat", messages.map(show)),
  );
}

/** The table is built when it is first opened, so that a dialogue of 1,000 turns shows at once. */
function decision(turn, open) {
  const { policy, experiment, abstract_state, reward, cost, fallback } = turn;
  const summary = el(
    "summary",
    plural(turn.candidates?.length ?? 1, "candidate"),
    policy && badge(words(policyName(policy))),
    experiment && badge(words(`${experiment.name}: ${experiment.arm}`)),
    abstract_state && badge(words(`state: ${abstract_state}`)),
    reward != null && badge(`reward ${signed(reward)}`, reward < 0 ? "bad" : "good"),
    cost != null && badge(`cost ${number(cost)}`),
    turn.shadow && badge("shadow mode"),
    turn.replaces && badge("regenerated"),
    fallback && badge(words(`fallback: ${fallback}`), "warn"),
  );
  const node = el("details.decision", { open }, summary);
  node.addEventListener("toggle", () => node.append(...candidatesOf(turn)), { once: true });
  return node;
}

function candidatesOf(turn) {
  // An imported turn that lists no candidates has one: what was sent.
  const candidates = turn.candidates ?? [{ text: turn.content, source: turn.source }];
  const sent = turn.candidates ? turn.sent : 0;
  const labels = candidates.map(({ label }, index) =>
    index === sent ? (turn.label ?? label) : label,
  );
  const failures = alerts();

  function labelCell({ index }) {
    const cell = el("span");
    const draw = () => fill(cell, labelButtons(labels[index], choose));
    const choose = (label) =>
      failures.guard(async () => {
        await sendLabel(turn.decision_id, index, label);
        labels[index] = label;
        draw();
      })();
    return draw();
  }

  const why = el(".why");
  const explain = failures.guard(async () => {
    const answer = await get(path`v1/decisions/${turn.decision_id}/explanation`);
    fill(why, await explanation(answer, answer.policy, candidates, turn.index ?? sent));
  });
  fill(why, el("button", { onclick: explain }, "Why this reply?"));
  const marks = { [turn.index]: "picked", [sent]: "sent" };
  return [scoreTable(candidates, turn.scores, marks, { Label: labelCell }), failures, why];
}
