// A model's metrics, confusion matrices and worst examples.

import { cropUrl, session } from "../api.js";
import { h } from "../dom.js";
import { levelName } from "../levels.js";
import { section, table } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { goTo } from "../shell.js";

const CROP = 224;
const TITLES = {
  ap50: "AP50",
  ap: "AP",
  precision: "Precision",
  recall: "Recall",
  f1: "F1",
  ripeness_f1: "Ripeness macro-F1",
  severe_recall: "Recall, severely hidden",
  accuracy: "Accuracy",
  macro_f1: "Macro-F1",
};

const reportsOf = (model) => Object.entries(model.metrics).filter(([, report]) => report.figures);

const nameOf = ({ component }, level) =>
  component in session.questions ? levelName(component, level) : level;

/** The one figure that the list shows. It is from val, since test must not guide a choice. */
export function headline({ metrics }) {
  const name = ["ap50", "macro_f1"].find((one) => metrics.val?.figures?.[one]);
  return name && `${TITLES[name]} ${metrics.val.figures[name].value.toFixed(3)} on val`;
}

function interval(figure) {
  if (!figure) return "–";
  // Older cards hold intervals of no width, where there were too few scenes to give one.
  const known = figure.high - figure.low > 1e-6;
  const range = known ? ` ${figure.low.toFixed(2)}–${figure.high.toFixed(2)}` : "";
  return [h("b", {}, figure.value.toFixed(3)), h("span", { class: "pn-faint" }, range)];
}

export function figures(model) {
  const reports = reportsOf(model);
  if (!reports.length) {
    return section(
      "Figures",
      h("p", {}, "None: no held-out photo was labelled for it when it was made."),
    );
  }
  const names = new Set(reports.flatMap(([, report]) => Object.keys(report.figures)));
  const title = (name) => TITLES[name] ?? `Recall, ${nameOf(model, name.replace("recall_", ""))}`;
  const rows = [...names].map((name) => [
    title(name),
    ...reports.map(([, report]) => interval(report.figures[name])),
  ]);
  const sizes = reports.map(
    ([, { fruit, photos }]) => `${number(fruit)} fruit, ${count(photos, "photo")}`,
  );
  return section(
    "Figures when it was made, with 95% intervals",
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
  const headings = ["Labelled ↓ Graded →", ...names].map((name) => h("th", { scope: "col" }, name));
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
      `Mistakes on ${split}, worst first`,
      h(
        "div",
        { class: "pn-mistakes" },
        report.confusion && confusion(model, report),
        worst(model, report.worst),
      ),
    ),
  );
