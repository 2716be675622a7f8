// Labelling by keyboard, where the policy is least sure first.

import { get } from "../api.js";
import { address, el, fill } from "../dom.js";
import { count, percent, plural } from "../format.js";
import { bubble, reply } from "../parts/conversation.js";
import { firstSteps } from "../parts/first-steps.js";
import { LABELS, labelButtons, sendLabel } from "../parts/labels.js";
import { alerts, badge, card, empty, heading } from "../widgets.js";

const BATCH = 20;
const MOST_ASKED = 200;

export default async function labelling(root, { signal }) {
  const tasks = [];
  let [at, row, considered, saved] = [0, 0, 0, 0];
  const failures = alerts();
  const tally = el("span.muted", { role: "status" });
  const desk = el(".stack");

  // Keys come faster than the server answers. Each waits for the last, so that none is lost,
  // and a failure drops those behind it, which would otherwise land on the wrong candidate.
  let queue = Promise.resolve(true);
  function perform(act) {
    const attempt = async (proceed) => {
      let done = false;
      const guarded = failures.guard(async () => {
        await act();
        done = true;
      });
      if (proceed) await guarded();
      draw();
      return done;
    };
    const mine = (queue = queue.then(attempt));
    mine.then(() => {
      if (queue === mine) queue = Promise.resolve(true);
    });
  }

  async function turnTo(index) {
    if (index >= tasks.length) {
      const skipped = tasks.filter(({ labels }) => !labels.size).length;
      const batch = await get(
        `v1/dashboard/labelling?limit=${Math.min(skipped + BATCH, MOST_ASKED)}`,
      );
      const known = new Set(tasks.map((task) => task.decision_id));
      const fresh = batch.tasks.filter((task) => !known.has(task.decision_id));
      tasks.push(...fresh.map((task) => ({ ...task, labels: new Map() })));
      considered = batch.considered;
    }
    [at, row] = [Math.max(Math.min(index, tasks.length), 0), 0];
  }

  function move(by) {
    if (tasks[at]) row = Math.max(Math.min(row + by, tasks[at].candidates.length - 1), 0);
  }

  async function give(label, place = row) {
    const task = tasks[at];
    if (!task?.candidates[place]) return;
    row = place;
    await sendLabel(task.decision_id, task.candidates[row].index, label);
    saved += !task.labels.has(row);
    task.labels.set(row, label);
    if (row + 1 < task.candidates.length) move(1);
    else await turnTo(at + 1);
  }

  const next = () => turnTo(at + 1);
  const back = () => turnTo(at - 1);
  const KEYS = {
    ArrowDown: () => move(1),
    ArrowUp: () => move(-1),
    ArrowRight: next,
    ArrowLeft: back,
    ...Object.fromEntries(LABELS.map((_, index) => [index + 1, () => give(index + 1)])),
  };

  function renderTask({ dialogue_id, messages, candidates, doubt, sent, labels }) {
    const line = (candidate, place) =>
      el(
        "li",
        { "aria-current": place === row && "true" },
        reply(candidate, candidate.index === sent && badge("sent", "accent")),
        labelButtons(labels.get(place), (label) => perform(() => give(label, place))),
      );
    const whole = el("a", { href: address("dialogues", dialogue_id) }, "Open the whole dialogue");
    const unsure = `The policy gives its runner-up a ${percent(doubt)} chance of being the better reply.`;
    return el(
      ".columns.even",
      card("The conversation so far", whole, el(".chat", messages.map(bubble))),
      card(
        "How good is each reply?",
        candidates.length > 1 && unsure,
        el("ol.tasks", candidates.map(line)),
      ),
    );
  }

  function draw() {
    tally.textContent = saved ? `${plural(saved, "label")} saved` : "";
    const steps = el(
      ".row.end",
      el("button", { disabled: at === 0, onclick: () => perform(back) }, "Back"),
      el("button", { onclick: () => perform(next) }, tasks[at] ? "Next turn" : "Look again"),
    );
    if (!tasks[at]) {
      const advice = el(
        "p",
        "The newest turns all have a label, or were skipped. More come with traffic.",
      );
      fill(desk, empty("Nothing left to label", advice), steps);
      return;
    }
    const scope = el(
      "p.muted",
      `Ranked among the ${count(considered)} newest turns without a label.`,
    );
    fill(desk, renderTask(tasks[at]), el(".row.apart", keyGuide(), steps), scope);
    desk.querySelector("li[aria-current]").scrollIntoView({ block: "nearest" });
  }

  fill(
    root,
    heading("Labelling", "Most uncertain first. Each label is learned at once.", tally),
    failures,
    desk,
  );
  await turnTo(0);
  if (!tasks.length && !(await get("v1/status")).turns) {
    fill(desk, firstSteps("Nothing to label yet"));
    return;
  }
  draw();
  const onKey = (event) => {
    if (!Object.hasOwn(KEYS, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat || event.key.startsWith("Arrow")) perform(KEYS[event.key]);
  };
  addEventListener("keydown", onKey, { signal });
}

function keyGuide() {
  const key = (keys, meaning) =>
    el(
      "span",
      keys.map((each) => el("kbd", each)),
      meaning,
    );
  return el(
    "p.guide.muted",
    LABELS.map((name, index) => key([index + 1], name)),
    key(["↑", "↓"], "reply"),
    key(["←", "→"], "turn"),
  );
}
