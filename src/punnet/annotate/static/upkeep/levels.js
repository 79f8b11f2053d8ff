// Each attribute's levels, and the dialogs that change them.

import { may, post, session } from "../api.js";
import { fill, h } from "../dom.js";
import { titleOf } from "../levels.js";
import { outbox } from "../outbox.js";
import { action, choice, field, openDialog, section, table } from "../parts/pieces.js";
import { number } from "../parts/words.js";

const TYPING_MS = 250;

const text = (value = "", maxlength) => h("input", { type: "text", value, maxlength });

/** Says what the change would do as the form is filled in, and makes it on request. */
function changeDialog(title, verb, fields, request) {
  const { body } = openDialog(title, "pn-upkeep-form");
  const effects = h("div", { role: "status" });
  const confirm = action(verb, commit, "primary");
  let [typing, asked] = [0, 0];

  async function preview() {
    const mine = ++asked;
    if (request().name === "") return fill(effects);
    const told = await post("upkeep/levels", { ...request(), dry_run: true }).catch((why) => why);
    if (mine !== asked) return;
    confirm.disabled = !told.effects;
    if (!told.effects) return refuse(told);
    const points = told.effects.map((effect) => h("li", {}, effect));
    fill(effects, h("ul", { class: "pn-points" }, points));
  }

  const refuse = ({ message }) => fill(effects, h("p", { class: "pn-trouble" }, message));

  // Every screen reads the levels once, as it starts.
  async function commit() {
    await outbox.settled();
    await post("upkeep/levels", request()).then(() => location.reload(), refuse);
  }

  body.addEventListener("input", () => {
    confirm.disabled = true;
    asked += 1;
    clearTimeout(typing);
    typing = setTimeout(preview, TYPING_MS);
  });
  confirm.disabled = true;
  const others = h("p", { class: "pn-faint" }, "Other people see it when they reload the page.");
  fill(body, fields, effects, others, h("div", {}, confirm));
  body.querySelector("input, select").focus();
  preview();
}

function wording(level) {
  const [name, definition] = [text(level?.name, 60), text(level?.definition, 500)];
  return {
    fields: [field("Name", name), field("Definition", definition)],
    values: () => ({ name: name.value.trim(), definition: definition.value }),
  };
}

function rename(attribute, level) {
  const { fields, values } = wording(level);
  const request = () => ({ verb: "rename", attribute, level: level.id, ...values() });
  changeDialog(`Rename ${level.name}`, "Rename", fields, request);
}

function add(attribute, inUse, retired) {
  const { fields, values } = wording(retired);
  const places = inUse.map(({ id, name }) => [id, `After ${name}`]);
  const place = choice("Place", [["", "First (lowest)"], ...places]);
  place.value = inUse.at(-1).id;
  const where = () => ({ level: retired?.id, other: place.value || null });
  changeDialog(
    retired ? `Bring back ${retired.name}` : `Add a level to ${titleOf(attribute)}`,
    retired ? "Bring back" : "Add",
    [fields, field("Place", place)],
    () => ({ verb: "add", attribute, ...where(), ...values() }),
  );
}

function retire(attribute, inUse, level) {
  const heirs = inUse
    .filter((one) => one !== level)
    .map(({ id, name }) => [id, `Count as ${name}`]);
  const fate = choice("Its fruit", [["", "Grade them again"], ...heirs]);
  const request = () => ({ verb: "retire", attribute, level: level.id, other: fate.value || null });
  changeDialog(`Retire ${level.name}`, "Retire", field("Its fruit", fate), request);
}

function levelTable(attribute, levels) {
  const inUse = levels.filter((level) => !level.retired);
  const act = (verb, level, run) => {
    const button = action(verb, run);
    button.ariaLabel = `${verb} ${level.name}`;
    return button;
  };
  const actions = (level) =>
    level.retired
      ? act("Bring back", level, () => add(attribute, inUse, level))
      : [
          act("Rename", level, () => rename(attribute, level)),
          inUse.length > 2 && act("Retire", level, () => retire(attribute, inUse, level)),
        ];
  const about = (level) => {
    const heir = inUse.find(({ id }) => id === level.merged_into);
    return level.retired ? `Retired${heir ? `: counts as ${heir.name}` : ""}` : level.definition;
  };
  const row = (level) => [
    [level.name, h("div", { class: "pn-faint" }, about(level))],
    !level.retired && `${number(level.fruit)} fruit`,
    may("admin") && h("div", { class: "pn-row" }, actions(level)),
  ];
  return section(
    titleOf(attribute),
    table(null, levels.map(row)),
    may("admin") && h("div", {}, action("Add a level", () => add(attribute, inUse))),
  );
}

function ripenessRule() {
  const rule = choice("Harvest", [
    ["ripe", "Safe to reach and ripe"],
    ["any", "Safe to reach, at any ripeness"],
  ]);
  const now = session.gate.reach_only ? "any" : "ripe";
  const change = action("Save", save, "primary");
  async function save() {
    await outbox.settled();
    await post("upkeep/reach-only", { reach_only: rule.value === "any" });
    location.reload();
  }
  rule.value = now;
  rule.disabled = !may("admin");
  change.hidden = true;
  rule.addEventListener("change", () => (change.hidden = rule.value === now));
  const about = "While ripeness counts, a fruit with no ripeness grade is skipped.";
  return section(
    "What is harvested",
    h("p", { class: "pn-faint" }, about),
    h("div", { class: "pn-row" }, rule, change),
  );
}

export const levelsPanel = ({ levels }) => [
  h("p", { class: "pn-faint" }, "From lowest to highest. No change here rewrites the history."),
  Object.entries(levels).map((entry) => levelTable(...entry)),
  ripenessRule(),
];
