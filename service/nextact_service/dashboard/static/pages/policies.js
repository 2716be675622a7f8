// A policy's versions and their reports; training, promoting and rolling back.

import { get, keepFresh, path, send } from "../api.js";
import { address, el, fill, region } from "../dom.js";
import { percent } from "../format.js";
import { reportOf } from "../parts/report.js";
import { trainingCard } from "../parts/training.js";
import {
  alerts,
  badge,
  card,
  choice,
  empty,
  heading,
  notice,
  table,
  when,
  words,
} from "../widgets.js";

export default async function policies(root, { id: name = "default", signal }) {
  const trainable = (await get("v1/policies")).policies.filter(({ built_in }) => !built_in);
  if (!trainable.some((policy) => policy.name === name))
    throw new Error("no trainable policy has this name");
  const onchange = ({ target }) => (location.hash = address("policies", target.value));
  const picker = choice(
    trainable.map((policy) => policy.name),
    name,
    { "aria-label": "Policy", onchange },
  );
  const failures = alerts();
  const act = (question, action, body) =>
    failures.guard(async () => {
      if (!confirm(question)) return;
      await send("POST", path`v1/policies/${name}/${action}`, body);
      await refresh();
    });
  // The report is of the version that was live on arrival, or else was asked for: a new version
  // must not pull it away from under its reader.
  let [wanted, reported] = [0, null];
  const actions = {
    promote: (version) => act(`Make version ${version} live?`, "promote", { version }),
    rollBack: act(
      "Go back to the version before? What was learned online since is dropped.",
      "rollback",
    ),
    report: (version) =>
      failures.guard(async () => {
        wanted = version;
        await refresh();
        report.scrollIntoView({ block: "start", behavior: "smooth" });
      }),
  };
  const summary = region(".stack", (policy) => renderSummary(policy, actions));
  const versions = region(".listing.versions", (policy, shown) =>
    renderVersions(policy, shown, actions),
  );
  const training = await trainingCard(name, () => refresh());
  const report = el(".page");
  fill(
    root,
    heading(
      "Policies",
      "Each training makes a version. One version is live.",
      trainable.length > 1 && picker,
    ),
    failures,
    summary,
    el(".columns", card("Versions", null, versions), training),
    report,
  );

  const refresh = await keepFresh(signal, async () => {
    const [policy, { trainings }] = await Promise.all([
      get(path`v1/policies/${name}`),
      get("v1/trainings"),
    ]);
    wanted ||= policy.live || policy.versions.length;
    summary.update(policy);
    versions.update(policy, wanted);
    training.update(trainings);
    if (wanted === reported) return;
    const version = wanted;
    fill(report, version ? await reportOf(name, version, signal) : untrained());
    reported = version;
  });
}

const untrained = () =>
  empty(
    "No report yet",
    el(
      "p",
      "A policy trains by itself once enough feedback has come. Its abstract states will then be drawn here.",
    ),
    el(
      "p",
      "To start sooner, ",
      el("a", { href: "#/labelling" }, "label a few replies"),
      " and press Train.",
    ),
  );

function renderSummary(policy, { rollBack }) {
  const { name, live, online, retrain, promote, max_exploration, held, earlier } = policy;
  const settings = [
    online ? "Learns online" : "Does not learn online",
    retrain ? "retrains as the log grows" : "retrains on request only",
    {
      auto: "promotes unless checks show harm",
      always: "promotes every version",
      never: "is promoted by hand",
    }[promote],
    max_exploration < 1 && `explores at most ${percent(max_exploration)} of the time`,
  ];
  return [
    el(
      "section.card.verdict",
      el(
        "div",
        el(
          ".row",
          el("h2", words(name)),
          badge(live ? `version ${live} is live` : "the starter is live", "accent"),
        ),
        el("p.muted", `${settings.filter(Boolean).join(", ")}.`),
      ),
      earlier.length > 0 && el("button.danger", { onclick: rollBack }, "Roll back"),
    ),
    held && notice("warn", "After a rollback, new versions wait until you promote one."),
  ];
}

function renderVersions({ live, versions, promotions }, shown, { promote, report }) {
  const history = ({ version }) => {
    const last = promotions.findLast((each) => each.version === version);
    return (
      last &&
      el(
        "small.muted.clipped",
        { title: last.reason },
        words(last.action === "refused" ? `not promoted: ${last.reason}` : last.reason),
      )
    );
  };
  const columns = {
    Version: (row) => [
      el("b", row.version),
      row.version ? ` ${row.request.algorithm} ` : " the starter, as shipped ",
      row.version === live && badge("live", "good"),
      history(row),
    ],
    Trained: ({ created_at }) => created_at && when(created_at),
    ">": ({ version }) => [
      version > 0 &&
        el(
          "button",
          { onclick: report(version), "aria-label": `Report of version ${version}` },
          "Report",
        ),
      " ",
      el(
        "button",
        {
          onclick: promote(version),
          disabled: version === live,
          "aria-label": `Promote version ${version}`,
        },
        "Promote",
      ),
    ],
  };
  const rows = [...versions.toReversed(), { version: 0 }];
  return table(columns, rows, ({ version }) => (version && version === shown ? "chosen" : ""));
}
