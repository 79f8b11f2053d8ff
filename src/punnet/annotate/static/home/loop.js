// The loop's stages in a row, each with where it stands. The next step's stage is marked.

import { h } from "../dom.js";
import { addressOf } from "../frame/address.js";
import { screenNamed } from "../frame/menu.js";
import { count, number } from "../parts/words.js";

/** @import { Home, Step } from "routes" */

/** @type {Record<string, string>} */
const STAGE_OF = { jobs: "models", verify: "editor", grid: "grade" };

/**
 * @param {Home} home
 * @param {Step | null} step
 */
export function loop({ status, certificate }, step) {
  const { photos, crops, complete, fruit, review_open: queued } = status;
  const ungraded = Object.values(status.ungraded);
  const grades = ungraded.reduce((sum, left) => sum + fruit - left, 0);
  const models = Object.keys(status.models).length;
  const stages = [
    ["photos", "Add photos", photos && count(photos, "photo")],
    ["editor", "Box", photos > crops && `${number(complete)} of ${number(photos - crops)} done`],
    ["grade", "Grade", fruit && `${number(grades)} of ${number(fruit * ungraded.length)} grades`],
    ["models", "Train", status.waiting.training ? "Training…" : models && `${models} in use`],
    ["score", "Score", status.scored && "Scores are ready"],
    ["review", "Review", queued ? `${number(queued)} waiting` : status.scored && "None waiting"],
    ["policy", "Certify", certificate && (certificate.refusal ? "Lapsed" : "In force")],
  ];
  const current = step && (STAGE_OF[step.tab] ?? step.tab);
  const items = stages.map(([screen, title, state]) => {
    const href = screenNamed(String(screen))?.listed && addressOf(String(screen));
    const marks = { href, "aria-current": screen === current && "step", "data-begun": !!state };
    return h("li", {}, h("a", marks, h("b", {}, title), h("span", {}, state || "Not yet")));
  });
  return h("ol", { class: "pn-loop", "aria-label": "The loop" }, items);
}
