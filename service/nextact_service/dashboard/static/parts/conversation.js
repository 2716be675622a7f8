// Messages as a chat shows them, and candidates with their scores.

import { el } from "../dom.js";
import { number, percent, scaleOf } from "../format.js";
import { badge, meter, table, words } from "../widgets.js";

export function bubble({ role, content, source }) {
  const side = { user: "theirs", assistant: "ours" }[role] ?? "aside";
  const text = content ? words(content) : el("i", source ? "no words" : "nothing was sent");
  return el(`.bubble.${side}`, el("small", words(role), source && [" · ", words(source)]), text);
}

export const reply = ({ text, source }, ...marks) =>
  el(
    "span.reply",
    text ? words(text) : el("i.muted", "no words"),
    source && badge(words(source)),
    marks,
  );

/**
 * Best first. `marks` maps a candidate's index to its badge, and `more` adds columns, whose cells
 * get a candidate with its `index`.
 */
export function scoreTable(candidates, scores, marks, more = {}) {
  const rows = candidates.map((candidate, index) => ({ ...candidate, ...scores?.[index], index }));
  if (scores) rows.sort((a, b) => Boolean(a.exclude) - Boolean(b.exclude) || b.value - a.value);
  const scale = scores && scaleOf(scores.map(({ value }) => value));
  const scored = {
    ">Value": ({ value, uncertainty }) => [
      el("b", number(value, scale)),
      uncertainty > 0 && el("small.muted", ` ± ${number(uncertainty, scale)}`),
    ],
    Chance: ({ probability }) => meter(probability, percent(probability)),
  };
  const columns = {
    Candidate: (row) =>
      reply(
        row,
        row.exclude && badge("excluded", "warn"),
        marks[row.index] && badge(marks[row.index], "accent"),
      ),
    ...(scores && scored),
    ...more,
  };
  return el(
    ".listing.scores",
    table(columns, rows, ({ index }) => (marks[index] ? "chosen" : "")),
  );
}
