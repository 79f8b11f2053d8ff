// A run's fruit and its ripeness, by folder and by date.

import { h } from "../dom.js";
import { levelName } from "../levels.js";
import { section, table } from "../parts/pieces.js";
import { number } from "../parts/words.js";
import { dayName, folderName } from "./words.js";

export const MOST_GROUPS = 500;

const share = (part, whole) => [
  number(part),
  whole > 0 && h("span", { class: "pn-faint pn-score-share" }, ` (${Math.round((100 * part) / whole)}%)`),
];

const swatch = ({ ripe }) => h("i", { class: "pn-swatch pn-score-shade", style: `--ripe: ${ripe}` });

export const legend = (levels) =>
  h("div", { class: "pn-row" }, levels.map((one) => h("span", {}, swatch(one), " ", one.name)));

/** Each of `levels` has a `name`, its `column` among the counts, and how `ripe` it is. */
export const countHeadings = (levels) =>
  ["Photos", "Fruit", "Harvest", ...levels.map((one) => [swatch(one), " ", one.name]), ""];

export function countCells(counts, levels) {
  const part = ({ column, ripe }) =>
    h("i", { class: "pn-score-shade", style: `flex: ${counts[column]}; --ripe: ${ripe}` });
  return [
    number(counts.photos),
    number(counts.fruit),
    share(counts.harvest, counts.fruit),
    ...levels.map(({ column }) => share(counts[column], counts.fruit)),
    h("div", { class: "pn-score-strip", "aria-hidden": "true" }, levels.map(part)),
  ];
}

function grouped(title, groups, levels, nameOf, choose) {
  const all = Object.entries(groups);
  const rows = all
    .slice(0, MOST_GROUPS)
    .map(([name, counts]) => [
      h("button", { title: "Show these photos", onclick: () => choose(name) }, nameOf(name)),
      ...countCells(counts, levels),
    ]);
  const cut = `The first ${MOST_GROUPS} of ${number(all.length)}. The report has them all.`;
  return h(
    "div",
    { class: "pn-panel" },
    section(
      `By ${title.toLowerCase()}`,
      table([title, ...countHeadings(levels)], rows),
      all.length > MOST_GROUPS && h("p", { class: "pn-faint" }, cut),
    ),
  );
}

/** `choose` gets `{folder}` or `{day}` when a row is clicked. */
export function countTables(summary, choose) {
  const levels = summary.levels.map((id, index, all) => ({
    name: levelName("ripeness", id),
    column: `ripeness_${id}`,
    ripe: index / (all.length - 1),
  }));
  return [
    grouped("Folder", summary.by_folder, levels, folderName, (folder) => choose({ folder })),
    grouped("Date", summary.by_day, levels, dayName, (day) => choose({ day })),
    h(
      "p",
      { class: "pn-faint" },
      "A fruit in two separate photos counts twice. A photo with no capture time is dated by its",
      " name, or else by when it was saved. “Rows and weeks” says which.",
    ),
  ];
}
