// Holds work for this person, so that nobody else is handed the same fruit.

import { pause, post } from "./api.js";
import { outbox } from "./outbox.js";

const RENEW_MS = 20_000;
const TIMEOUT_MS = 30_000;

// Each request replaces what the person holds, so requests from all screens go in turn.
let turn = Promise.resolve();

export class Lease {
  #path;
  #subject = null;
  #unsaved = new Map();
  #ready;
  #kept;

  /** `renew` is called now and then while the lease is open and the page is in sight.
   * `kept()` gives the ids that stay held when it is closed. */
  constructor(path, renew, kept = () => []) {
    [this.#path, this.#kept] = [path, kept];
    outbox.addEventListener("outcome", ({ detail }) => this.#unsaved.delete(detail.key));
    const remind = () => this.#subject && !document.hidden && renew();
    setInterval(remind, RENEW_MS);
    document.addEventListener("visibilitychange", remind);
    addEventListener("pagehide", () => this.#subject && this.#release(this.#subject));
  }

  /** `subject` goes with every request, such as `{attribute}`. Nothing is taken until `ready`.
   * The pause lets the screen being left give its work back first. */
  open(subject, ready = pause(0).then(() => outbox.settled())) {
    this.close();
    [this.#subject, this.#ready] = [subject, ready];
  }

  close() {
    const subject = this.#subject;
    if (subject) turn = turn.then(() => this.#release(subject));
    this.#subject = null;
  }

  /** Keeps these fruit held, and from being handed out again, until the edit `key` is saved. */
  untilSaved(key, ids) {
    this.#unsaved.set(key, ids);
  }

  /** Up to `count` new items, keeping the ids in `keep`. Null if the lease closed meanwhile. */
  async take(count, keep) {
    const subject = this.#subject;
    await this.#ready;
    const open = () => subject !== null && subject === this.#subject;
    const asking = turn.then(() => open() && this.#ask(subject, count, keep));
    turn = asking.catch(() => {});
    const items = await asking;
    return open() ? items : null;
  }

  // A release that fails costs nothing but time, as the lease then lapses.
  #release(subject) {
    return this.#ask(subject, 0, this.#kept(), { keepalive: true }).catch(() => {});
  }

  #ask(subject, count, keep, options) {
    const held = [...keep, ...[...this.#unsaved.values()].flat()];
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    return post(this.#path, { ...subject, count, keep: held }, { signal, ...options });
  }
}
