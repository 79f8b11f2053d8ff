// A model's metrics, confusion matrices and worst examples.

import { cropUrl, session } from "../api.js";
import { h } from "../dom.js";
import { levelName } from "../levels.js";
import { section, table } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { goTo } from "../shell.js";

const CROP = 224;
const TITLES = {
  ap50: "Score for finding fruit (AP50)",
  ap: "Score for tight boxes (AP)",
  precision: "Boxes that match a fruit (precision)",
  recall: "Fruit found (recall)",
  f1: "Those two in one score (F1)",
  ripeness_f1: "Score for ripeness (macro-F1)",
  severe_recall: "Most hidden fruit found",
  accuracy: "Graded as labelled (accuracy)",
  macro_f1: "Score over all levels (macro-F1)",
};

const reportsOf = (model) => Object.entries(model.metrics).filter(([, report]) => report.figures);

/** The same, each followed by its sites' own. */
const withSites = (reports) =>
  reports.flatMap(([split, report]) => [
    [split, report],
    ...Object.entries(report.sites ?? {}).map(([site, own]) => [`${split}, ${site}`, own]),
  ]);

const nameOf = ({ component }, level) =>
  component in session.questions ? levelName(component, level) : level;

function interval(figure) {
  if (!figure) return "–";
  // Older cards hold intervals of no width, where there were too few scenes to give one.
  const known = figure.high - figure.low > 1e-6;
  const range = known ? ` ${figure.low.toFixed(2)}–${figure.high.toFixed(2)}` : "";
  return [h("b", {}, figure.value.toFixed(3)), h("span", { class: "pn-faint" }, range)];
}

export function figures(model) {
  const reports = withSites(reportsOf(model));
  if (!reports.length) return null;
  const names = new Set(reports.flatMap(([, report]) => Object.keys(report.figures)));
  const title = (name) =>
    TITLES[name] ?? `“${nameOf(model, name.replace("recall_", ""))}” graded as labelled`;
  const rows = [...names].map((name) => [
    title(name),
    ...reports.map(([, report]) => interval(report.figures[name])),
  ]);
  const sizes = reports.map(
    ([, { fruit, photos }]) => `${fruit ? `${number(fruit)} fruit, ` : ""}${count(photos, "photo")}`,
  );
  return section(
    "Figures when it was made",
    h(
      "p",
      { class: "pn-faint" },
      "1 is perfect. Beside each is its 95% interval. Choose between models by val, and keep " +
        "test for reports.",
    ),
    table(["", ...reports.map(([split]) => split)], [...rows, ["Measured on", ...sizes]]),
  );
}

function confusion(model, { levels, confusion: counts }) {
  const names = levels.map((level) => nameOf(model, level));
  function row(cells, index) {
    const total = cells.reduce((sum, cell) => sum + cell) || 1;
    const cell = (value) => h("td", { style: `--share: ${(45 * value) / total}%` }, number(value));
    return h("tr", {}, h("th", { scope: "row" }, names[index]), cells.map(cell));
  }
  const headings = ["Label ↓ Model →", ...names].map((name) => h("th", { scope: "col" }, name));
  return h("table", { class: "pn-table pn-confusion" }, h("tr", {}, headings), counts.map(row));
}

function example(model, { photo, fruit_id: fruit, xyxy, why }) {
  const named = (level) => nameOf(model, level);
  return h(
    "button",
    {
      class: "pn-example",
      title: "Open in the editor",
      onclick: () => goTo("editor", { photo, fruit }),
    },
    h("img", { src: cropUrl(photo, CROP, xyxy), alt: "", loading: "lazy" }),
    why.replace(/(?<=^labelled |, graded )[^\s,]+/g, named),
  );
}

function worst(model, examples) {
  if (!examples) return h("p", { class: "pn-faint" }, "Only reviewers see the worst examples.");
  return examples.length
    ? h(
        "div",
        { class: "pn-examples" },
        examples.map((one) => example(model, one)),
      )
    : "No mistakes.";
}

export const mistakes = (model) =>
  reportsOf(model).map(([split, report]) =>
    section(
      `Mistakes on the ${split} photos, worst first`,
      h(
        "div",
        { class: "pn-mistakes" },
        report.confusion && confusion(model, report),
        worst(model, report.worst),
      ),
    ),
  );
