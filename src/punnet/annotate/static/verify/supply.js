// Leases photos, and gets their suggested boxes while the person is busy with earlier ones.

import { pause, post } from "../api.js";
import { Lease } from "../lease.js";

/** @import { PhotoTask, PhotoView } from "routes" */

const PAGE = 48;
const PHOTOS_A_PAGE = 8;
const RETRY_MS = 2000;

/**
 * Scoring may have queued a model's box as a fruit that nobody has judged.
 * @param {PhotoView} photo
 */
export const undecided = (photo) => photo.fruit.filter(({ state }) => state === "unconfirmed");

/** @param {PhotoView} photo */
const boxCount = (photo) => photo.suggestions.length + undecided(photo).length;

export class Supply {
  /** @type {string | null} */
  trouble = null;
  /** Whether the server had no photo left when it was last asked. */
  dry = false;
  /** @type {PhotoView[]} */
  #ready = [];
  /** The photos of the page in hand. @type {number[]} */
  #inHand = [];
  /** @type {number[]} */
  #skipped = [];
  #lease = new Lease("grid/take-photos", () => this.#renew());
  #visit = 0;
  #filling = -1;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  open() {
    this.close();
    this.#lease.open({});
    this.#fill();
  }

  close() {
    this.#visit += 1;
    [this.#ready, this.#inHand, this.#skipped] = [[], [], []];
    [this.trouble, this.dry] = [null, false];
    this.#lease.close();
  }

  /**
   * Whether waiting longer would add nothing to the next page. A photo with no suggestion ends it:
   * there may be no example yet, and then none of the next photos has one either.
   */
  get full() {
    if (!this.#ready.every(boxCount)) return true;
    return this.#pageLength() < this.#ready.length || this.#ready.length >= PHOTOS_A_PAGE;
  }

  /** Hands over the photos that fill a page, or as many as are ready. */
  nextPage() {
    const photos = this.#ready.splice(0, this.#pageLength());
    this.#inHand = photos.map(({ id }) => id);
    if (!this.dry) this.#fill();
    return photos;
  }

  /**
   * Takes up an earlier page again, as after an undo.
   * @param {number[]} ids
   */
  hold(ids) {
    this.#inHand = ids;
    this.#ready = this.#ready.filter(({ id }) => !ids.includes(id));
  }

  /**
   * Puts a photo of the page in hand first on the next one.
   * @param {PhotoView} photo
   */
  putBack(photo) {
    this.#ready.unshift(photo);
  }

  /** @param {number} id */
  skip(id) {
    this.#skipped.push(id);
  }

  /**
   * @param {string} key
   * @param {number} id
   */
  untilSaved(key, id) {
    this.#lease.untilSaved(key, [id]);
  }

  get #held() {
    return [...this.#inHand, ...this.#skipped, ...this.#ready.map(({ id }) => id)];
  }

  #pageLength() {
    let boxes = 0;
    const over = this.#ready.findIndex((photo) => {
      boxes += boxCount(photo);
      return boxes > PAGE;
    });
    return Math.min(PHOTOS_A_PAGE, over < 0 ? this.#ready.length : Math.max(1, over));
  }

  #renew() {
    if (this.dry) this.#fill();
    else if (this.#filling !== this.#visit) this.#lease.take(0, this.#held).catch(() => {});
  }

  async #fill() {
    const visit = this.#visit;
    if (this.#filling === visit) return;
    this.#filling = visit;
    for (let more = true; more && visit === this.#visit && !this.full; ) {
      try {
        const photo = await this.#fetch();
        if (visit !== this.#visit) return;
        if (photo) this.#ready.push(photo);
        [this.trouble, this.dry, more] = [null, !photo, Boolean(photo)];
        this.#changed();
      } catch (error) {
        this.trouble = /** @type {Error} */ (error).message;
        this.#changed();
        await pause(RETRY_MS);
      }
    }
    if (this.#filling === visit) this.#filling = -1;
  }

  async #fetch() {
    const tasks = /** @type {PhotoTask[] | null} */ (await this.#lease.take(1, this.#held));
    if (!tasks?.length) return null;
    const id = tasks[0].photo;
    try {
      return (await post(`editor/photos/${id}/suggest`)).photo;
    } catch (error) {
      // A photo that the server refuses, such as a damaged one, must not hold up the rest.
      if (/** @type {{status?: number}} */ (error).status === 400) this.skip(id);
      throw error;
    }
  }
}
