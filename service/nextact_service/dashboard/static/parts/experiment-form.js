// Starts an experiment of two arms.

import { send } from "../api.js";
import { address, el } from "../dom.js";
import { referencesOf } from "../format.js";
import { alerts, card, choice, field } from "../widgets.js";

export function experimentForm(policies) {
  const references = referencesOf(policies);
  const name = el("input", { required: true });
  const control = choice(references, "first");
  const challenger = choice(references, "default");
  const share = el("input", { type: "number", min: 1, max: 99, value: 50, required: true });
  const unit = choice(["dialogue", "user"], "dialogue");
  const failures = alerts();
  const onsubmit = failures.guard(async () => {
    const arms = [
      { policy: control.value, weight: 100 - share.valueAsNumber },
      { policy: challenger.value, weight: share.valueAsNumber },
    ];
    const started = await send("POST", "v1/experiments", {
      name: name.value,
      unit: unit.value,
      arms,
    });
    location.hash = address("experiments", started.name);
  });
  const fields = [
    field("Name", name),
    field("Control", control),
    field("Challenger", challenger),
    field("Its traffic, %", share),
    field("Split by", unit),
  ];
  return card(
    "Start an experiment",
    'If your bot lists its own choice first, the control "first" is your bot as it is today.',
    el("form.stack", { onsubmit }, el(".row", fields, el("button.primary", "Start")), failures),
  );
}
