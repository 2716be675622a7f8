// The log, newest dialogue first.

import { get, path } from "../api.js";
import { address, el, fill } from "../dom.js";
import { count, number, policyName } from "../format.js";
import { firstSteps } from "../parts/first-steps.js";
import { alerts, badge, heading, table, when, words } from "../widgets.js";

const PAGE = "v1/dialogues?order=newest&limit=20";

const turnsOf = ({ messages }) => messages.filter((message) => message.decision_id);

function opening({ id, messages }) {
  const first = messages.find(({ role, content }) => role === "user" && content?.trim());
  return el(
    "a.clipped",
    { href: address("dialogues", id) },
    words(first?.content.slice(0, 200) ?? id),
  );
}

function reward(dialogue) {
  const rewarded = turnsOf(dialogue).filter((turn) => turn.reward != null);
  return rewarded.length ? rewarded.reduce((sum, turn) => sum + turn.reward, 0) : null;
}

const COLUMNS = {
  Opening: opening,
  Began: (dialogue) => when(turnsOf(dialogue)[0]?.time),
  Policy: (dialogue) => {
    const policy = turnsOf(dialogue)[0]?.policy;
    return policy ? words(policyName(policy)) : "–";
  },
  ">Turns": (dialogue) => count(turnsOf(dialogue).length),
  ">Reward": (dialogue) => number(reward(dialogue)),
  ">Rating": ({ rating, ended }) => rating ?? (ended ? "–" : badge("open", "accent")),
};

export default async function dialogues(root) {
  const id = el("input", {
    type: "search",
    placeholder: "Dialogue id",
    "aria-label": "Dialogue id",
    required: true,
  });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = address("dialogues", id.value);
  };
  const failures = alerts();
  const list = el("section.card.stack.listing");

  /** `trail` holds the cursors that led here, the latest last. */
  async function turnTo(trail) {
    const page = await get(trail.length ? PAGE + path`&after=${trail.at(-1)}` : PAGE);
    if (!page.dialogues.length && !trail.length) {
      list.replaceWith(firstSteps("No dialogues yet"));
      return;
    }
    const step = (name, to) =>
      el("button", { disabled: !to, onclick: failures.guard(() => turnTo(to)) }, name);
    const newer = step("Newer", trail.length > 0 && trail.slice(0, -1));
    const older = step("Older", page.next && [...trail, page.next]);
    fill(list, el(".row.end", newer, older), table(COLUMNS, page.dialogues));
  }

  const find = el("form.row", { onsubmit }, id, el("button", "Find"));
  fill(
    root,
    heading("Dialogues", "Newest first. Open one to see why each reply was sent.", find),
    failures,
    list,
  );
  await turnTo([]);
}
