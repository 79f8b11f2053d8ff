// A stand-in for the routes that saving and the editor call. Its answers have their real types.

/**
 * @import { FruitView, LeasedPhotos, Outcome, Session, Worksheet } from "routes"
 * @typedef {{key: string, changes: any[]}} Edit
 */

const PHOTOS = [1, 2, 3, 4, 5];
/** @type {Omit<Outcome, "key">} */
const SAVED = { status: "saved", message: "", overruled: [] };
const level = (/** @type {string} */ id) => ({ id, name: id, definition: "", aliases: [] });

export class Server {
  /** @type {"up" | "down" | "losing answers"} */
  network = "up";
  name = "Ana";
  /** @type {Edit[]} Those that were saved, each once, as the real server has them. */
  edits = [];
  /** @type {Edit[][]} */
  deliveries = [];
  /** @type {(edit: Edit) => Partial<Outcome> | undefined} Anything but plain "saved". */
  judge = () => undefined;
  /** @type {Record<number, Partial<Worksheet["photo"]>>} What the photos hold, by id. */
  photos = {};
  /** @type {number[]} The photos that are leased to this person. */
  held = [];
  /** Whether the editor is told to ask for suggested boxes after each edit. */
  suggesting = false;
  /** What SAM makes of any prompt. */
  outline = { x: 20, y: 20, width: 50, height: 50, runs: [0, 2500] };

  /** Every saved change, in order. */
  get changes() {
    return this.edits.flatMap(({ changes }) => changes);
  }

  /**
   * @param {string} url
   * @param {{body?: string}} [options]
   */
  fetch = async (url, { body = "{}" } = {}) => {
    const path = url.split("?")[0].replace("/api/", "");
    if (this.network === "down" && path !== "session") throw new TypeError("Failed to fetch");
    const answer = JSON.stringify(this.#answer(path, JSON.parse(body)));
    if (this.network === "losing answers") throw new TypeError("Failed to fetch");
    return { ok: true, json: async () => JSON.parse(answer), blob: async () => ({}) };
  };

  /**
   * @param {string} path
   * @param {any} body
   */
  #answer(path, body) {
    if (path === "session") return this.#session();
    if (path === "edits") return this.#save(body.edits);
    if (path === "editor/take") return this.#take(body);
    if (path.endsWith("/segment")) return this.outline;
    if (path.endsWith("/sam")) return { state: "ready" };
    const photo = path.match(/^editor\/photos\/(\d+)/)?.[1];
    return photo ? this.#worksheet(Number(photo)) : null;
  }

  /** @returns {Omit<Session, "gate">} */
  #session() {
    const questions = { occlusion: { question: "", levels: ["0", "1", "2"].map(level) } };
    return { project: "p", pictures: "p", title: "", name: this.name, role: "admin", questions };
  }

  /**
   * @param {Edit[]} edits
   * @returns {Outcome[]}
   */
  #save(edits) {
    this.deliveries.push(edits);
    return edits.map((edit) => {
      /** @type {Outcome} */
      const outcome = { key: edit.key, ...SAVED, ...this.judge(edit) };
      const known = this.edits.some(({ key }) => key === edit.key);
      if (outcome.status === "saved" && !known) this.edits.push(edit);
      return outcome;
    });
  }

  /**
   * @param {{count: number, keep: number[], skipped: number[]}} asked
   * @returns {LeasedPhotos}
   */
  #take({ count, keep, skipped }) {
    const done = this.changes.filter(({ kind }) => kind === "complete").map(({ photo }) => photo);
    const fresh = PHOTOS.filter((id) => ![...keep, ...skipped, ...done].includes(id));
    const tasks = fresh.slice(0, count).map((photo) => ({ photo, why: "It has no boxes" }));
    this.held = [...new Set([...keep, ...tasks.map(({ photo }) => photo)])].sort();
    const counts = { photos: PHOTOS.length, complete: done.length };
    return { tasks, held: this.held, lease_minutes: 10, browse: 1, ...counts };
  }

  /**
   * @param {number} id
   * @returns {Worksheet}
   */
  #worksheet(id) {
    const file = { id, name: `${id}.jpg`, hash: "", width: 800, height: 600 };
    const labels = { complete: false, fruit: [], suggestions: [], ...this.photos[id] };
    return {
      photo: {
        ...file,
        split: "train",
        crop: false,
        predicted_grades: {},
        confidences: {},
        ...labels,
      },
      suggested_grades: {},
      suggested_masks: {},
      holder: null,
      suggesting: this.suggesting,
      previous: id === 1 ? PHOTOS.length : id - 1,
      next: (id % PHOTOS.length) + 1,
    };
  }
}

/**
 * A confirmed fruit of photo 1, whose box was made by the edit `parent`.
 *
 * @param {number} id
 * @param {FruitView["xyxy"]} xyxy
 * @returns {FruitView}
 */
export function fruit(id, xyxy, parent = "import") {
  const place = { photo: 1, photo_name: "1.jpg", width: 800, height: 600, held_out: false };
  const labels = { grades: {}, mask: null, mask_parent: null, box_parent: parent };
  return { id, key: null, xyxy, state: "confirmed", unaided: false, ...place, ...labels };
}
