// The evidence beside a queued fruit: people's answers, the model's odds and the gate's conditions.

import { percent } from "../answers.js";
import { session } from "../api.js";
import { h } from "../dom.js";
import { levelName, levelsOf, swatch, titleOf } from "../levels.js";
import { OCCLUSION, modelLevel, subjectOf } from "./steps.js";

const SOURCES = { accepted: "accepted a suggestion", import: "imported", ruling: "ruling" };
const OVERLAPS = ["Low", "Medium", "High"];

const section = (title, ...content) => h("section", {}, h("h3", {}, title), content);
const faint = (text) => h("span", { class: "pn-faint" }, text);
const row = (cells, attributes) => h("tr", attributes, cells.map((cell) => h("td", {}, cell)));
const table = (rows) => h("table", {}, h("tbody", {}, rows));

export const evidenceFor = (item) => [answers(item), model(item), gate(item)];

function answers(item) {
  const asked = (answer) => answer.attribute === subjectOf(item);
  const known = item.answers.filter(({ attribute }) => attribute in session.questions);
  const rows = known
    .sort((a, b) => asked(b) - asked(a))
    .map((answer) => {
      const { attribute, level, author, author_kind: kind, source } = answer;
      const notes = [kind === "model" && "a model", SOURCES[source]].filter(Boolean).join(", ");
      const who = [kind === "unknown" ? "Unknown author" : author, notes && faint(` (${notes})`)];
      const cells = [titleOf(attribute), levelName(attribute, level), who];
      return row(cells, { class: asked(answer) && "asked" });
    });
  return section("Answers", rows.length ? table(rows) : faint("Nobody has answered yet."));
}

function model(item) {
  if (item.confidence === null) {
    const held = item.fruit.held_out;
    return section("Model", faint(held ? "Not shown: this photo is held out." : "Not scored."));
  }
  const graded = Object.keys(item.probabilities).filter((name) => name in session.questions);
  const rows = graded.map((attribute) => {
    const odds = item.probabilities[attribute];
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
  return section("Model", table([row(["Is a fruit", percent(item.confidence)]), ...rows]));
}

/** The level that the gate went by: the label's, or else the model's. */
function levelUsed(item, attribute) {
  const labelled = item.fruit.grades[attribute]?.level;
  const level = labelled ?? modelLevel(item, attribute);
  if (!level) return "Unknown";
  return [levelName(attribute, level), !labelled && faint(" (model)")];
}

function gate(item) {
  const { policy, policies, min_scale: minScale, overlap_thresholds: ious, ripe } = session.gate;
  const { max_occlusion: maxOcclusion, max_overlap: maxOverlap } = policies[policy];
  const { overlap, scale, reasons, safe } = item.verdict;
  const condition = (name, value, limit, failing, unknown) => {
    const state = reasons.includes(failing) ? "fails" : reasons.includes(unknown) ? "open" : "met";
    const mark = { fails: "✗ fails", open: "? unknown", met: "✓ met" }[state];
    return row([name, value, faint(limit), mark], { class: state });
  };
  const share = (part) => `${Number((100 * part).toPrecision(3))}%`;
  const allowed = levelsOf(OCCLUSION).slice(0, maxOcclusion + 1);
  const rows = [
    condition(
      "Occlusion",
      levelUsed(item, OCCLUSION),
      `at most ${allowed.at(-1).name}`,
      "occluded",
      "occlusion-unknown",
    ),
    condition(
      "Overlap",
      OVERLAPS[overlap],
      maxOverlap < ious.length ? `IoU under ${ious[maxOverlap]}` : "any",
      "overlapping",
    ),
    condition("Size in photo", share(scale), `at least ${share(minScale)}`, "too-small"),
  ];
  if ("ripeness" in session.questions) {
    const value = levelUsed(item, "ripeness");
    const limit = ripe.map((id) => levelName("ripeness", id)).join(" or ");
    if (value !== "Unknown" || reasons.includes("ripeness-unknown")) {
      rows.push(condition("Ripeness", value, limit, "not-ripe", "ripeness-unknown"));
    }
  }
  const reach = safe === null ? "can't say if safe" : safe ? "safe to reach" : "not safe to reach";
  const decision = !reasons.length ? "harvest" : safe ? "skip for ripeness" : "skip";
  return section([`Gate: ${reach}; ${decision} `, faint(`(${policy})`)], table(rows));
}
