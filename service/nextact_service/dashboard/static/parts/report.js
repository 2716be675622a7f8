// A version's training report. Algorithms report different things, so most of it is drawn as it comes.

import { get, path } from "../api.js";
import { el } from "../dom.js";
import { count, number, percent, plural } from "../format.js";
import { card, facts, notice, table, words } from "../widgets.js";
import { stateMap } from "./states.js";

const ABOUT = {
  labels: "How well it predicts labels.",
  transition_model: "Perplexity is how many next states it hesitates between. Lower is better.",
};

export async function reportOf(policy, version, signal) {
  const report = await get(path`v1/dashboard/report?policy=${policy}&version=${version}`);
  const { abstraction, advice, change, ...rest } = report;
  const { states, ...grouping } = abstraction ?? {};
  const entries = Object.entries({ ...rest, abstraction: abstraction && grouping }).filter(
    ([, value]) => value != null,
  );
  const plain = Object.fromEntries(entries.filter(([, value]) => !isRecord(value)));
  const sections = [["training", plain], ...entries.filter(([, value]) => isRecord(value))];
  return [
    el("h2.part", `Report of version ${version}`),
    advice?.map((each) => notice("warn", words(each))),
    states?.length > 0 && stateMap(states, signal),
    el(
      ".report",
      change && changeCard(change),
      sections.map(([key, figures]) => card(titleOf(key), ABOUT[key], render(figures))),
    ),
  ];
}

function changeCard({ turns, changed, sources, states }) {
  const bySource = {
    Source: ({ source }) => words(source),
    ">Before": ({ before }) => percent(before),
    ">After": ({ after }) => percent(after),
  };
  const byState = {
    "Where users say": ({ name, examples }) => el("span.clipped", words(examples[0] ?? name)),
    ">Changed": (state) => percent(state.changed),
  };
  return card(
    "What changed",
    `It picks differently from the version before on ${percent(changed)} of ${plural(turns, "turn")}.`,
    el(
      ".stack",
      sources.length > 0 && table(bySource, sources),
      states.length > 0 && table(byState, states),
    ),
  );
}

const titleOf = (key) => key.charAt(0).toUpperCase() + key.slice(1).replaceAll("_", " ");
const isRecord = (value) => value?.constructor === Object;

function render(value) {
  if (value == null || typeof value === "number")
    return Number.isInteger(value) ? count(value) : number(value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return words(value);
  if (isRecord(value))
    return facts(Object.entries(value).map(([key, each]) => [titleOf(key), render(each)]));
  if (!value.length) return "none";
  if (!value.every(isRecord)) return value.map((each, index) => [index > 0 && ", ", render(each)]);
  const keys = [...new Set(value.flatMap(Object.keys))];
  return table(
    Object.fromEntries(keys.map((key) => [titleOf(key), (row) => render(row[key])])),
    value,
  );
}
