// What a job found or made.

import { h } from "../dom.js";
import { titleOf } from "../levels.js";
import { action, section, table } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { goTo } from "../shell.js";
import { thinned } from "../thin/outcome.js";
import { upkeepOutcomes } from "../upkeep/outcomes.js";
import { imported } from "./importing.js";

const leadsTo = (label, screen, request) =>
  h(
    "div",
    {},
    action(label, () => goTo(screen, request)),
  );

function scored({ run, photos, fruit, harvest, queued, policy }) {
  return section(
    `Scored ${count(photos, "photo")}`,
    h(
      "p",
      {},
      `${number(fruit)} fruit: ${number(harvest)} to harvest under ${policy}, ` +
        `and ${number(queued)} queued for review.`,
    ),
    leadsTo("See the scores", "score", { run }),
    queued > 0 && leadsTo("Review them", "review", { run }),
  );
}

function fastForm(outcomes) {
  const row = ({ component, model, why }) => [
    model ? action(`${titleOf(component)} ${model}`, () => goTo("models", { model })) : titleOf(component),
    [h("b", {}, model ? "Now scores photos." : "Unchanged."), h("div", { class: "pn-faint" }, why)],
  ];
  return outcomes.length > 0 && section("Fast form", table(null, outcomes.map(row)));
}

function trained({ models, fast_form: outcomes = [] }) {
  const row = ({ id, component, quality, outcome, why }) => [
    action(`${titleOf(component)} ${id}`, () => goTo("models", { model: id })),
    [
      h("b", {}, `${quality}. ${outcome === "refused" ? "Not put in use" : "Put in use"}.`),
      h("div", { class: "pn-faint" }, why),
    ],
  ];
  return [
    models.length > 0 && section("New models", table(null, models.map(row))),
    fastForm(outcomes),
  ];
}

function exported({ photos, fruit, grades, outlines, left_behind: left, lost_photos: lost }) {
  const kinds = Object.entries(left).map(([kind, total]) => `${kind}: ${number(total)}`);
  return section(
    `Exported ${count(photos, "photo")} and ${number(fruit)} fruit`,
    h("p", {}, `With ${count(grades, "grade")} and ${count(outlines, "outline")}.`),
    kinds.length > 0 && h("p", {}, `Not exported: ${kinds.join(", ")}.`),
    lost > 0 &&
      h(
        "p",
        { class: "pn-trouble" },
        `${count(lost, "photo is", "photos are")} not in the export: the file is missing or damaged.`,
      ),
  );
}

function suspected({ grades, missed, misplaced }) {
  return section(
    `Queued ${count(grades, "suspect grade")}, ${number(missed)} missed fruit and ` +
      count(misplaced, "misplaced box", "misplaced boxes"),
    leadsTo("Review them", "review", { reason: "suspect-label" }),
  );
}

const OUTCOMES = {
  suspects: suspected,
  import: imported,
  score: scored,
  train: trained,
  adopt: trained,
  quantize: ({ outcomes }) => fastForm(outcomes),
  export: exported,
  thin: thinned,
  certify: ({ outcome, summary }) =>
    section(
      outcome === "certified" ? "Certified" : "Not certified",
      h("p", {}, summary),
      leadsTo("Open Policy", "policy"),
    ),
  evaluate: ({ summary, split }) => [
    h("p", {}, summary),
    leadsTo("Open the report", "evaluation", { split }),
  ],
  ...upkeepOutcomes,
  mask: ({ masks }) => section(`Suggested ${count(masks, "outline")}`),
};

function sources(problems) {
  const names = problems.map(({ source }) => h("div", {}, source));
  return names.length > 3
    ? h("details", {}, h("summary", {}, count(names.length, "place")), names)
    : names;
}

export function outcome({ kind, result }) {
  const { problems, problem_count: total } = result;
  const shown = total > problems.length ? `, the first ${problems.length} shown` : "";
  const rows = [...Map.groupBy(problems, ({ cause }) => cause)].map(([cause, alike]) => [
    sources(alike),
    cause,
  ]);
  return [
    OUTCOMES[kind]?.(result) ?? (result.summary && h("p", {}, result.summary)),
    total > 0 && section(count(total, "problem") + shown, table(null, rows)),
  ];
}
