// An import's plan as a form: what is read and as what, and the questions that it waits for.

import { get, session } from "../api.js";
import { fill, h, notify } from "../dom.js";
import { levelName, levelsOf, swatch, titleOf } from "../levels.js";
import { action, choice, section, table } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { pictures } from "./pictures.js";

/** @import { JobDetail } from "routes" */

/**
 * @typedef {{name: string, count: number, means: string | null, told: boolean, doubt: string}} Meaning
 * @typedef {{key: string, question: string, options: Record<string, string>, answer: string | null}} Choice
 * @typedef {{name: string, count: number, read_as: string | null}} FileUse
 * @typedef {object} Plan
 * @property {FileUse[]} files
 * @property {string[]} skip
 * @property {Meaning[]} classes
 * @property {Meaning[]} flags
 * @property {Choice[]} choices
 * @property {number} complete
 * @property {Record<string, number>} open
 */

const COLOURS = ["#56b4e9", "#f0e442", "#e69f00", "#cc79a7", "#009e73", "#d55e00", "#0072b2"];
const FILES_SHOWN = 200;

/**
 * What a class or flag means, in words.
 *
 * @param {string | null} means
 * @param {string} [none] The words for "none".
 */
export function meaningText(means, none = "Fruit with no grade") {
  if (means === null) return "Not settled";
  if (means === "ignore") return "Not a fruit: ignore";
  if (means === "none") return none;
  const [attribute, level] = means.split(":");
  const name = attribute in session.questions ? levelName(attribute, level) : level;
  return `${titleOf(attribute)}: ${name}`;
}

/**
 * A form that Enter submits from any of its controls, menus included.
 *
 * @param {string} style
 * @param {() => unknown} submit
 * @param {unknown[]} children
 */
export function enterForm(style, submit, ...children) {
  let busy = false;
  const form = h("form", { class: style, tabindex: -1 }, children);
  form.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
    const target = /** @type {Element} */ (event.target);
    if (event.key !== "Enter" || event.isComposing || target.matches("button, summary, a")) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  });
  form.addEventListener("submit", async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await submit();
    } catch (error) {
      notify(/** @type {Error} */ (error).message, { lasting: true });
    }
    busy = false;
  });
  return form;
}

/**
 * @param {JobDetail} job A preview of an upload, or an import that stopped to ask.
 * @param {(verb: string, body?: object) => Promise<unknown>} ask Posts to one of the job's routes.
 * @param {unknown} counts What the preview found.
 */
export function planForm(job, ask, counts) {
  const plan = /** @type {Plan | undefined} */ (job.result?.plan);
  if (!plan) return h("p", {}, "This import is from an earlier version. Add its files again.");
  const isPreview = job.state === "done";
  const classes = plan.classes.map((one) => meaningMenu("Class", one));
  const flags = plan.flags.map((one) => meaningMenu("Flag", one, "Nothing"));
  const choices = plan.choices.map(choiceMenu);
  const files = fileRows(plan);
  const skip = () => files.filter(({ tick }) => tick && !tick.checked).map(({ name }) => name);
  const filesChanged = () => String(skip().sort()) !== String(plan.skip.toSorted());
  // Other files or answers may give other boxes, and those should be seen first.
  const isStale = () =>
    filesChanged() || choices.some(({ one, menu }) => changed(one.answer, menu));
  const shown = h("div", { class: "pn-plan-pictures" });
  const button = h("button", { class: "pn-button primary" });
  const recount = action("Update the counts", () => submit(true));
  /** @type {import("routes").Sample[]} */
  let samples = [];

  function update() {
    const stale = isPreview && isStale();
    button.textContent = stale ? "Update the plan" : "Import";
    const remapped = [...classes, ...flags].some(({ one, menu }) => changed(one.means, menu));
    recount.hidden = !isPreview || stale || !remapped;
    for (const { menu } of [...classes, ...flags, ...choices]) menu.required = !stale;
    fill(shown, pictures(samples, lookOf));
  }

  /** @param {string} name */
  function lookOf(name) {
    const at = classes.findIndex(({ one }) => one.name === name);
    return { colour: COLOURS[at % COLOURS.length], ignored: classes[at]?.menu.value === "ignore" };
  }

  /** @param {boolean} dryRun */
  function submit(dryRun) {
    const told = [...classes, ...flags].filter(
      ({ one, menu }) => one.told || changed(one.means, menu),
    );
    const answered = choices.filter(({ menu }) => menu.value);
    return ask(isPreview ? "confirm" : "resume", {
      class_map: Object.fromEntries(told.map(({ one, menu }) => [one.name, menu.value])),
      choices: Object.fromEntries(answered.map(({ one, menu }) => [one.key, menu.value])),
      skip: skip(),
      dry_run: dryRun,
    });
  }

  const asked = (/** @type {boolean} */ open) =>
    choices
      .filter(({ one }) => (one.answer === null) === open)
      .map(({ one, menu }) => h("label", { class: "pn-field" }, one.question, menu));
  const questions = [
    asked(true).length > 0 && section("To be settled", asked(true)),
    meaningTable("What does each class mean?", classes, ({ name }) => swatch(lookOf(name))),
    meaningTable("What does each flag mean?", flags, () => null),
    (asked(false).length > 0 || plan.complete > 0) &&
      section("How the labels are taken", asked(false), completeness(plan)),
    fileTable(plan, files),
  ];
  const form = enterForm(
    "pn-plan",
    () => submit(isPreview && isStale()),
    h("div", { class: "pn-stack" }, questions),
    h("div", { class: "pn-stack" }, shown, counts),
    h(
      "div",
      { class: "pn-row pn-plan-buttons" },
      button,
      recount,
      isPreview && action("Discard", () => ask("discard")),
      h("span", { class: "pn-faint" }, "Nothing is in the project yet."),
    ),
  );
  form.addEventListener("change", update);
  update();
  queueMicrotask(() => {
    const open = form.querySelector("select:invalid");
    (open ?? form).focus({ preventScroll: !open });
  });
  if (isPreview) {
    get(`jobs/${job.id}/samples`).then(
      (found) => {
        samples = found;
        update();
      },
      (error) => fill(shown, error.message),
    );
  }
  return form;
}

/**
 * @param {string | null} before
 * @param {HTMLSelectElement} menu
 */
const changed = (before, menu) => menu.value !== (before ?? "");

/**
 * @param {string} label
 * @param {string[][]} pairs
 * @param {string | null} value
 * @returns {HTMLSelectElement}
 */
function menuOf(label, pairs, value) {
  const menu = choice(label, value === null ? [["", "Choose…"], ...pairs] : pairs);
  menu.value = value ?? "";
  return menu;
}

/**
 * @param {string} kind
 * @param {Meaning} one
 * @param {string} [none]
 */
function meaningMenu(kind, one, none) {
  const levels = Object.keys(session.questions).flatMap((attribute) =>
    levelsOf(attribute).map((/** @type {{id: string}} */ { id }) => `${attribute}:${id}`),
  );
  const pairs = ["none", "ignore", ...levels].map((means) => [means, meaningText(means, none)]);
  return { one, menu: menuOf(`${kind} ${one.name}`, pairs, one.means) };
}

/** @param {Choice} one */
const choiceMenu = (one) => ({
  one,
  menu: menuOf(one.question, Object.entries(one.options), one.answer),
});

/**
 * @param {string} title
 * @param {{one: Meaning, menu: HTMLSelectElement}[]} menus
 * @param {(one: Meaning) => unknown} mark
 */
function meaningTable(title, menus, mark) {
  const rows = menus.map(({ one, menu }) => [
    [mark(one), one.name, one.doubt && h("div", { class: "pn-trouble" }, one.doubt)],
    number(one.count),
    menu,
  ]);
  return rows.length > 0 && section(title, table(null, rows));
}

/** @param {Plan} plan */
function completeness({ complete, open }) {
  const lines = [
    `Complete, so fit to teach a detector: ${count(complete, "photo")}.`,
    ...Object.entries(open).map(([why, photos]) => `${count(photos, "photo")} left open: ${why}.`),
  ];
  return lines.map((line) => h("p", { class: "pn-faint" }, line));
}

/**
 * Files that are read, and those that the user left out, have a tick.
 *
 * @param {Plan} plan
 */
function fileRows({ files, skip }) {
  const tickFor = (/** @type {string} */ name, /** @type {boolean} */ checked) =>
    /** @type {HTMLInputElement} */ (h("input", { type: "checkbox", checked, value: name }));
  const left = skip.map((name) => ({ name, use: "left out", tick: tickFor(name, false) }));
  const listed = files
    .filter(({ name, read_as: use }) => use || !skip.includes(name))
    .toSorted((a, b) => Number(a.read_as === "photos") - Number(b.read_as === "photos"))
    .map(({ name, count: many, read_as: use }) => ({
      name,
      use: (use ?? "unused") + (many > 1 ? ` (${number(many)})` : ""),
      tick: use ? tickFor(name, true) : null,
    }));
  return [...left, ...listed];
}

/**
 * @param {Plan} plan
 * @param {ReturnType<typeof fileRows>} files
 */
function fileTable(plan, files) {
  const unused = plan.files.reduce((sum, one) => sum + (one.read_as ? 0 : one.count), 0);
  const rows = files
    .slice(0, FILES_SHOWN)
    .map(({ name, use, tick }) => [h("label", { class: "pn-row" }, tick, name), use]);
  const more = files.length - rows.length;
  return (
    rows.length > 0 &&
    section(
      unused > 0 ? `Files (${number(unused)} unused)` : "Files",
      table(null, rows),
      more > 0 && h("p", { class: "pn-faint" }, `And ${count(more, "more row")}.`),
    )
  );
}
