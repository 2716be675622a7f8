// Why this reply? What each candidate earns now, what it sets up, and where it is likely to lead.

import { get, path } from "../api.js";
import { el } from "../dom.js";
import { number, percent, policyName, scaleOf, signed } from "../format.js";
import { table, words } from "../widgets.js";
import { reply } from "./conversation.js";

const LEAST_CHANCE = 0.05;
const KEY =
  "Now is this turn's expected reward, less its cost. Later is what the rest of the dialogue is worth.";

/** `picked` is the index of the candidate in question. */
export async function explanation({ candidates: parts, note }, policy, candidates, picked) {
  const rows = parts
    .map((part, index) => ({ ...candidates[index], ...part, index }))
    .filter(({ exclude }) => !exclude)
    .sort((a, b) => b.value - a.value);
  const looksAhead = rows.some(({ future }) => future !== null);
  const examples = looksAhead ? await examplesOf(policy) : null;
  const scale = scaleOf(rows.map(({ value }) => value));
  const columns = {
    [looksAhead ? "Candidate, and where it leads" : "Candidate"]: (row) => [
      reply(row),
      looksAhead && leads(row, examples),
    ],
    ...(rows[0].immediate !== null && { ">Now": ({ immediate }) => signed(immediate, scale) }),
    ...(looksAhead && { ">Later": ({ future }) => signed(future, scale) }),
    ...(rows.some(({ online }) => Math.abs(online) > scale / 200) && {
      ">Online": ({ online }) => signed(online, scale),
    }),
    ">Value": ({ value }) => el("b", number(value, scale)),
  };
  return el(
    ".explanation.stack",
    el("h3", "Why this reply?"),
    el("p", summarise(rows, picked)),
    el(
      ".listing.scores",
      table(columns, rows, ({ index }) => (index === picked ? "chosen" : "")),
    ),
    el("p.muted.about", "The view of ", el("b", words(policyName(policy))), ". ", note ?? KEY),
  );
}

/** A state's name says little, so something that a user said in it stands beside it. */
async function examplesOf({ name, version }) {
  const report = await get(path`v1/dashboard/report?policy=${name}&version=${version}`);
  return new Map(report.abstraction.states.map((state) => [state.name, state.examples[0]]));
}

function leads({ next_states, ending }, examples) {
  const steps = [...next_states, { state: null, probability: ending }];
  const describe = (state) =>
    examples.get(state)
      ? [words(`“${examples.get(state)}”`), " ", el("small.muted", words(state))]
      : words(state);
  const step = ({ state, probability }) =>
    el(
      "li",
      el("b", percent(probability)),
      el("span.clipped", state === null ? "the dialogue ends" : describe(state)),
    );
  const likely = steps.filter(({ probability }) => probability >= LEAST_CHANCE);
  return el("ul.leads", likely.sort((a, b) => b.probability - a.probability).map(step));
}

function summarise(rows, picked) {
  const [best, second] = rows;
  if (!second) return "It was the only candidate.";
  const own = rows.find(({ index }) => index === picked) ?? best;
  const rival = own === best ? second : best;
  const lead = own.value - rival.value;
  if (lead < 0)
    return `It scores ${number(-lead)} below the best. A policy that explores tries such replies, to learn about them.`;
  if (lead === 0) return "It ties with another, and ties are split evenly.";
  if (own.immediate === null) return `It beats the runner-up by ${number(lead)}.`;
  const reasons = [
    ["immediate", "what it earns on this turn"],
    ["future", "where it leads"],
    ["online", "what was learned online since the last training"],
  ];
  const edge = ([part]) => own[part] - rival[part];
  const [, reason] = reasons.reduce((most, each) => (edge(each) > edge(most) ? each : most));
  return `It beats the runner-up by ${number(lead)}, mostly for ${reason}.`;
}
