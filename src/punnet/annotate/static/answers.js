// What can be said of a fruit on the Grade, Grid and Review screens, and the buttons that say it.

import { cropUrl, get } from "./api.js";
import { h } from "./dom.js";
import { keyButton, keyCap } from "./keys.js";
import { ABSTENTION, levelsOf, swatch } from "./levels.js";

// No level's id can start with a colon.
export const NOT_A_FRUIT = { id: ":rejected", name: "Not a fruit", key: "x" };
export const OTHER_ANSWERS = [ABSTENTION, NOT_A_FRUIT];

export const answersTo = (attribute) => [...levelsOf(attribute), ...OTHER_ANSWERS];

export const percent = (share) => `${Math.round(100 * share)}%`;

export const stateChange = (fruit, value) => ({
  kind: "state",
  fruit: fruit.id,
  value,
  parent: fruit.box_parent,
});

/** The change that gives an answer. `inSight` holds what was `suggested` and `seen`. */
export const answerChange = (fruit, attribute, level, inSight) =>
  level === NOT_A_FRUIT.id
    ? stateChange(fruit, "rejected")
    : { kind: "grade", fruit: fruit.id, attribute, level, ...inSight };

export const answerKeys = (answers, give) =>
  answers.map((answer) => ({ keys: [answer.key], label: answer.name, run: () => give(answer) }));

/** A wide button for one answer, with its definition. */
export function levelButton(level, give) {
  return h(
    "button",
    { class: "pn-button pn-level", "data-level": level.id, onclick: () => give(level) },
    h("span", {}, swatch(level), h("b", {}, level.name), h("em"), keyCap(level.key)),
    level.definition && h("small", {}, level.definition),
  );
}

/** Every answer to a question, as buttons. */
export function answerButtons(attribute, give) {
  return h(
    "div",
    { class: "pn-answers" },
    levelsOf(attribute).map((level) => levelButton(level, give)),
    h("div", { class: "pn-strip" }, answerKeys(OTHER_ANSWERS, give).map((key) => keyButton(key))),
  );
}

/** Adds settled crops of each level to its button. Answering doesn't wait for them. */
export async function addExamples(buttons, attribute) {
  const examples = await get("grid/examples", { attribute }).catch(() => ({}));
  for (const button of buttons.querySelectorAll(".pn-level")) {
    const crops = (examples[button.dataset.level] ?? []).map(({ photo, xyxy }) =>
      h("img", { src: cropUrl(photo, 112, xyxy, 1.25), alt: "", title: "An example" }),
    );
    if (crops.length) button.append(h("span", { class: "pn-samples" }, crops));
  }
}
