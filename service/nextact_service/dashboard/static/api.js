// Calls to the service. Paths are relative, so that a proxy may serve it under a prefix.

const KEY = "nextact-admin-key";
const SHORTEST_PAUSE_MS = 1500;
// Polling takes at most this share of the time of the process that also answers selects.
const DUTY = 0.05;

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const forgetKey = () => sessionStorage.removeItem(KEY);

export function keepKey(key) {
  // A header holds bytes, and the server compares them with the key's UTF-8.
  sessionStorage.setItem(KEY, String.fromCharCode(...new TextEncoder().encode(key)));
}

/** A template tag that escapes each value, as in path`v1/dialogues/${id}`. */
export const path = (strings, ...values) =>
  String.raw({ raw: strings }, ...values.map(encodeURIComponent));

export async function send(method, url, body) {
  const headers = hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
  const response = await fetch(url, {
    method,
    headers,
    body: JSON.stringify(body),
    cache: "no-store",
  }).catch(() => {
    throw new Error("the server does not answer");
  });
  if (response.ok) return response.json();
  const { status } = response;
  const { detail } = await response.json().catch(() => ({ detail: `HTTP status ${status}` }));
  if (status === 401 || (status === 403 && hasKey())) {
    dispatchEvent(new CustomEvent("locked", { detail: status }));
  }
  throw Object.assign(new Error(detail), { status });
}

export const get = (url) => send("GET", url);

/**
 * Runs `refresh` now, and again for as long as the page is open and seen. It resolves to a
 * function that refreshes at once. Refreshes never overlap, so an old one cannot draw last.
 */
export async function keepFresh(signal, refresh) {
  let timer;
  let latest = refresh();
  await latest;
  const report = (detail) => signal.aborted || dispatchEvent(new CustomEvent("reach", { detail }));
  const schedule = (spent) => {
    clearTimeout(timer);
    timer = setTimeout(tick, Math.min(Math.max(SHORTEST_PAUSE_MS, spent / DUTY), 30_000));
  };
  async function attempt() {
    const start = performance.now();
    await refresh().then(() => report(null), report);
    schedule(performance.now() - start);
  }
  const now = () => (latest = latest.then(attempt));
  function tick() {
    if (signal.aborted) return;
    if (document.hidden) schedule(0);
    else now();
  }
  schedule(0);
  return now;
}
