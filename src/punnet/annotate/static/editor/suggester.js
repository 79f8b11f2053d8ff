// Keeps the open photo's suggested boxes in step with what the person has said of its fruit.

import { post } from "../api.js";
import { outbox } from "../outbox.js";
import { Look } from "../shared/look.js";

/**
 * @import { Worksheet } from "routes"
 * @typedef {{state: string, xyxy: number[], prediction?: number}} Fruit
 * @typedef {object} Photo
 * @property {number} id
 * @property {Fruit[]} fruit
 * @property {boolean} suggesting
 * @property {boolean} complete
 * @property {boolean} touched
 * @property {(boxes: Worksheet["photo"]["suggestions"], kept?: Fruit) => boolean} adoptSuggestions
 * @typedef {{active: boolean, photo: Photo | null, selected?: Fruit, changed: () => void}} Desk
 */

/**
 * All that suggestions depend on: people's boxes, and the detector's.
 * @param {Photo} photo
 */
function basisOf({ id, fruit }) {
  const own = fruit.map((one) =>
    one.state === "suggested" ? one.prediction : one.state + one.xyxy,
  );
  return `${id} ${own.filter(Boolean).sort()}`;
}

export class Suggester {
  busy = false;
  #desk;
  #arrival;
  #basis = "";

  /**
   * @param {Desk} desk
   * @param {number} lookMs How long it takes to notice a new box.
   */
  constructor(desk, lookMs) {
    this.#desk = desk;
    this.#arrival = new Look(lookMs, () => desk.changed());
  }

  /** Whether a key that answers for every suggestion was pressed in sight of them all. */
  get seen() {
    return !this.#arrival.started || this.#arrival.taken;
  }

  get settled() {
    return !this.busy && (!this.#arrival.started || this.#arrival.over);
  }

  /**
   * Asks again if anything has changed. Edits made meanwhile go together in the next request.
   * @param {() => void} shown Called after each answer.
   */
  async follow(shown) {
    if (this.busy || !this.#due) return;
    this.busy = true;
    try {
      while (this.#due) await this.#ask(shown);
    } catch {
      // Boxing goes on without suggestions, and the next edit asks again.
    }
    this.busy = false;
    this.#desk.changed();
  }

  get #due() {
    const { active, photo } = this.#desk;
    return active && photo?.suggesting && !photo.complete && basisOf(photo) !== this.#basis;
  }

  /** @param {() => void} shown */
  async #ask(shown) {
    await outbox.settled();
    const { photo } = this.#desk;
    if (!photo || !this.#due) return;
    this.#basis = basisOf(photo);
    const sheet = await post(`editor/photos/${photo.id}/suggest`);
    if (photo !== this.#desk.photo || photo.complete) return;
    const unchanged = basisOf(photo) === this.#basis;
    // An untouched photo's selection is the editor's own, and need not outlive a better answer.
    const kept = photo.touched ? this.#desk.selected : undefined;
    if (photo.adoptSuggestions(sheet.photo.suggestions, kept)) this.#arrival.start();
    if (unchanged) this.#basis = basisOf(photo);
    shown();
  }
}
