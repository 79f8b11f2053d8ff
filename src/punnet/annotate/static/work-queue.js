// The leased fruit that a person goes through one at a time, topped up before it runs out.

import { pause } from "./api.js";
import { Lease } from "./lease.js";
import { outbox } from "./outbox.js";

const RETRY_MS = 500;
// On a renewal, all but these go back, so that newer picks and suggestions take their place.
const HEAD = 8;
const PACE_MS = 5000;
const MAX_PACE = 150;

const idOf = (item) => item.id ?? item.fruit.id;

/** Fires "change" when `items`, `state` or `trouble` does, and "renew" now and then. */
export class WorkQueue extends EventTarget {
  /** Each has a `fruit`. The first is the one to show. */
  items = [];
  skipped = [];
  /** "loading", or "dry" when the server has nothing more. */
  state = "loading";
  trouble = null;
  #lease;
  #depth;
  #moves = [];
  #moved = new Set();
  #busy = false;
  #again = false;
  #resume;
  #ready;

  /** `depth()` is how many to hold at rest. A quick worker gets more. */
  constructor(path, depth) {
    super();
    this.#depth = depth;
    this.#lease = new Lease(path, () => {
      this.#fetch(this.#pace < 2 * HEAD ? HEAD : Infinity);
      this.dispatchEvent(new Event("renew"));
    });
    // A saved answer can open new work, such as a call that the gate now disagrees with.
    outbox.addEventListener("change", () => {
      if (!outbox.waiting && this.state === "dry" && !this.items.length) this.#fetch();
    });
  }

  get current() {
    return this.items[0];
  }

  /** Starts afresh once `ready`, at the fruit last shown if that still needs an answer. */
  open(subject, ready) {
    this.close();
    this.#ready = ready;
    this.#lease.open(subject);
    this.#fetch();
    this.#changed();
  }

  close() {
    this.#resume = this.current ? idOf(this.current) : this.#resume;
    Object.assign(this, { items: [], skipped: [], state: "loading" });
    this.#lease.close();
  }

  /** Takes out an item that the edit `key` answers. */
  finish(item, key) {
    this.#lease.untilSaved(key, [idOf(item)]);
    this.#remove(item);
    this.#moveOn();
  }

  skip() {
    if (!this.current) return;
    this.skipped.push(this.current);
    this.#remove(this.current);
    this.#moveOn();
  }

  /** Keeps an item that was answered in vain from coming straight back. */
  setAside(item) {
    if (!this.items.some((one) => idOf(one) === idOf(item))) this.skipped.push(item);
    this.#changed();
  }

  /** Brings back the last `count` skipped. */
  unskip(count) {
    this.items.unshift(...this.skipped.splice(-count));
    this.#changed();
  }

  /** Puts an item first, as after an undo, and holds it again once that is saved. */
  putBack(item) {
    this.#remove(item);
    this.skipped = this.skipped.filter((one) => idOf(one) !== idOf(item));
    this.items.unshift(item);
    this.#changed();
    outbox.settled().then(() => this.#fetch());
  }

  #topUp() {
    if (this.state !== "dry" && this.items.length <= 0.75 * this.#wanted) this.#fetch();
  }

  get #pace() {
    return this.#moves.filter((time) => time > performance.now() - PACE_MS).length;
  }

  get #wanted() {
    return this.#depth() + this.#pace;
  }

  #remove(item) {
    this.items = this.items.filter((one) => idOf(one) !== idOf(item));
    this.#moved.add(idOf(item));
  }

  #moveOn() {
    this.#moves = [...this.#moves.slice(1 - MAX_PACE), performance.now()];
    this.#changed();
    this.#topUp();
  }

  async #fetch(head = Infinity) {
    this.#again = this.#busy;
    if (this.#busy) return;
    this.#busy = true;
    await this.#ready;
    this.#moved.clear();
    const [kept, returned] = [this.items.slice(0, head), new Set(this.items.slice(head))];
    const count = Math.max(0, this.#wanted - kept.length);
    try {
      const taken = await this.#lease.take(count, [...kept, ...this.skipped].map(idOf));
      this.trouble = null;
      if (taken) this.#receive(taken, returned, count);
    } catch (error) {
      this.trouble = error.message;
      this.#changed();
      await pause(RETRY_MS);
      this.#again = true;
    }
    this.#busy = false;
    if (this.#again) this.#fetch();
  }

  #receive(taken, returned, count) {
    // The fruit in sight never changes under the person's finger.
    this.items = this.items.filter((item) => item === this.current || !returned.has(item));
    const known = new Set([...this.#moved, ...this.items.map(idOf)]);
    const first = (item) => idOf(item) === this.#resume;
    const fresh = taken.filter((item) => !known.has(idOf(item)));
    this.items.push(...fresh.sort((a, b) => first(b) - first(a)));
    this.#resume = undefined;
    if (count) this.state = taken.length < count ? "dry" : "loading";
    this.#changed();
    this.#topUp();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
