// What the graders say and where they look, and settled fruit that look like the one in sight.

import { cropUrl, get, session } from "../api.js";
import { fill, h } from "../dom.js";
import { levelName, levelsOf, swatch, titleOf } from "../levels.js";
import { faint } from "./evidence.js";
import { CALL, OCCLUSION, subjectOf } from "./steps.js";

// Each costs the server a network's work, so it waits until somebody stays to look.
const DWELL_MS = 400;

export class Aids {
  element = h("div", { class: "review-aids" });
  #timer;
  #item;
  #graded;

  /** `graded` is called when the item in sight, which was never scored, gets its probabilities. */
  constructor(graded) {
    this.#graded = graded;
  }

  show(item) {
    clearTimeout(this.#timer);
    this.#item = item;
    const subject = item?.verdict && !item.fruit.held_out && subjectOf(item);
    fill(this.element);
    if (!(subject in session.questions)) return;
    const [heat, alike] = [h("section"), h("section")];
    fill(this.element, heat, alike);
    this.#timer = setTimeout(() => {
      if (item.confidence === null) this.#grade(item);
      this.#heat(heat, item, subject === CALL ? OCCLUSION : subject);
      this.#lookalikes(alike, item, subject);
    }, DWELL_MS);
  }

  async #grade(item) {
    item.probabilities = await get(`review/fruit/${item.fruit.id}/probabilities`).catch(() => ({}));
    if (item === this.#item) this.#graded();
  }

  #heat(section, { fruit }, attribute) {
    const picture = h("img", {
      src: `/api/review/fruit/${fruit.id}/heat?attribute=${attribute}&t=${Date.now()}`,
      alt: `Where the ${attribute} model looks`,
      title: `The bright parts decided the ${attribute} model's answer (Grad-CAM)`,
      onerror: () => section.remove(),
    });
    const caption = h("figcaption", {}, titleOf(attribute));
    fill(section, h("h3", {}, "It looks at"), h("figure", {}, picture, caption));
  }

  async #lookalikes(section, item, attribute) {
    const heading = h("h3", {}, "Similar fruit ", faint(`(${titleOf(attribute).toLowerCase()})`));
    const figure = ({ photo, xyxy, level: id }) => {
      const level = levelsOf(attribute).find((one) => one.id === id) ?? {};
      const picture = h("img", { src: cropUrl(photo, 160, xyxy, 1.25), alt: "" });
      const caption = h("figcaption", {}, swatch(level), ` ${levelName(attribute, id)}`);
      return h("figure", {}, picture, caption);
    };
    fill(section, heading, faint("Looking…"));
    const path = `review/fruit/${item.fruit.id}/lookalikes`;
    for (let complete = false; !complete && item === this.#item; ) {
      const found = await get(path, { attribute }).catch((error) => ({ error }));
      if (found.error) return fill(section, heading, faint(found.error.message));
      ({ complete } = found);
      const nothing = faint(complete ? "No other photo has a settled answer yet." : "Looking…");
      fill(section, heading, found.fruit.length ? h("div", {}, found.fruit.map(figure)) : nothing);
    }
  }
}
