// The latest report on a split, and the button that makes a new one.

import { get, may, post } from "../api.js";
import { emptyState, fill, h } from "../dom.js";
import { action, choice, section, table } from "../parts/pieces.js";
import { when } from "../parts/words.js";
import { JobLine } from "../shared/follow-job.js";

const SPLITS = [
  ["test", "Test photos"],
  ["val", "Val photos"],
  ["train", "Training photos"],
];
const NARROW_COLUMNS = 2;

const cell = ([text, interval]) =>
  interval ? [h("b", {}, text), " ", h("span", { class: "pn-faint" }, interval)] : text;

function card({ title, about, headings, rows }) {
  const cells = rows.map((row) => row.map(cell));
  return h(
    "div",
    { class: headings.length > NARROW_COLUMNS ? "pn-panel wide" : "pn-panel" },
    section(title, h("p", { class: "pn-faint" }, about), table(headings, cells)),
  );
}

export function create(root) {
  const split = choice("Split", SPLITS);
  const made = h("span", { class: "pn-grow" });
  const download = h("a", { class: "pn-button", download: true, hidden: true }, "Download report");
  const body = h("div", { class: "pn-report" });
  const job = new JobLine("evaluate", { ended: load });
  const evaluate = async () => job.busy || job.watch(await post(`evaluation/${split.value}`));

  async function load() {
    const asked = split.value;
    const report = await get(`evaluation/${asked}`);
    if (asked !== split.value) return;
    download.hidden = !report;
    download.href = `/api/evaluation/${asked}/report`;
    const outdated = "! Labels, models or policies have changed since.";
    fill(
      made,
      report && h("span", { class: "pn-faint" }, `Made ${when(report.created)}. `),
      report?.outdated && h("span", { class: "pn-trouble" }, outdated),
    );
    if (!report) {
      const advice = may("reviewer") ? "press Evaluate" : "ask a reviewer to evaluate";
      const why = `Once models are trained, ${advice} to measure them and each policy.`;
      return fill(body, emptyState("No report on these photos yet", why));
    }
    const notes = report.notes.map((note) => h("p", {}, note));
    fill(body, h("div", { class: "pn-report-notes" }, notes), report.tables.map(card));
  }

  split.addEventListener("change", load);
  const button = may("reviewer") && action("Evaluate", evaluate, "primary");
  fill(root, h("div", { class: "pn-row" }, split, button, job.element, made, download), body);
  return {
    keys: () => [],
    shown: () => Promise.all([load(), job.watch()]),
    hidden: () => job.stop(),
  };
}
