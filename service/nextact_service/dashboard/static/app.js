// Shows the page that the address names. A page is `async (root, {id, signal})`.

import { forgetKey, hasKey } from "./api.js";
import { el, fill } from "./dom.js";
import dialogue from "./pages/dialogue.js";
import dialogues from "./pages/dialogues.js";
import experiments from "./pages/experiments.js";
import askForKey from "./pages/key.js";
import labelling from "./pages/labelling.js";
import overview from "./pages/overview.js";
import playground from "./pages/playground.js";
import policies from "./pages/policies.js";
import { empty } from "./widgets.js";

const PAGES = { overview, dialogues, labelling, policies, experiments, playground };
const main = document.querySelector("main");
const offline = document.querySelector("#offline");
const forget = document.querySelector("#forget");
let visit = new AbortController();

function clear() {
  visit.abort();
  visit = new AbortController();
  offline.hidden = true;
  forget.hidden = !hasKey();
  const root = el(".page");
  main.replaceChildren(root);
  return root;
}

async function show() {
  const [, named, id] = location.hash.split("/");
  const name = Object.hasOwn(PAGES, named) ? named : "overview";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · nextact`;
  }
  const root = clear();
  const page = name === "dialogues" && id ? dialogue : PAGES[name];
  root.ariaBusy = "true";
  try {
    await page(root, { id: id && decodeURIComponent(id), signal: visit.signal });
  } catch (error) {
    const again = el("button", { onclick: show }, "Try again");
    fill(root, empty("This page could not be loaded", el("p", error.message), again));
  }
  root.ariaBusy = null;
}

addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  show();
});
addEventListener("locked", ({ detail: status }) => {
  if (main.querySelector(".key")) return;
  const refused = hasKey() ? status : null;
  forgetKey();
  askForKey(clear(), refused, show);
});
addEventListener("reach", ({ detail: error }) => {
  offline.hidden = !error;
  offline.textContent = error ? `Not up to date: ${error.message}. Still trying.` : "";
});
forget.addEventListener("click", () => {
  forgetKey();
  show();
});
show();
