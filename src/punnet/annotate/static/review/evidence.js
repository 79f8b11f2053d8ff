// The evidence beside a queued fruit: people's answers, the model's odds and the gate's conditions.

import { percent } from "../answers.js";
import { session } from "../api.js";
import { h } from "../dom.js";
import { levelName, levelsOf, swatch, titleOf } from "../levels.js";
import { modelLevel, subjectOf, suspicionsOf } from "./steps.js";

const SOURCES = {
  accepted: "accepted a suggestion",
  afterthought: "after the dispute",
  import: "imported",
  ruling: "ruling",
};

export const section = (title, ...content) => h("section", {}, h("h3", {}, title), content);
export const faint = (text) => h("span", { class: "pn-faint" }, text);
const row = (cells, attributes) => h("tr", attributes, cells.map((cell) => h("td", {}, cell)));
const table = (rows) => h("table", {}, h("tbody", {}, rows));

/** Blind questions and whole photos have none. */
export const evidenceFor = (item) => item.verdict && [answers(item), model(item), gate(item)];

function answers(item) {
  const asked = (answer) => answer.attribute === subjectOf(item);
  const known = item.answers.filter(({ attribute }) => attribute in session.questions);
  const rows = known
    .sort((a, b) => asked(b) - asked(a) || a.attribute.localeCompare(b.attribute))
    .map((answer) => {
      const { attribute, level, author, author_kind: kind, source, note } = answer;
      const notes = [kind === "model" && "a model", SOURCES[source], note].filter(Boolean).join(", ");
      const who = [kind === "unknown" ? "Unknown author" : author, notes && faint(` (${notes})`)];
      const cells = [titleOf(attribute), levelName(attribute, level), who];
      return row(cells, { class: asked(answer) && "asked" });
    });
  return section("Answers", rows.length ? table(rows) : faint("Nobody has answered yet."));
}

function model(item) {
  const checked = suspicionsOf(item).map(({ subject, evidence }) => [subject, evidence.odds]);
  const probabilities = { ...item.probabilities, ...Object.fromEntries(checked) };
  if (item.confidence === null && !Object.keys(probabilities).length) {
    const held = item.fruit.held_out;
    return section("Model", faint(held ? "Not shown: this photo tests the models." : "Not scored."));
  }
  const graded = Object.keys(probabilities).filter((name) => name in session.questions);
  const rows = graded.map((attribute) => {
    const odds = probabilities[attribute];
    const levels = levelsOf(attribute).filter(({ id }) => id in odds);
    const parts = levels.map(({ id, colour }) =>
      h("i", { style: `flex: ${odds[id]}; background: ${colour}` }),
    );
    const legend = levels.map((level) =>
      h("span", {}, swatch(level), ` ${level.name} ${percent(odds[level.id])}`),
    );
    const odd = [h("div", { class: "odds" }, parts), h("div", { class: "legend" }, legend)];
    return row([titleOf(attribute), odd]);
  });
  const found = item.confidence !== null && row(["Is a fruit", percent(item.confidence)]);
  return section("Model", table([found, ...rows]));
}

const CONDITIONS = { scale: "Size in photo", confidence: "Is a fruit" };
const COMPARISONS = { "≤": "at most", "<": "under", "≥": "at least" };

/** A condition's value or threshold, in words. */
function amount(item, { name, measure }, value) {
  if (measure === "share") return `${Number((100 * value).toPrecision(3))}%`;
  if (measure === "probability") return percent(value);
  if (measure === "iou") return `${Number((100 * value).toFixed(1))}%`;
  if (measure === "flag") return levelName(name, levelOf(item, name));
  return (levelsOf(name)[value] ?? levelsOf(name).at(-1)).name;
}

const levelOf = (item, name) => item.fruit.grades[name]?.level ?? modelLevel(item, name);

/** An overlap level says less than the IoU behind it. */
function inIou(item, test) {
  if (test.name !== "overlap" || test.measure !== "level") return test;
  const limit = session.gate.overlap_thresholds[test.threshold];
  const [comparison, threshold] = limit === undefined ? ["≤", 1] : ["<", limit];
  return { ...test, measure: "iou", value: item.iou, comparison, threshold };
}

function condition(item, test) {
  const { name, measure, value, comparison, threshold, passed } = test;
  const guessed = name in session.questions && !item.fruit.grades[name]?.level;
  const shown = value !== null && [amount(item, test, value), guessed && faint(" (model)")];
  const limit =
    measure === "flag"
      ? session.gate.ripe.map((id) => levelName(name, id)).join(" or ")
      : `${COMPARISONS[comparison]} ${amount(item, test, threshold)}`;
  const state = passed === null ? "open" : passed ? "met" : "fails";
  const mark = { fails: "✗ fails", open: "? unknown", met: "✓ met" }[state];
  const cells = [CONDITIONS[name] ?? titleOf(name), shown || "Unknown", faint(limit), mark];
  return row(cells, { class: state });
}

function gate(item) {
  const { reasons, safe } = item.verdict;
  const reach = safe === null ? "can't say if reachable" : safe ? "reachable" : "not reachable";
  const ripeness = safe && reasons.length ? ", but skipped for ripeness" : "";
  const rows = item.conditions.map((test) => condition(item, inIou(item, test)));
  return section([`Policy: ${reach}${ripeness} `, faint(`(${session.gate.policy})`)], table(rows));
}
