// What to do when nothing is logged yet.

import { hasKey } from "../api.js";
import { el } from "../dom.js";
import { command, empty } from "../widgets.js";

const SELECT = `{"dialogue_id": "d1",
  "messages": [{"role": "user", "content": "My parcel never came"}],
  "candidates": ["Sorry to hear that!", "What is your order number?"]}`;

export function firstSteps(title) {
  const key = hasKey() ? ' -H "Authorization: Bearer $NEXTACT_ADMIN_KEY"' : "";
  return empty(
    title,
    el("p", "Have your bot ask which reply to send:"),
    command(`curl ${new URL("v1/select", location.href)}${key} -d '${SELECT}'`),
    el("p", "Or bring the logs that you already have:"),
    command("nextact import dialogues.jsonl"),
    el(
      "p",
      "To look around first, try the ",
      el("a", { href: "#/playground" }, "playground"),
      ", or run ",
      el("code", "nextact demo"),
      ".",
    ),
  );
}
