// Home: the next step, where the project stands in the loop, and how good its models are.

import { get, may } from "../api.js";
import { fill, h } from "../dom.js";
import { addressOf } from "../frame/address.js";
import { levelsOf, titleOf } from "../levels.js";
import { bar, redraw } from "../parts/pieces.js";
import { Poller } from "../parts/poller.js";
import { count, number } from "../parts/words.js";
import { loop } from "./loop.js";

/** @import { Home, Status, Step } from "routes" */

const SPLITS = {
  train: "to learn from (train)",
  val: "to compare models (val)",
  test: "to test them (test)",
  pool: "not drawn yet",
};

/** @param {HTMLElement} root */
export function create(root) {
  const page = h("div", { class: "pn-home" });
  fill(root, page);
  const poller = new Poller(async (/** @type {() => boolean} */ stale) => {
    const home = await get("home");
    if (!stale()) redraw(page, home, () => draw(home));
    return false;
  });
  return { keys: () => [], shown: () => poller.start(), hidden: () => poller.stop() };
}

/** @param {Home} home */
function draw(home) {
  const { status } = home;
  const step = may("reviewer") ? status.next_step : status.labelling_step;
  return [
    loop(home, step),
    nextStep(status, step),
    status.photos > 0 && [models(home), labels(status)],
  ];
}

/**
 * @param {Status} status
 * @param {Step | null} step
 */
function nextStep(
  { next_step: first, labelling_step: labelling, waiting, warnings, enough },
  step,
) {
  const href = step && addressOf(step.tab, step.request);
  const other = labelling?.advice !== step?.advice && labelling;
  return h(
    "section",
    { class: "pn-panel pn-section pn-next" },
    h("h2", {}, "Next step"),
    step && h("a", { class: "pn-button primary", href }, `${step.advice} →`),
    h("p", {}, step ? step.why : "Nothing is waiting to be labelled."),
    step?.advice !== first.advice && faint(`For a reviewer: ${first.advice}.`),
    other &&
      h(
        "p",
        {},
        "The best use of labelling time: ",
        h("a", { href: addressOf(other.tab, other.request), title: other.why }, other.advice),
      ),
    [enough, waiting].flatMap(Object.values).map((text) => h("p", { class: "pn-waiting" }, text)),
    warnings.map((text) => h("p", { class: "pn-trouble", role: "status" }, text)),
  );
}

/** @param {Home} home */
function models({ qualities, certificate }) {
  const rows = Object.entries(qualities).map(([name, { summary, evidence }]) =>
    finding(name === "detector" ? "Finding fruit" : titleOf(name), summary, faint(evidence)),
  );
  const lapse = certificate?.refusal && h("p", { class: "pn-trouble" }, certificate.refusal);
  return h(
    "section",
    { class: "pn-panel pn-section pn-findings" },
    h("h2", {}, "How good the models are"),
    rows.length ? rows : faint("No model has been trained yet."),
    certificate && finding("Certificate", lapse ? null : certificate.headline, lapse),
  );
}

/**
 * @param {string} title
 * @param {string | null} text
 * @param {unknown} note
 */
const finding = (title, text, note) =>
  h("div", {}, h("h3", {}, title), text && h("p", {}, text), note);

/** @param {Status} status */
function labels({ splits, leaked, crops, levels, gained }) {
  const sizes = Object.entries(SPLITS)
    .filter(([name]) => splits[name])
    .map(([name, use]) => `${number(splits[name])} ${use}`);
  return h(
    "section",
    { class: "pn-panel pn-section pn-findings" },
    h("h2", {}, "Labels so far"),
    gained.length > 0 && finding("The last ten minutes of labelling", gained.join(" "), null),
    h(
      "div",
      {},
      faint(`Photos: ${sizes.join(", ")}.`),
      crops > 0 && faint(`Crops of one fruit among them: ${number(crops)}.`),
      leaked > 0 && faint(`Left out for sharing a scene between sets: ${count(leaked, "photo")}.`),
    ),
    Object.entries(levels).map(([attribute, counts]) => balance(attribute, counts)),
  );
}

/**
 * @param {string} attribute
 * @param {Record<string, number>} counts
 */
function balance(attribute, counts) {
  const total = Object.values(counts).reduce((sum, one) => sum + one, 0);
  if (!total) return null;
  /** @param {{id: string, name: string, colour: string}} level */
  const row = ({ id, name, colour }) =>
    h(
      "div",
      { class: "pn-share", style: `--bar: ${colour}` },
      h("span", {}, name),
      bar(counts[id] / total, name),
      h("span", {}, number(counts[id])),
    );
  return h("div", {}, h("h3", {}, titleOf(attribute)), levelsOf(attribute).map(row));
}

/** @param {string} text */
const faint = (text) => h("p", { class: "pn-faint" }, text);
