// A menu of the sites, which shows only once there are several.

import { get } from "../api.js";
import { options } from "../dom.js";
import { choice, redraw } from "../parts/pieces.js";

export class SiteMenu {
  /** @type {HTMLSelectElement} */
  element = Object.assign(choice("Site", []), { hidden: true });
  /** @type {string | null} */
  #chosen = null;
  #any;

  /** @param {string} [any] The words for no site in particular. Without, one is always chosen. */
  constructor(any) {
    this.#any = any;
    this.element.addEventListener("input", () => {
      this.#chosen = this.element.value || null;
    });
  }

  get chosen() {
    return this.#chosen;
  }

  /** @param {string | number | null | undefined} name */
  set chosen(name) {
    this.#chosen = name ? String(name) : null;
    this.element.value = this.#chosen ?? "";
  }

  /** Lists the sites that have photos in the project. */
  async load() {
    const names = (await get("sites")).filter(({ photos }) => photos > 0).map(({ name }) => name);
    const several = names.length > 1;
    const pairs = [...(this.#any ? [["", this.#any]] : []), ...names.map((name) => [name, name])];
    redraw(this.element, pairs, () => options(pairs));
    if (!(this.#any || names.includes(this.#chosen ?? "")))
      this.#chosen = several ? names[0] : null;
    this.element.value = this.#chosen ?? "";
    this.element.hidden = !(several || this.#chosen);
  }
}
