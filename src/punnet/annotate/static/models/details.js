// One model: why it is or isn't in use, where it came from, and how it does.

import { may, post } from "../api.js";
import { h, notify } from "../dom.js";
import { titleOf } from "../levels.js";
import { action, section, table } from "../parts/pieces.js";
import { duration, when } from "../parts/words.js";
import { figures, mistakes } from "./figures.js";

export function standingOf({ current, outcome }) {
  if (current) return "✓ In use";
  return outcome === "refused" ? "✕ Held back" : "Not in use";
}

function plain(value) {
  if (value === null) return "none";
  if (Array.isArray(value)) return value.map(plain).join(", ");
  if (typeof value === "number")
    return String(Number.isInteger(value) ? value : +value.toPrecision(3));
  return typeof value === "string" ? value : JSON.stringify(value);
}

function thresholds({ confidence, nms_iou: iou, overridden }) {
  const source = (name) => (overridden.includes(name) ? " (set in punnet.toml)" : "");
  return [
    ["Confidence", `from ${confidence}${source("confidence")}`],
    ["Suppression", `above IoU ${iou}${source("nms_iou")}`],
  ];
}

function lineage(model, choose) {
  const recipe = Object.entries(model.recipe).map(
    ([name, value]) => `${name.replaceAll("_", " ")} ${plain(value)}`,
  );
  const parent = model.parent && action(`Model ${model.parent}`, () => choose(model.parent));
  const rows = [
    ["Made", when(model.created) + (model.seconds ? `, in ${duration(model.seconds)}` : "")],
    ["Network", `${model.architecture}, ${model.input_size} px`],
    ...(model.component === "detector" ? thresholds(model) : []),
    ["Snapshot", model.snapshot ? String(model.snapshot) : "None"],
    ["Parent", parent || "None"],
    ["Starting weights", model.starting_weights],
    ["Seed", String(model.seed)],
    ["Recipe", recipe.join(" · ")],
  ];
  return section("Lineage", table(null, rows));
}

/** `choose(id)` shows a model, as the server now has it. */
export function details(model, models, choose) {
  async function change(verb) {
    const id = await post(`models/${model.id}/${verb}`);
    notify(`Model ${id} is now in use.`);
    await choose(id);
  }
  const hasRival = models.some(
    ({ id, component }) => component === model.component && id !== model.id,
  );
  const button = model.current
    ? hasRival && action("Roll back", () => change("roll-back"))
    : action("Use this model", () => change("use"), model.outcome === "refused" ? "" : "primary");
  return [
    h(
      "div",
      { class: "pn-row" },
      h(
        "div",
        { class: "pn-grow" },
        h("h2", {}, `${titleOf(model.component)}, model ${model.id}`),
        h("span", {}, h("b", {}, standingOf(model)), ` · ${model.why.replace(/^Held back: /, "")}`),
      ),
      may("reviewer") && button,
    ),
    model.notes.length > 0 &&
      section(
        "Notes",
        model.notes.map((note) => h("p", {}, note)),
      ),
    h("div", { class: "pn-columns" }, figures(model), lineage(model, choose)),
    mistakes(model),
  ];
}
