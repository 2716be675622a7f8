// Starts a policy's trainings, and shows how the latest are going.

import { get, path, send } from "../api.js";
import { el, region } from "../dom.js";
import { moment, percent } from "../format.js";
import { alerts, badge, card, choice, field, meter, words } from "../widgets.js";

const SHOWN = 3;
const TONES = {
  queued: "accent",
  running: "accent",
  succeeded: "good",
  failed: "bad",
  cancelled: "",
};

/** A card whose `update(trainings)` lists them. `changed` is called after every action. */
export async function trainingCard(policy, changed) {
  const options = await get("v1/dashboard/training-options");
  const algorithm = choice(options.algorithms, options.algorithms[0]);
  const abstraction = choice(options.abstractions, options.abstractions[0]);
  const failures = alerts();
  const onsubmit = failures.guard(async () => {
    await send("POST", "v1/trainings", {
      policy,
      algorithm: algorithm.value,
      abstraction: abstraction.value,
    });
    await changed();
  });
  const cancel = (id) =>
    failures.guard(async () => {
      await send("DELETE", path`v1/trainings/${id}`);
      await changed();
    });
  const jobs = region(".jobs", (trainings) =>
    trainings.map((job) => renderJob(job, cancel(job.id))),
  );
  const fields = [field("Algorithm", algorithm), field("Abstraction", abstraction)];
  const form = el("form.row", { onsubmit }, fields, el("button.primary", "Train"));
  const node = card(
    "Training",
    "Learns a new version from the log.",
    el(".stack", form, failures, jobs),
  );
  node.update = (trainings) =>
    jobs.update(trainings.filter((job) => job.policy === policy).slice(0, SHOWN));
  return node;
}

function renderJob(
  { status, stage, progress, version, promoted, error, automatic, created_at },
  onclick,
) {
  const unfinished = status === "queued" || status === "running";
  const made = version && `Version ${version} ${promoted ? "went live" : "was not promoted"}.`;
  return el(
    ".job",
    el(
      ".row",
      badge(status, TONES[status]),
      el("small.muted", moment(created_at), automatic && " · automatic"),
      unfinished && el("button.quiet", { onclick }, "Cancel"),
    ),
    status === "running" && meter(progress, percent(progress)),
    el("p", words(error ?? made ?? { queued: "Waiting for a worker.", running: stage }[status])),
  );
}
