// The pieces that every page is made of.

import { el, fill } from "./dom.js";
import { moment } from "./format.js";

export const heading = (title, about, ...tools) =>
  el(".heading", el("div", el("h1", title), about && el("p.muted", about)), el(".row", tools));

export const card = (title, about, ...content) =>
  el("section.card", el("h2", title), about && el("p.muted.about", about), content);

export const empty = (title, ...advice) => el("section.card.empty", el("h2", title), advice);

export const command = (text) => el("pre", { tabindex: 0 }, el("code", text));

/** `tone` is good, bad, warn or accent. */
export const badge = (text, tone = "") => el(`span.badge.${tone}`, text);

export const notice = (tone, ...content) => el(`p.notice.${tone}`, content);

export const tile = (name, value, note) =>
  el(".card.tile", el("span.muted", name), el("strong", value), el("small.muted", note));

/** Users' words, which may run in either direction and must not reorder what is around them. */
export const words = (text) => el("span.words", { dir: "auto" }, text);

export const when = (time) => el("time", { datetime: time }, moment(time));

export const meter = (share, text) =>
  el("span.meter", el("span.track", el("span", { style: { width: `${100 * share}%` } })), text);

export const facts = (pairs) =>
  el(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );

/** `columns` maps a title to the function that makes its cell. A leading ">" aligns it right. */
export function table(columns, rows, classOf = () => "") {
  const specs = Object.entries(columns).map(([title, cell]) => ({
    title: title.replace(/^>/, ""),
    align: title.startsWith(">") ? "right" : "",
    cell,
  }));
  const cells = (row) =>
    specs.map(({ title, align, cell }) => el(`td.${align}`, { "data-title": title }, cell(row)));
  return el(
    ".scroll",
    el(
      "table",
      el(
        "thead",
        el(
          "tr",
          specs.map(({ title, align }) => el(`th.${align}`, { scope: "col" }, title)),
        ),
      ),
      el(
        "tbody",
        rows.map((row) => el(`tr.${classOf(row)}`, cells(row))),
      ),
    ),
  );
}

export const field = (name, control) => el("label.field", el("span", name), control);

/** `options` are strings, or pairs of a value and its name. */
export function choice(options, chosen, attributes = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const option = ([value, name]) => el("option", { value, selected: value === chosen }, name);
  return el("select", attributes, pairs.map(option));
}

/** Where an action's failure is told. `guard(act)` makes a handler that runs one act at a time. */
export function alerts() {
  const node = el(".alerts", { role: "alert" });
  let busy = false;
  node.guard = (act) => async (event) => {
    event?.preventDefault();
    if (busy) return;
    busy = true;
    fill(node);
    try {
      await act(event);
    } catch (error) {
      fill(node, notice("bad", error.message)).scrollIntoView({ block: "nearest" });
    }
    busy = false;
  };
  return node;
}
