// What a thinning job found.

import { h } from "../dom.js";
import { section, table } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";

export const figure = (value) => value?.toFixed(2) ?? "–";
export const share = (value) => (value == null ? "–" : `${Math.round(100 * value)}%`);

/** Each with its name, how to write a value, and what it means. */
export const MEASURES = {
  contact: ["Touching", share, "The share of the cluster's fruit that touch another"],
  spacing: ["Spacing", figure, "From centre to centre of the closest two, in fruit widths"],
  density: ["Density", share, "How much of the cluster's rectangle the fruit fill"],
};

export function thinned(result) {
  const {
    photos,
    fruit,
    remove,
    crowded,
    short,
    too_small: small,
    queued,
    run,
    medians,
    notes,
  } = result;
  const rows = Object.entries(MEASURES).map(([measure, [name, write]]) => [
    name,
    ...["before", "after", "random"].map((stage) => write(medians[measure][stage])),
  ]);
  return section(
    `Remove ${number(remove)} of ${number(fruit)} fruit in ${count(photos, "photo")}`,
    h(
      "p",
      {},
      `Of ${count(crowded, "crowded cluster")}, ${number(short)} stay short of the targets.`,
      small > 0 && ` In ${number(small)} more, the limits allow no removal.`,
    ),
    result.thinned > 0 &&
      h(
        "p",
        {},
        `Of ${count(result.thinned, "thinned cluster")}, ${number(result.largest_removed)} lose`,
        ` their largest fruit. Ripe fruit removed: ${number(result.ripe_removed)}.`,
      ),
    queued > 0 &&
      h("a", { href: `#review?run=${run}` }, `${number(queued)} uncertain fruit went to review.`),
    crowded > 0 && table(["Typical cluster", "Before", "Planned", "At random"], rows),
    notes.length > 0 && h("p", { class: "pn-faint" }, notes.join(" ")),
  );
}
