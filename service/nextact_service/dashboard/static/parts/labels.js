// Giving a candidate a label.

import { send } from "../api.js";
import { el } from "../dom.js";

export const LABELS = ["inappropriate", "poor", "acceptable", "good", "excellent"];

export const sendLabel = (decision_id, index, label) =>
  send("POST", "v1/feedback", { decision_id, index, label });

/** Five buttons, of which the one nearest to `current` is pressed. */
export function labelButtons(current, choose) {
  const button = (name, index) => {
    const label = index + 1;
    const pressed = String(Math.round(current) === label);
    return el(
      "button",
      { title: name, "aria-pressed": pressed, onclick: () => choose(label) },
      label,
    );
  };
  return el("span.labels", { role: "group", "aria-label": "Label" }, LABELS.map(button));
}
