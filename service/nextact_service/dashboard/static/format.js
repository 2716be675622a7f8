// Numbers and times as people read them. What is unknown is a dash.

const LOCALE = "en";
const orDash = (format) => (value) => (value == null ? "–" : format(value).replace("-", "−"));
const styled = (options) => new Intl.NumberFormat(LOCALE, { signDisplay: "negative", ...options });
const large = styled({ notation: "compact", maximumSignificantDigits: 3 });
const whole = styled({ maximumFractionDigits: 0 });
const share = styled({ style: "percent" });

export const count = orDash(whole.format);
export const tick = orDash((value) => large.format(Math.abs(value) < 1e-12 ? 0 : value));

/** Two decimals, or more if `scale`, the size of the numbers that stand beside it, is tiny. */
export function number(value, scale = value) {
  const size = Math.abs(value);
  if (size >= 1e15) return value.toExponential(1);
  if (size >= 1000) return tick(value);
  const decimals = scale ? Math.min(Math.max(Math.ceil(-Math.log10(Math.abs(scale))), 2), 6) : 2;
  return orDash(
    styled({ minimumFractionDigits: decimals, maximumFractionDigits: decimals }).format,
  )(value);
}

export const signed = (value, scale) => number(value, scale).replace(/^(?=[\d.]*[1-9])/, "+");

export const scaleOf = (values) => Math.max(...values.map(Math.abs));

export const percent = orDash((value) => {
  if (value > 0 && value < 0.005) return "<1%";
  return value < 1 && value >= 0.995 ? ">99%" : share.format(value);
});

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const duration = orDash((seconds) => {
  const units = [
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
    [1, "second"],
  ];
  const [length, unit] = units.find(([each]) => seconds >= each) ?? [0.001, "millisecond"];
  return plural(Math.round(seconds / length), unit);
});

export const moment = (time) =>
  time == null
    ? "–"
    : new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const policyName = ({ name, version }) => (version ? `${name}@${version}` : name);

/** Every name that a select could ask for: each policy, then its versions from the newest. */
export const referencesOf = (policies) =>
  policies.flatMap(({ name, versions }) => [
    name,
    ...versions.map(({ version }) => `${name}@${version}`).reverse(),
  ]);
