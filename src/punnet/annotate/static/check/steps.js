// The steps of checking a run: draw photos, label them, read the figures, adapt.

import { may, pictureUrl, post } from "../api.js";
import { h } from "../dom.js";
import { addressOf } from "../frame/address.js";
import { levelName, titleOf } from "../levels.js";
import { action, table } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { siteBox } from "./site-box.js";

/** @import { Check, JobDetail } from "routes" */

/**
 * What the steps ask of their screen.
 * @typedef {object} Guide
 * @property {(asked: {site?: string, more?: boolean}) => Promise<unknown>} begin
 * @property {(photo: number, unfinished: boolean) => void} label
 * @property {(job: number) => void} adapting
 * @property {HTMLElement} jobLine
 */

const THUMBNAIL = 320;
const ADAPT_MINUTES = 5;

/**
 * @param {string} title
 * @param {boolean} reached
 * @param {unknown[]} parts
 */
const step = (title, reached, ...parts) =>
  h(
    "li",
    { class: "pn-panel pn-section", "aria-disabled": String(!reached) },
    h("h3", {}, title),
    parts,
  );

/** @param {string} text */
const hint = (text) => h("p", { class: "pn-faint" }, text);

/**
 * @param {Check} check
 * @param {Guide} guide
 */
export const steps = (check, guide) =>
  [drawing, labelling, reading, adapting].map((one) => one(check, guide));

/**
 * @param {Check} check
 * @param {Guide} guide
 */
function drawing({ site, named, photos }, { begin }) {
  const title = "1. Say where the photos are from";
  if (!may("reviewer")) {
    return step(
      title,
      true,
      hint(photos.length ? `From ${site}.` : "A reviewer starts the check."),
    );
  }
  const box = siteBox("Farm, house or camera");
  box.input.value = named ? (site ?? "") : "";
  const label = photos.length ? "Set the site" : "Draw photos at random";
  const go = action(label, () => begin({ site: box.input.value }), photos.length ? "" : "primary");
  box.input.addEventListener("keydown", ({ key }) => key === "Enter" && go.click());
  return step(
    title,
    true,
    h("div", { class: "pn-row" }, box.element, go),
    !named && hint("Name a new place, and the check holds for its later photos too."),
  );
}

/**
 * @param {Check} check
 * @param {Guide} guide
 */
function labelling({ photos }, { label }) {
  const left = photos.filter(({ complete }) => !complete);
  const [first] = left.toSorted((a, b) => Number(a.unaided) - Number(b.unaided));
  const unaided = photos.filter((photo) => photo.unaided).length;
  const tiles = photos.map(({ id, name, complete }) =>
    h(
      "button",
      { "aria-label": `Open ${name}`, title: name, onclick: () => label(id, left.length > 0) },
      h("img", { src: pictureUrl(id, THUMBNAIL), alt: "" }),
      complete && h("span", {}, "✓"),
    ),
  );
  const advice =
    "Correct the suggestions, box what was missed, grade the ripeness and mark each photo " +
    `complete.${unaided ? ` In ${unaided} of them nothing is suggested: they will judge the adapted models.` : ""}`;
  return step(
    "2. Box every fruit in a few of them",
    photos.length > 0,
    photos.length > 0 && h("div", { class: "pn-check-photos" }, tiles),
    first && [
      hint(advice),
      left.some((photo) => photo.model_labelled) &&
        hint("Where a model has marked a photo complete, press Reopen and complete it yourself."),
      h(
        "div",
        {},
        action(`Label ${count(left.length, "photo")}`, () => label(first.id, true), "primary"),
      ),
    ],
  );
}

/**
 * @param {Check} check
 * @param {Guide} guide
 */
function reading({ figures, more, photos }, { begin }) {
  const title = "3. See how far the counts are off";
  if (!figures) return step(title, false);
  const rows = Object.entries(figures.counts).map(([name, { found, value, low, high }]) => [
    name === "fruit" ? "All fruit" : levelName("ripeness", name.replace("ripeness_", "")),
    number(found),
    h("b", {}, number(value)),
    `${number(low)} to ${number(high)}`,
  ]);
  const offer = more && may("reviewer") && photos.every(({ complete }) => complete);
  return step(
    title,
    true,
    h("p", {}, figures.words),
    table(["", "The models count", "Corrected", "Range"], rows),
    rows.length === 1 &&
      hint("Grade the ripeness in those photos to have those counts corrected too."),
    offer &&
      h(
        "div",
        {},
        action("Draw more, for narrower ranges", () => begin({ more: true })),
      ),
  );
}

/**
 * @param {Check} check
 * @param {Guide} guide
 */
function adapting({ figures, site, named, outdated, teaches }, guide) {
  const title = "4. Adapt the models to this site";
  if (!figures || !may("reviewer")) return step(title, false);
  const minutes = h("input", { type: "number", value: ADAPT_MINUTES, min: 1, required: true });
  async function adapt() {
    if (!minutes.reportValidity()) return;
    guide.adapting(await post("sites/adapt", { site, minutes: Number(minutes.value) }));
  }
  const offer = [
    hint("They learn from these photos, and are put in use only if no site is shown to be worse."),
    h(
      "div",
      { class: "pn-row" },
      action("Adapt", adapt, outdated ? "" : "primary"),
      h("label", { class: "pn-row" }, "for", minutes, "minutes"),
    ),
  ];
  const lack = named ? "These photos hold too few fruit to learn from." : "Name the site first.";
  const href = addressOf("score", { site: named ? site : null });
  const again = h("a", { class: "pn-button primary", href }, "Score again");
  return step(
    title,
    true,
    named && teaches ? offer : hint(lack),
    guide.jobLine,
    outdated && h("div", { class: "pn-row" }, again, "The models have changed since this run."),
  );
}

/**
 * How a training ended.
 * @param {JobDetail} job
 */
export function adapted({ id, cycle, result }) {
  const models = /** @type {{component: string, outcome: string}[]} */ (result?.models ?? []);
  const said = models.map(
    ({ component, outcome }) =>
      `${titleOf(component)}: ${outcome === "refused" ? "held back" : "put in use"}.`,
  );
  const why = h("a", { class: "pn-button", href: addressOf("jobs", { job: id }) }, "See why");
  const what = cycle?.site ? `Last adapted to ${cycle.site}.` : "Trained.";
  return result && h("p", {}, [what, ...said].join(" "), " ", why);
}
