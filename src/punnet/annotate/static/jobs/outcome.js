// What a job found or made.

import { h } from "../dom.js";
import { titleOf } from "../levels.js";
import { action, section, table } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { goTo } from "../shell.js";
import { thinned } from "../thin/outcome.js";
import { upkeepOutcomes } from "../upkeep/outcomes.js";
import { imported } from "./importing.js";

const toReview = () =>
  h(
    "div",
    {},
    action("Review them", () => goTo("review")),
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
    h(
      "div",
      {},
      action("See the scores", () => goTo("score", { run })),
    ),
    queued > 0 && toReview(),
  );
}

function trained({ models }) {
  const row = ({ id, component, why }) => [
    action(`${titleOf(component)} ${id}`, () => goTo("models", { model: id })),
    why,
  ];
  return section("New models", table(null, models.map(row)));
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
    toReview(),
  );
}

const OUTCOMES = {
  suspects: suspected,
  import: imported,
  score: scored,
  train: trained,
  adopt: trained,
  quantize: ({ outcomes }) =>
    section(
      "INT8",
      table(
        null,
        outcomes.map(({ component, model, why }) => [
          component,
          model ? `✓ Model ${model} is in use` : "Unchanged",
          why,
        ]),
      ),
    ),
  export: exported,
  thin: thinned,
  rescan: ({ photos }) => section(`Compared ${count(photos, "photo")} with the others`),
  ...upkeepOutcomes,
  mask: ({ masks }) => section(`Suggested ${count(masks, "outline")}`),
};

function sources(problems) {
  const names = problems.map(({ source }) => h("div", {}, source));
  return names.length > 3
    ? h("details", {}, h("summary", {}, count(names.length, "place")), names)
    : names;
}

/** `choices` are what the job waits for, shown between its counts and its problems. */
export function outcome({ kind, result }, choices) {
  const { problems, problem_count: total } = result;
  const shown = total > problems.length ? `, the first ${problems.length} shown` : "";
  const rows = [...Map.groupBy(problems, ({ cause }) => cause)].map(([cause, alike]) => [
    sources(alike),
    cause,
  ]);
  return [
    OUTCOMES[kind]?.(result, Boolean(choices)) ?? (result.summary && h("p", {}, result.summary)),
    choices,
    total > 0 && section(count(total, "problem") + shown, table(null, rows)),
  ];
}
