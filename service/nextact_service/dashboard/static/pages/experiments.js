// An experiment's verdict and its intervals over time, and the list of all of them.

import { get, keepFresh, path, send } from "../api.js";
import { address, el, fill, region } from "../dom.js";
import { count, moment, number, percent, signed } from "../format.js";
import { swatch, timeChart } from "../parts/chart.js";
import { experimentForm } from "../parts/experiment-form.js";
import { alerts, badge, card, empty, heading, notice, table, when, words } from "../widgets.js";

export default async function experiments(root, { id, signal }) {
  const { policies } = await get("v1/policies");
  const failures = alerts();
  const verdict = region(".stack", (experiment) => renderVerdict(experiment, stop));
  const arms = region(".listing", renderArms);
  const list = region("div", renderList);
  const worths = timeChart(signal, { title: "Each arm's objective over time", height: 270 });
  const leads = timeChart(signal, {
    title: "The lead over the control, over time",
    height: 270,
    zero: true,
  });
  const leadAbout = el("span");
  const charts = el(
    ".columns.even",
    card("Objective", "The mean of all of an arm's dialogues so far, with its interval.", worths),
    card("Lead over the control", leadAbout, leads),
  );
  const armsCard = card("Arms", null, arms);
  const form = experimentForm(policies);
  const top = heading("Experiments", "The intervals hold however often you look.");
  fill(root, top, failures, verdict, charts, armsCard, form, list);

  function stop(name, serve) {
    const after = serve === null ? "the default policy" : `"${serve}"`;
    return failures.guard(async () => {
      if (!confirm(`Stop "${name}" for good, and give all the traffic to ${after}?`)) return;
      await send("PATCH", path`v1/experiments/${name}`, { status: "stopped", serve });
      await refresh();
    });
  }

  const refresh = await keepFresh(signal, async () => {
    const { experiments: all } = await get("v1/experiments");
    const name = id ?? all[0]?.name;
    const shown = name === undefined ? null : await get(path`v1/experiments/${name}`);
    const history = steady(shown?.history ?? []);
    verdict.update(shown);
    list.update(
      all.map(({ name, status, winner, created_at }) => ({ name, status, winner, created_at })),
      name,
    );
    form.hidden = all.some(({ status }) => status === "running");
    armsCard.hidden = !shown;
    charts.hidden = !history.length;
    if (shown) arms.update(shown);
    if (!history.length) return;
    const times = history.map(({ time }) => Date.parse(time) / 1000);
    const lines = (metric) =>
      shown.arms.map(({ name }, colour) => lineOf(history, name, metric, colour));
    worths.update(times, lines("objective"));
    leads.update(
      times,
      lines("difference").filter(({ name }) => name !== shown.control),
    );
    fill(
      leadAbout,
      "An arm is ahead of ",
      words(shown.control),
      " once its band is clear of zero.",
    );
  });
}

/** The first few dialogues swing wildly, and would set the scale for all that follow. */
function steady(history) {
  const fewest = Math.max(history.at(-1)?.dialogues / 20, 1);
  return history.filter(({ dialogues }) => dialogues >= Math.min(fewest, 100));
}

function lineOf(history, name, metric, colour) {
  const column = (key) => history.map(({ arms }) => arms[name]?.[metric]?.[key] ?? null);
  return { name, colour, values: column("value"), lows: column("low"), highs: column("high") };
}

function renderVerdict(experiment, stop) {
  if (!experiment) {
    const advice =
      "An experiment splits live traffic between policies, and names a winner once the evidence is in.";
    return empty("No experiments yet", el("p", advice, " Start one below."));
  }
  const { name, status, winner, summary, alarms, arms, serve, reason, outside } = experiment;
  const running = status === "running";
  const served = (arm) =>
    el(
      `button.${arm.name === winner ? "primary" : ""}`,
      { onclick: stop(name, arm.name) },
      words(`Stop and serve ${arm.name}`),
    );
  const notes = [
    `By ${experiment.unit}, since ${moment(experiment.created_at)}.`,
    experiment.basis === "labels" && "Judged by labels, since there is no reward or rating.",
    outside > 0 && `${count(outside)} selects stayed outside it.`,
    reason && `Stopped: ${reason}.`,
    serve && `Stopping it gave the traffic to ${serve}.`,
  ];
  return [
    el(
      `section.card.verdict.${winner === null ? "" : "good"}`,
      el(
        "div",
        el(
          ".row",
          el("h2", words(name)),
          statusOf(experiment),
          winner !== null && badge(words(`winner: ${winner}`), "good"),
        ),
        el("p.lead", words(summary)),
        el("p.muted.about", words(notes.filter(Boolean).join(" "))),
      ),
      running && el(".row", arms.map(served), el("button", { onclick: stop(name, null) }, "Stop")),
    ),
    alarms.map(({ detail }) => notice("warn", words(detail))),
  ];
}

const statusOf = ({ status }) => badge(status, status === "running" ? "accent" : "");

function estimate(interval, format = number) {
  if (interval?.value == null) return "–";
  const { value, low, high } = interval;
  const bounds =
    low != null && high != null && el("small.muted", `${format(low)} to ${format(high)}`);
  return el("span.estimate", el("b", format(value)), bounds);
}

function renderArms({ arms, control }) {
  const total = arms.reduce((sum, { weight }) => sum + weight, 0);
  const columns = {
    Arm: (arm) => [
      swatch(arms.indexOf(arm)),
      words(arm.name === arm.policy ? arm.name : `${arm.name} (${arm.policy})`),
      " ",
      arm.name === control && badge("control"),
      arm.stopped && badge(words(`stopped: ${arm.stopped}`), "warn"),
    ],
    ">Traffic": ({ weight }) => percent(total ? weight / total : null),
    ">Dialogues": ({ dialogues }) => count(dialogues),
    ">Objective": ({ metrics }) => estimate(metrics.objective),
    ">Lead": ({ difference }) => estimate(difference, signed),
  };
  const titles = {
    rating: "Rating",
    reward: "Reward",
    cost: "Cost",
    label: "Label",
    length: "Turns",
  };
  for (const [key, title] of Object.entries(titles)) {
    if (arms.some(({ metrics }) => metrics[key]?.value))
      columns[`>${title}`] = ({ metrics }) => estimate(metrics[key]);
  }
  return table(columns, arms);
}

function renderList(all, shown) {
  const columns = {
    Name: ({ name }) => el("a", { href: address("experiments", name) }, words(name)),
    Status: statusOf,
    Winner: ({ winner }) => (winner === null ? "–" : words(winner)),
    Started: ({ created_at }) => when(created_at),
  };
  const rows = el(
    ".listing",
    table(columns, all, ({ name }) => (name === shown ? "chosen" : "")),
  );
  return all.length > 1 && card("All experiments", null, rows);
}
