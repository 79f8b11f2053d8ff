// The fruit that one policy takes and the other does not.

import { cropUrl } from "../api.js";
import { h } from "../dom.js";
import { redraw } from "../parts/pieces.js";
import { number } from "../parts/words.js";
import { reasonName } from "../score/words.js";

const CROP = 160;
// Cutting pictures is slow work for the server, so it waits until the slider rests.
const REST_MS = 250;

function example({ photo, xyxy, reasons, safe }) {
  const picture = h("img", { alt: "", "data-src": cropUrl(photo, CROP, xyxy) });
  const truth = safe !== null && h("b", {}, safe ? "✓ safe" : "✕ unsafe");
  const why = reasons.map(reasonName);
  return h("figure", { title: why.join(", ") }, picture, h("figcaption", {}, truth, why[0]));
}

export class Flips {
  #count = h("h3");
  #wall = h("div", { class: "pn-flips" });
  #title;
  #timer;

  constructor(title) {
    this.#title = title;
    this.element = h("section", { class: "pn-section" }, this.#count, this.#wall);
  }

  show({ count, examples }) {
    const shown = examples.length ? `${examples.length} shown` : "none shown until they are judged";
    const part = examples.length < count ? ` (${shown})` : "";
    this.#count.textContent = `${this.#title}: ${number(count)}${part}`;
    redraw(this.#wall, examples, () => examples.map(example));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      for (const img of this.#wall.querySelectorAll("img:not([src])")) img.src = img.dataset.src;
    }, REST_MS);
  }
}
