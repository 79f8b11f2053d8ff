// The next step, progress and class balance.

import { may } from "../api.js";
import { h } from "../dom.js";
import { levelsOf, titleOf } from "../levels.js";
import { action, bar, section } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { goTo } from "../shell.js";

const SPLITS = ["train", "val", "test", "pool"];
const OPEN_TO_ALL = ["editor", "grade"];

function meter(label, part, whole, text, colour) {
  const style = colour && `--bar: ${colour}`;
  const shown = bar(whole ? part / whole : 0, label);
  return h("div", { class: "pn-meter", style }, h("span", {}, label), shown, h("span", {}, text));
}

function nextStep({ next_step: { advice: step, tab } }) {
  if (!tab) return null;
  const allowed = may("reviewer") || OPEN_TO_ALL.includes(tab);
  return section(
    "Next step",
    allowed
      ? action(`${step} →`, () => goTo(tab), "primary")
      : h("p", {}, `For a reviewer: ${step.toLowerCase()}.`),
  );
}

function progress({ photos, complete, fruit, ungraded, splits, leaked }) {
  const done = (label, part, whole) =>
    meter(label, part, whole, `${whole ? Math.floor((100 * part) / whole) : 0}%`);
  const sizes = SPLITS.filter((name) => splits[name]).map(
    (name) => `${number(splits[name])} ${name}`,
  );
  return section(
    `${count(photos, "photo")}, ${number(fruit)} fruit`,
    h("p", { class: "pn-faint" }, sizes.join(" · "), leaked > 0 && ` · ${number(leaked)} leaked`),
    done("Complete", complete, photos),
    Object.entries(ungraded).map(([name, left]) => done(titleOf(name), fruit - left, fruit)),
  );
}

function balance([attribute, counts]) {
  const total = Object.values(counts).reduce((sum, one) => sum + one);
  const row = ({ id, name, colour }) => meter(name, counts[id], total, number(counts[id]), colour);
  return total > 0 && section(titleOf(attribute), levelsOf(attribute).map(row));
}

export const overview = (status) => [
  status.warnings.map((text) => h("p", { class: "pn-trouble", role: "status" }, text)),
  nextStep(status),
  progress(status),
  Object.entries(status.levels).map(balance),
];
