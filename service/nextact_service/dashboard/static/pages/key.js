// Asks for the admin key. It is kept for this tab only.

import { keepKey } from "../api.js";
import { el, fill } from "../dom.js";
import { field, notice } from "../widgets.js";

const REFUSALS = {
  401: "That is not the admin key.",
  403: "That key can only select and give feedback. The dashboard needs NEXTACT_ADMIN_KEY.",
};

/** `refused` is the status that the last key got, if one was tried. */
export default function askForKey(root, refused, proceed) {
  const key = el("input", { type: "password", required: true, autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    keepKey(key.value.trim());
    proceed();
  };
  const form = el(
    "form.card.key.stack",
    { onsubmit },
    el("h1", "This server has a key"),
    el("p.muted", "Enter its ", el("code", "NEXTACT_ADMIN_KEY"), ". It is kept in this tab only."),
    refused && el("div", { role: "alert" }, notice("bad", REFUSALS[refused])),
    field("Admin key", key),
    el("button.primary", "Open the dashboard"),
  );
  fill(root, form);
  key.focus();
}
