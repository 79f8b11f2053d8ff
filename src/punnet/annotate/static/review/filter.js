// Which part of the queue is being worked through. The address holds the choice.

import { get } from "../api.js";
import { h, options } from "../dom.js";
import { redraw } from "../parts/pieces.js";
import { number } from "../parts/words.js";
import { goTo } from "../shell.js";

/** @typedef {{reason?: string, run?: number, fruit?: number}} Wanted */

/** @type {Record<string, string>} */
const REASONS = {
  "manual-vs-gate": "People differ from the policy or plan",
  "annotators-disagree": "People disagree",
  audit: "Random checks",
  certificate: "Checks for a certificate",
  "suspect-label": "Suspect labels",
  uncertain: "The model is unsure",
  unfamiliar: "Unfamiliar photos",
  thinning: "Changed thinning plans",
};

/** @param {unknown} value */
const isId = (value) => Number.isSafeInteger(value) && Number(value) > 0;

/**
 * What an address asks for. One that was mistyped asks for everything.
 *
 * @param {Wanted} request
 * @returns {Wanted}
 */
export function wantedBy({ reason, run, fruit }) {
  if (isId(fruit)) return { fruit };
  if (isId(run)) return { run };
  return reason && Object.hasOwn(REASONS, reason) ? { reason } : {};
}

export class ReasonFilter {
  /** @type {HTMLSelectElement} */
  element = h("select", { "aria-label": "Reason", onchange: () => this.#chosen() });
  /** @type {Record<string, number>} */
  #counts = {};
  /** @type {Wanted} */
  #wanted = {};

  /** @param {Wanted} wanted */
  show(wanted) {
    this.#wanted = wanted;
    this.#draw();
  }

  async recount() {
    this.#counts = await get("review/reasons").catch(() => this.#counts);
    this.#draw();
  }

  #chosen() {
    // Or the next answer's key would choose another reason.
    this.element.blur();
    goTo("review", { reason: this.element.value });
  }

  #draw() {
    const { reason = "", run, fruit } = this.#wanted;
    const linked = fruit ? `Fruit ${fruit}` : run && `Doubts of scoring run ${run}`;
    const pairs = Object.entries(REASONS)
      .filter(([id]) => this.#counts[id] > 0 || id === reason)
      .map(([id, name]) => [id, id === reason ? name : `${name} (${number(this.#counts[id])})`]);
    const all = [["", "Every reason"], ...(linked ? [["linked", linked]] : []), ...pairs];
    redraw(this.element, all, () => options(all));
    this.element.value = linked ? "linked" : reason;
  }
}
