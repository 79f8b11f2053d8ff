// Which photo comes next: the leased work, and the way back through the photos already seen.

import { Lease } from "../lease.js";

const IN_HAND = 3;
const REMEMBERED = 500;
const SKIPPED = "You skipped it, and no other photo is waiting";

/** A stop is `{photo, why}`. A leased one stays in `queue` until it is finished or skipped. */
export class Itinerary {
  here = null;
  queue = [];
  /** The server's last answer, with the project's counts. */
  hand = null;
  renewedAt = 0;
  #back = [];
  #forward = [];
  #passed = { skipped: [] };
  // The desk renews it, and only while the person works.
  #lease = new Lease("editor/take", () => {}, () => this.#wanted([]));
  #ledger;

  constructor(ledger) {
    this.#ledger = ledger;
  }

  open() {
    // Waiting for unsaved edits would stop a person who is offline from turning to another photo.
    this.#lease.open(this.#passed, Promise.resolve());
  }

  /** Renews the leases and fills the queue. Skipped photos come round when no other is left. */
  async refill() {
    const count = Math.max(0, IN_HAND - this.queue.length);
    const hand = await this.#lease.take(count, this.#wanted(this.queue));
    if (!hand) return;
    const kept = this.queue.filter(({ photo }) => hand.held.includes(photo));
    const fresh = hand.tasks.filter((task) => !kept.some(({ photo }) => photo === task.photo));
    Object.assign(this, { hand, queue: [...kept, ...fresh], renewedAt: performance.now() });
    const { skipped } = this.#passed;
    if (!skipped.length || this.queue.some(({ photo }) => photo !== this.here?.photo)) return;
    this.queue.push({ photo: skipped.shift(), why: SKIPPED });
    await this.refill();
  }

  /** Gives back everything but the open photo. */
  release() {
    this.queue = this.queue.filter(({ photo }) => photo === this.here?.photo);
    this.#lease.close();
  }

  /** Leaves the open photo for the next that needs work. Undefined when none does. */
  async work() {
    const left = this.here?.photo;
    if (left && !this.#ledger.cached(left)?.complete && !this.#passed.skipped.includes(left)) {
      this.#passed.skipped = [...this.#passed.skipped.slice(-REMEMBERED), left];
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
    this.#passed.skipped = this.#passed.skipped.filter((photo) => photo !== stop.photo);
    this.here = this.queue.find(({ photo }) => photo === stop.photo) ?? stop;
    return this.here;
  }

  // A photo whose "complete" is still on its way must not go to somebody else.
  #wanted(queue) {
    const stops = [this.here, ...queue].filter(Boolean);
    return [...stops.map(({ photo }) => photo), ...this.#ledger.unsavedPhotos];
  }
}
