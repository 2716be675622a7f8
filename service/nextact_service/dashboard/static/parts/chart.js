// Charts over time, drawn by uPlot.

import { el, fill } from "../dom.js";
import { moment, number, tick } from "../format.js";
import uPlot from "../vendor/uplot/uPlot.esm.js";
import { words } from "../widgets.js";

const COLOURS = 6;
const TIME_STEPS = [
  ...[1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((minutes) => 60 * minutes),
  ...[1, 2, 3, 6, 12].map((hours) => 3600 * hours),
  ...[1, 2, 5, 10, 30, 60, 180, 365, 1825, 36500].map((days) => 86400 * days),
];
const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const paint = (index) => theme(`series-${index % COLOURS}`);

export const swatch = (index) => el(`span.swatch.series-${index % COLOURS}`);

/**
 * An element whose `update(times, lines)` draws it. Times are in seconds. A line is
 * `{name, values}`, with `lows` and `highs` if it has a band and `colour` if its place is not
 * its colour. `zero` draws that level, and keeps it in view.
 */
export function timeChart(signal, { title, height, bars, zero = bars, format = number }) {
  const canvas = el(".canvas", { role: "img", "aria-label": title });
  const legend = el(".legend");
  const node = el(".chart", canvas, legend);
  let plot;
  let shown = { times: [], lines: [] };

  function describe(index) {
    const entry = ({ name, colour, values, lows, highs }) => {
      const at = index ?? values.findLastIndex((value) => value != null);
      const band = lows?.[at] != null && `(${format(lows[at])} to ${format(highs[at])})`;
      return el("span", swatch(colour), words(name), el("b", format(values[at])), band);
    };
    const when = index == null ? "latest" : moment(1000 * shown.times[index]);
    fill(legend, shown.lines.map(entry), el("span.when", when));
  }

  function create() {
    const font = `12px ${getComputedStyle(document.body).fontFamily}`;
    const axis = { font, stroke: () => theme("muted"), ticks: { show: false } };
    const series = shown.lines.flatMap(({ colour }) => [
      bars ? barStyle(colour) : lineStyle(colour),
      { width: 0, points: { show: false } },
      { width: 0, points: { show: false } },
    ]);
    const options = {
      width: canvas.clientWidth,
      height,
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      scales: { x: { range: timeRange }, y: { range: valueRange } },
      axes: [
        {
          ...axis,
          grid: { show: false },
          size: 28,
          space: 76,
          incrs: TIME_STEPS,
          values: timeTicks,
        },
        { ...axis, grid: { stroke: () => theme("line"), width: 1 }, size: 48, values: valueTicks },
      ],
      series: [{}, ...series],
      bands: shown.lines.map(({ colour }, index) => ({
        series: [3 * index + 3, 3 * index + 2],
        fill: () => `${paint(colour)}24`,
      })),
      hooks: {
        setCursor: [({ cursor }) => describe(cursor.idx)],
        drawAxes: zero ? [drawZero] : [],
      },
    };
    return new uPlot(options, columns(shown), canvas);
  }

  function timeRange(_, first, last) {
    const { times } = shown;
    const margin = times.length < 2 ? 30 : (last - first) / (bars ? 2 * times.length - 2 : 100);
    return [times[0] - margin, times.at(-1) + margin];
  }

  /** The first bands are too wide to fit, so the lines and the latest bands set the scale. */
  function valueRange() {
    const levels = shown.lines.flatMap(({ values, lows = [], highs = [] }) => [
      ...values,
      lows.at(-1),
      highs.at(-1),
    ]);
    const known = [...levels.filter((level) => level != null), ...(zero ? [0] : [])];
    if (!known.length) return [0, 1];
    const [low, high] = [Math.min(...known), Math.max(...known)];
    const margin = (high - low || Math.abs(high) || 1) / 8;
    return bars ? [0, Math.max(high + margin, 8)] : [low - margin, high + margin];
  }

  node.update = (times, lines) => {
    const alike = plot && lines.length === shown.lines.length;
    shown = { times, lines: lines.map((line, colour) => ({ colour, ...line })) };
    if (alike) plot.setData(columns(shown));
    else {
      plot?.destroy();
      plot = create();
    }
    describe(plot.cursor.idx);
  };

  const observer = new ResizeObserver(() => plot?.setSize({ width: canvas.clientWidth, height }));
  observer.observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot?.redraw(), {
    signal,
  });
  signal.addEventListener("abort", () => {
    observer.disconnect();
    plot?.destroy();
  });
  return node;
}

function columns({ times, lines }) {
  const none = times.map(() => null);
  return [
    times,
    ...lines.flatMap(({ values, lows, highs }) => [values, lows ?? none, highs ?? none]),
  ];
}

const lineStyle = (colour) => ({
  stroke: () => paint(colour),
  width: 2,
  spanGaps: true,
  points: { size: 5, fill: () => paint(colour) },
});

const barStyle = (colour) => ({
  fill: () => `${paint(colour)}b8`,
  width: 0,
  paths: uPlot.paths.bars({ size: [0.8, 48], radius: 0.12 }),
  points: { show: false },
});

function drawZero(plot) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.fillStyle = theme("muted");
  ctx.fillRect(bbox.left, Math.round(plot.valToPos(0, "y", true)), bbox.width, devicePixelRatio);
  ctx.restore();
}

const valueTicks = (_, values) => values.map(tick);

function timeTicks(_, times, __, ___, step) {
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const day = { month: "short", day: "numeric" };
  const styles = [
    [60, { ...clock, second: "2-digit" }],
    [6 * 3600, clock],
    [86400, { weekday: "short", ...clock }],
    [28 * 86400, day],
    [Infinity, { month: "short", year: "numeric" }],
  ];
  const [, style] = styles.find(([below]) => step < below);
  return times.map((time) =>
    time % 1 ? "" : new Date(1000 * time).toLocaleString(undefined, style),
  );
}
