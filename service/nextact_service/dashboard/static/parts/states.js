// The abstract states and their transitions as a map, beside what one of them is like.

import { el, fill, svg } from "../dom.js";
import { count, number, percent, scaleOf } from "../format.js";
import { card, facts, words } from "../widgets.js";
import { arrowBetween, layOut } from "./state-layout.js";

const MOST_STATES = 24;
const LEAST_CHANCE = 0.1;
const MOST_ARROWS = 3;

/** `all` is a report's states, commonest first. */
export function stateMap(all, signal) {
  const states = all.slice(0, MOST_STATES).map((state, index) => ({
    ...state,
    index,
    value: state.value ?? 0,
    next: state.next.slice(0, MOST_STATES),
  }));
  const values = states.map(({ value }) => value);
  const [worst, best] = [Math.min(...values), Math.max(...values)];
  const picture = el("div");
  const details = el("section.card.stack", { "aria-live": "polite" });
  let selected = states.reduce((most, state) => (state.start > most.start ? state : most));
  let width = 0;

  function select(state) {
    selected = state;
    draw();
    fill(details, describe(all[state.index], all));
  }

  function draw() {
    if (!width) return;
    const height = Math.min(260 + 12 * states.length, 480);
    const circles = layOut(states, width, height);
    const arrow =
      (state, from) =>
      ([to, chance]) => {
        const thickness = 0.8 + 3.5 * chance;
        const { shaft, head } = arrowBetween(circles[from], circles[to], thickness);
        return svg(
          `g.arrow.${state === selected ? "out" : ""}`,
          svg("path.shaft", { d: shaft, "stroke-width": thickness }),
          svg("path.head", { d: head }),
        );
      };
    const arrows = states.map((state, from) =>
      likeliest(state.next, MOST_ARROWS)
        .filter(([to, chance]) => to !== from && chance >= LEAST_CHANCE)
        .map(arrow(state, from)),
    );
    const node = (state, place) => {
      const { x, y, radius } = circles[place];
      const goodness = (100 * (state.value - worst)) / (best - worst || 1);
      const hue = `color-mix(in oklab, var(--series-2) ${goodness}%, var(--series-1))`;
      const onkeydown = (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        select(state);
      };
      const button = {
        role: "button",
        tabindex: 0,
        "aria-label": state.name,
        "aria-pressed": String(state === selected),
      };
      return svg(
        "g.state",
        { ...button, onclick: () => select(state), onkeydown },
        svg("title", state.examples[0] ?? state.name),
        svg("circle", {
          cx: x,
          cy: y,
          r: radius,
          style: { fill: `color-mix(in srgb, ${hue} 62%, var(--card))` },
        }),
        svg("text", { x, y }, numberOf(state)),
      );
    };
    fill(
      picture,
      svg(
        "svg.map",
        { height, role: "group", "aria-label": "Abstract states" },
        arrows,
        states.map(node),
      ),
    );
  }

  const observer = new ResizeObserver(() => {
    if (picture.clientWidth === width) return;
    width = picture.clientWidth;
    requestAnimationFrame(draw);
  });
  observer.observe(picture);
  signal.addEventListener("abort", () => observer.disconnect());
  select(selected);
  const cut =
    all.length > states.length
      ? ` The ${states.length} most common of ${count(all.length)} are shown.`
      : "";
  const about = `Later in a dialogue is to the right, worth more is higher, and more common is larger. Arrows show where the log went next.${cut}`;
  return el(".columns", card("Abstract states", about, picture), details);
}

/** A learned state's name starts with its number. Others are numbered from the commonest. */
const numberOf = ({ name, index }) => /^\d+(?=:)/.exec(name)?.[0] ?? index + 1;

const likeliest = (chances, most) =>
  [...chances.entries()].sort(([, a], [, b]) => b - a).slice(0, most);

function describe({ name, share, value, start, ending, next, examples }, all) {
  const step = ([to, chance]) =>
    el(
      "li",
      el("b", percent(chance)),
      el(
        "span.clipped",
        words(all[to].name),
        all[to].examples[0] && el("span.muted", " ", words(`“${all[to].examples[0]}”`)),
      ),
    );
  const steps = likeliest(next, 4).filter(([, chance]) => chance >= 0.01);
  return [
    el("h2", words(name)),
    examples.length > 0 &&
      el(
        "ul.quotes",
        examples.map((example) => el("li", words(example))),
      ),
    facts([
      ["Worth ahead, less the mean rating", number(value, scaleOf(all.map((each) => each.value)))],
      ["Share of turns", percent(share)],
      ["Dialogues that start here", percent(start)],
      ["Chance of ending here", percent(ending)],
    ]),
    steps.length > 0 && [el("h3", "Leads to"), el("ul.leads", steps.map(step))],
  ];
}
