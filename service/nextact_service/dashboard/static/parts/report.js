// A version's training report. Algorithms report different things, so all but the map is generic.

import { get, path } from "../api.js";
import { el } from "../dom.js";
import { count, number } from "../format.js";
import { card, facts, table, words } from "../widgets.js";
import { stateMap } from "./states.js";

export async function reportOf(policy, version, signal) {
  const { states, ...rest } = await get(path`v1/dashboard/report?policy=${policy}&version=${version}`);
  return [
    el("h2", `Report of version ${version}`),
    states?.length > 0 && stateMap(states, signal),
    card("Figures", null, el(".report", render(rest))),
  ];
}

const titleOf = (key) => key.charAt(0).toUpperCase() + key.slice(1).replaceAll("_", " ");
const isRecord = (value) => value?.constructor === Object;

function render(value) {
  if (value == null || typeof value === "number") return Number.isInteger(value) ? count(value) : number(value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return words(value);
  if (isRecord(value)) return facts(Object.entries(value).map(([key, each]) => [titleOf(key), render(each)]));
  if (!value.length) return "none";
  if (!value.every(isRecord)) return value.map((each, index) => [index > 0 && ", ", render(each)]);
  return table(Object.fromEntries(Object.keys(value[0]).map((key) => [titleOf(key), (row) => render(row[key])])), value);
}
