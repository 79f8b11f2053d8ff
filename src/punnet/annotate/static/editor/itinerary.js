// Which photo comes next: the leased work, and the way back through the photos already seen.

import { post } from "../api.js";

const IN_HAND = 3;
const REMEMBERED = 500;
const TIMEOUT_MS = 15_000;

/** A stop is `{photo, why}`. A leased one stays in `queue` until it is finished or skipped. */
export class Itinerary {
  here = null;
  queue = [];
  /** The server's last answer, with the project's counts. */
  hand = null;
  renewedAt = 0;
  #back = [];
  #forward = [];
  #skipped = [];
  #turn = Promise.resolve();
  #ledger;

  constructor(ledger) {
    this.#ledger = ledger;
  }

  /** Renews the leases and fills the queue. Each request replaces the last, so they go in turn. */
  refill() {
    return this.#inTurn(() => this.#take(Math.max(0, IN_HAND - this.queue.length)));
  }

  /** Gives back everything but the open photo. */
  release() {
    this.queue = this.queue.filter(({ photo }) => photo === this.here?.photo);
    this.#inTurn(() => this.#take(0)).catch(() => {});
  }

  /** Leaves the open photo for the next that needs work. Undefined when none does. */
  async work() {
    const left = this.here?.photo;
    if (left && !this.#ledger.cached(left)?.complete) {
      this.#skipped = [...this.#skipped.slice(-REMEMBERED), left];
    }
    const due = ({ photo }) => photo !== left && !this.#ledger.cached(photo)?.complete;
    this.queue = this.queue.filter(due);
    if (!this.queue.length) await this.refill();
    return this.queue[0];
  }

  /** Each of these three makes a stop the open one, and returns it. */
  visit(stop) {
    this.#forward = [];
    return this.#move(this.#back, stop);
  }

  previous(neighbour) {
    return this.#move(this.#forward, this.#back.pop() ?? { photo: neighbour });
  }

  next(neighbour) {
    return this.#move(this.#back, this.#forward.pop() ?? { photo: neighbour });
  }

  #move(trail, stop) {
    if (this.here && this.here.photo !== stop.photo) trail.push(this.here);
    this.#skipped = this.#skipped.filter((photo) => photo !== stop.photo);
    this.here = this.queue.find(({ photo }) => photo === stop.photo) ?? stop;
    return this.here;
  }

  #inTurn(ask) {
    const asking = this.#turn.then(ask);
    this.#turn = asking.catch(() => {});
    return asking;
  }

  async #take(count) {
    const stops = [this.here, ...this.queue].filter(Boolean);
    // A photo whose "complete" is still on its way must not go to somebody else.
    const keep = [...stops.map(({ photo }) => photo), ...this.#ledger.unsavedPhotos];
    const options = { signal: AbortSignal.timeout(TIMEOUT_MS), keepalive: true };
    this.hand = await post("editor/take", { count, keep, skipped: this.#skipped }, options);
    const { held, tasks } = this.hand;
    this.queue = [...this.queue.filter(({ photo }) => held.includes(photo)), ...tasks];
    this.renewedAt = performance.now();
  }
}
