// The one part of Upkeep that Gradio's components can't draw: photos to enlarge and tick.

import { fill, h, notify } from "../dom.js";
import { duplicatesPanel } from "./duplicates.js";

/** @param {HTMLElement} root */
export function create(root) {
  const { element, refresh } = duplicatesPanel();
  fill(root, h("div", { class: "pn-panel" }, element));
  return { keys: () => [], shown: () => refresh().catch((error) => notify(error.message)) };
}
