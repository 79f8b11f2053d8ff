// One model: why it is or isn't in use, where it came from, and how it does.

import { may, post } from "../api.js";
import { h, notify } from "../dom.js";
import { addressOf } from "../frame/address.js";
import { titleOf } from "../levels.js";
import { action, section, table } from "../parts/pieces.js";
import { duration, when } from "../parts/words.js";
import { goTo } from "../shell.js";
import { figures, mistakes } from "./figures.js";

const VERDICTS = {
  promoted: "It passed the comparison with the model before it.",
  provisional: "It went into use without a full comparison.",
  refused: "It was held back.",
  fast: "It passed the comparison with the full models.",
};

export function standingOf({ current, scores, first_outcome: verdict }) {
  if (current) return "✓ In use";
  if (scores) return "✓ Fast form";
  return verdict === "refused" ? "✕ Held back" : "Not in use";
}

function verdict({ first_outcome: outcome, first_why: why }) {
  const reason = why.replace(/^(Held back|Provisional): (.)/, (_, __, first) => first.toUpperCase());
  const warns = outcome === "refused";
  return section(
    "When it was made",
    h("p", { class: warns && "pn-trouble" }, VERDICTS[outcome]),
    h(
      "p",
      { class: warns ? "pn-trouble" : "pn-faint" },
      reason,
      /\d\.\d{3}/.test(reason) && " Scores run from 0 to 1, and higher is better.",
    ),
  );
}

function plain(value) {
  if (value === null) return "none";
  if (Array.isArray(value)) return value.map(plain).join(", ");
  if (typeof value === "number")
    return String(Number.isInteger(value) ? value : +value.toPrecision(3));
  return typeof value === "string" ? value : JSON.stringify(value);
}

function thresholds({ confidence, nms_iou: iou, overridden }) {
  const source = (name) => (overridden.includes(name) ? " (the project's own setting)" : "");
  return [
    ["Keeps a box", `from a confidence of ${confidence}${source("confidence")}`],
    ["Drops a double box", `above an overlap (IoU) of ${iou}${source("nms_iou")}`],
  ];
}

function lineage(model) {
  const recipe = Object.entries(model.recipe).map(
    ([name, value]) => `${name.replaceAll("_", " ")} ${plain(value)}`,
  );
  const href = addressOf("models", { model: model.parent });
  const parent = model.parent && h("a", { href }, `Model ${model.parent}`);
  const rows = [
    ["Made", when(model.created) + (model.seconds ? `, in ${duration(model.seconds)}` : "")],
    ["Network", `${model.architecture}, ${model.input_size} px`],
    ...(model.component === "detector" ? thresholds(model) : []),
    ["Labels", model.snapshot ? `Snapshot ${model.snapshot}` : "From outside this project"],
    ...(parent ? [["Built on", parent]] : []),
    ["Starting weights", model.starting_weights],
    ["Seed", String(model.seed)],
    ["Recipe", recipe.join(" · ")],
  ];
  const repeat = async () => goTo("jobs", { job: await post(`models/${model.id}/repeat`, {}) });
  const again = model.cycle && may("reviewer") && action("Repeat this training", repeat);
  return section("How it was made", table(null, rows), again && h("div", {}, again));
}

/** `changed(id)` is called with the model that has been put in use. */
export function details(model, changed) {
  async function change(verb) {
    const id = await post(`models/${model.id}/${verb}`);
    notify(`Model ${id} is now in use.`);
    changed(id);
  }
  const teachers = Object.entries(model.made_from).map(([name, id]) => `${name} model ${id}`);
  const style = model.first_outcome === "refused" ? "" : "primary";
  const button = model.current
    ? model.fallback && action(`Roll back to model ${model.fallback}`, () => change("roll-back"))
    : model.fits && !teachers.length && action("Use this model", () => change("use"), style);
  const fast =
    teachers.length > 0 &&
    `This is a fast form, made from ${teachers.join(", ")}. ` +
      (model.first_outcome === "refused"
        ? "The next training goes on from it."
        : "It scores photos while those are in use, unless the settings ask for the full models.");
  const replaced = model.current && !model.scores && " · Its fast form scores photos.";
  const byHand = model.current && model.outcome !== model.first_outcome && ` · ${model.why}`;
  const unfit = "The project's levels have changed since, so it can't be used. Train a new one.";
  return [
    h(
      "div",
      { class: "pn-row" },
      h(
        "div",
        { class: "pn-grow" },
        h("h2", {}, `${titleOf(model.component)}, model ${model.id}`),
        h("span", {}, h("b", {}, standingOf(model)), byHand, replaced),
      ),
      may("reviewer") && button,
    ),
    fast && h("p", {}, fast),
    !model.fits && h("p", { class: "pn-trouble" }, unfit),
    h(
      "div",
      { class: "pn-section" },
      h("p", { class: "pn-headline" }, model.quality.summary),
      h("p", { class: "pn-faint" }, model.quality.evidence),
    ),
    verdict(model),
    model.notes.length > 0 &&
      section(
        "Notes",
        model.notes.map((note) => h("p", {}, note)),
      ),
    mistakes(model),
    h("div", { class: "pn-columns" }, figures(model), lineage(model)),
  ];
}
