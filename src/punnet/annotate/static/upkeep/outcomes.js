// What a backup, a check or a revert found.

import { h } from "../dom.js";
import { section } from "../parts/pieces.js";
import { count, number, size } from "../parts/words.js";

const item = ([what, many]) =>
  h("li", {}, `${what[0].toUpperCase()}${what.slice(1)}: ${number(many)}`);

const counted = (counts) => h("ul", {}, Object.entries(counts).map(item));

const reversal = ({ changes, kept }) => [
  Object.keys(changes).length ? counted(changes) : h("p", {}, "Nothing changes."),
  Object.keys(kept).length > 0 && section("Kept as they are", counted(kept)),
];

export const upkeepOutcomes = {
  backup: (made) =>
    section(
      made.problem_count ? "The backup is incomplete" : "Backed up",
      h("p", {}, `${size(made.size)}, listed under Upkeep.`),
    ),
  check: ({ fruit, photos, models, problem_count: faults }) =>
    section(
      faults ? "The check found faults" : "All is well",
      h(
        "p",
        {},
        `Checked the database, ${number(fruit)} fruit, ${count(photos, "photo")} ` +
          `and ${count(models, "model")}.`,
      ),
    ),
  revert: (result) => section(`Reverted ${result.what}`, reversal(result)),
};
