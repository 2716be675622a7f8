// Traffic, the outcome over time, sources and health.

import { get, keepFresh, path } from "../api.js";
import { el, fill, region } from "../dom.js";
import { count, duration, number, percent, plural } from "../format.js";
import { timeChart } from "../parts/chart.js";
import { firstSteps } from "../parts/first-steps.js";
import {
  badge,
  card,
  choice,
  empty,
  facts,
  heading,
  meter,
  notice,
  table,
  tile,
  words,
} from "../widgets.js";

const WINDOWS = [
  ["all", "The whole log"],
  ["week", "The last 7 days"],
  ["day", "The last 24 hours"],
  ["hour", "The last hour"],
];
const MEASURES = {
  objective:
    "What a dialogue was worth, by policy: rewards less costs, plus its rating on a scale of −1 to 1.",
  label:
    "The mean label of the replies sent, by policy. Rewards or ratings take over once there are any.",
};

export default async function overview(root, { signal }) {
  const span = choice(WINDOWS, "all", { "aria-label": "Window", onchange: () => refresh() });
  const scope = el("span");
  const problems = region(".stack", (all) => all.map((problem) => notice("warn", problem)));
  const nothing = region("div", renderNothing);
  const tiles = region(".tiles", renderTiles);
  const sources = region("div", renderSources);
  const health = region("div", renderHealth);
  const [measure, pace] = [el("span"), el("span")];
  const outcome = timeChart(signal, { title: "Outcome over time", height: 250 });
  const traffic = timeChart(signal, {
    title: "Turns over time",
    height: 250,
    bars: true,
    format: count,
  });
  const figures = el(
    ".contents",
    { hidden: true },
    tiles,
    el(".columns", card("Outcome", measure, outcome), card("Traffic", pace, traffic)),
  );
  const sourcesCard = card(
    "Sources",
    "Where the candidates come from, and whose are sent.",
    sources,
  );
  fill(
    root,
    heading("Overview", scope, span),
    problems,
    nothing,
    figures,
    el(".columns", sourcesCard, card("Health", "Across all processes, right now.", health)),
  );

  let drawn;
  const refresh = await keepFresh(signal, async () => {
    const status = await get("v1/status");
    problems.update(status.problems);
    health.update(status);
    // Reading the log is the costly part, so a quiet server is asked once a minute.
    const state = [span.value, status.turns, status.feedback.count, new Date().getMinutes()].join();
    if (state === drawn) return;
    const data = await get(path`v1/dashboard/overview?window=${span.value}`);
    drawn = state;
    figures.hidden = sourcesCard.hidden = !data.turns;
    nothing.update(data.turns ? null : span.value);
    scope.textContent = describeScope(data, span.selectedOptions[0].text);
    if (!data.turns) return;
    tiles.update(data);
    sources.update(data.sources);
    measure.textContent =
      data.measure === "label" && data.label == null
        ? "Nothing to show until your bot posts a label, reward or rating to /v1/feedback."
        : MEASURES[data.measure];
    pace.textContent = `Turns in each ${duration(data.traffic.step).replace(/^1 /, "")}.`;
    outcome.update(data.outcome.times, data.outcome.lines);
    traffic.update(data.traffic.times, data.traffic.lines);
  });
}

function describeScope({ one_in, dialogues }, span) {
  if (one_in === 1) return `${span}: every dialogue is counted.`;
  return `${span}: estimated from ${plural(dialogues / one_in, "dialogue")}, one in ${count(one_in)}.`;
}

function renderNothing(span) {
  if (span === "all") return firstSteps("No dialogues yet");
  return span && empty("No dialogue began in this window", el("p", "Choose a longer one above."));
}

function renderTiles({ one_in, dialogues, turns, objective, rating, label }) {
  const about = one_in > 1 ? "≈ " : "";
  return [
    tile("Dialogues", about + count(dialogues), `${(turns / dialogues).toFixed(1)} turns each`),
    tile("Turns", about + count(turns), "decisions logged"),
    tile("Objective", number(objective), "of a dialogue"),
    tile("Rating", number(rating), "of a dialogue, 1 to 5"),
    tile("Label", number(label), "of a sent reply, 1 to 5"),
  ];
}

function renderSources(sources) {
  if (sources.every(({ name }) => name === null)) {
    return el("p", "Give your candidates a ", el("code", "source"), " to compare them here.");
  }
  return table(
    {
      Source: ({ name }) => (name === null ? el("span.muted", "no source") : words(name)),
      Sent: ({ sent }) => meter(sent, percent(sent)),
      ">Offered": ({ offered }) => percent(offered),
      ">Label": ({ label }) => number(label),
    },
    sources,
  );
}

function renderHealth({ settled, problems, live, lag, queue, feedback, shadow, ...status }) {
  const alarming = (value) => (value ? badge(count(value), "warn") : "0");
  const versions = Object.entries(live).map(([name, version]) => `${name}@${version}`);
  const learning = settled ? badge("up to date", "good") : badge("learning", "accent");
  return facts([
    ["State", problems.length ? badge("needs attention", "warn") : learning],
    ["Live", words(versions.join(", "))],
    ["Processes", `${status.api_processes} API, ${plural(status.workers, "worker")}`],
    ["Events yet to learn", count(lag)],
    ["Jobs", `${queue.running} running, ${queue.queued} queued`],
    ["Feedback for each select", number(feedback.rate)],
    ["Feedback delay", duration(feedback.delay_seconds)],
    ["Feedback without a decision", alarming(feedback.pending)],
    ["Fallbacks", alarming(status.fallbacks)],
    ["Logged late", alarming(status.unconfirmed)],
    status.dropped > 0 && ["Decisions lost", badge(count(status.dropped), "bad")],
    shadow.turns > 0 && ["Agreement in shadow mode", percent(shadow.agreement)],
  ]);
}
