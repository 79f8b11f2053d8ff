// Edits wait here, and in localStorage, until the server has committed them, in order.

import { pause, post, session, storagePrefix } from "./api.js";
import { refusals } from "./shared/refusals.js";

const PREFIX = `${storagePrefix}edit:`;
const EDITS_PER_REQUEST = 100;
const BYTES_PER_REQUEST = 4_000_000;
const KEEPALIVE_BYTES = 60_000; // Browsers refuse a larger request from a closing page.
const RETRY_MS = 500;
const TIMEOUT_MS = 15_000;

export const newKey = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("");

/** Fires "change" when `waiting` or `trouble` does, and "outcome" as each edit is answered. */
class Outbox extends EventTarget {
  trouble = null;
  /** The outcomes since the page loaded that were not "saved", for screens that start later. */
  unsaved = [];
  #queue = [];
  #order = 0;
  #sending = false;

  constructor() {
    super();
    addEventListener("pagehide", () => this.#partingShot());
    addEventListener("beforeunload", (event) => {
      if (this.#queue.some((item) => !item.stored)) event.preventDefault();
    });
    addEventListener("focus", () => this.#takeOver());
    this.#takeOver();
  }

  get waiting() {
    return this.#queue.length;
  }

  /** The edits not yet answered, oldest first. */
  get pending() {
    return this.#queue.map((item) => JSON.parse(item.text));
  }

  /** Queues one edit and returns its key. `extra` may hold `key`, `ruling` and `note`. */
  save(changes, extra = {}) {
    this.#takeOver();
    const edit = { key: newKey(), changes, ...extra };
    this.#order = Math.max(this.#order + 1, Date.now());
    const item = { slot: `${PREFIX}${this.#order}:${edit.key}`, text: JSON.stringify(edit) };
    try {
      localStorage.setItem(item.slot, item.text);
      item.stored = true;
    } catch {
      // Storage is full. The edit is still sent, and leaving the page asks first.
    }
    this.#queue.push(item);
    this.dispatchEvent(new Event("change"));
    this.#send();
    return edit.key;
  }

  /** Resolves once nothing is waiting, so that what is read next includes every edit. */
  async settled() {
    while (this.waiting) {
      await new Promise((resolve) => this.addEventListener("change", resolve, { once: true }));
    }
  }

  // Edits that another tab left waiting go first, or they would later replace newer answers.
  // If that tab is still open it sends them too, and each is stored once.
  #takeOver() {
    const queued = new Set(this.#queue.map(({ slot }) => slot));
    const left = Object.keys(localStorage)
      .filter((slot) => slot.startsWith(PREFIX) && !queued.has(slot))
      .sort()
      .map((slot) => ({ slot, text: localStorage.getItem(slot), stored: true }))
      .filter(({ text }) => text);
    if (!left.length) return;
    this.#queue.push(...left);
    this.#order = Math.max(this.#order, parseInt(left.at(-1).slot.slice(PREFIX.length)));
    this.dispatchEvent(new Event("change"));
    this.#send();
  }

  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    while (this.waiting) {
      try {
        const delivery = this.#delivery(BYTES_PER_REQUEST);
        const outcomes = await post("edits", delivery, { signal: AbortSignal.timeout(TIMEOUT_MS) });
        this.trouble = null;
        for (const outcome of outcomes) {
          const { slot, text } = this.#queue.shift();
          localStorage.removeItem(slot);
          if (outcome.status === "saved") refusals.supersede(JSON.parse(text));
          else {
            this.unsaved.push(outcome);
            refusals.add(JSON.parse(text), outcome);
          }
          this.dispatchEvent(new CustomEvent("outcome", { detail: outcome, cancelable: true }));
        }
      } catch (error) {
        this.trouble = error.message;
      }
      this.dispatchEvent(new Event("change"));
      if (this.trouble) await pause(RETRY_MS);
    }
    this.#sending = false;
  }

  #delivery(bytes) {
    const edits = [];
    for (const { text } of this.#queue.slice(0, EDITS_PER_REQUEST)) {
      bytes -= text.length;
      if (bytes < 0 && edits.length) break;
      edits.push(JSON.parse(text));
    }
    return { project: session.project, author: session.name, edits };
  }

  // What this doesn't deliver is still in storage for the next visit.
  #partingShot() {
    if (!this.waiting) return;
    post("edits", this.#delivery(KEEPALIVE_BYTES), { keepalive: true }).catch(() => {});
  }
}

export const outbox = new Outbox();
