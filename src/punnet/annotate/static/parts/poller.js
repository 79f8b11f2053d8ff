// Asks the server again and again, but only while somebody is looking.

import { ServerError } from "../api.js";

const BUSY_MS = 1000;
const IDLE_MS = 4000;

/** `ask(stale)` resolves to whether anything is running. It must not draw once `stale()`. */
export class Poller {
  #ask;
  #timer;
  #round = 0;

  constructor(ask) {
    this.#ask = ask;
  }

  /** Asks at once, and drops any answer that is still on its way. */
  async start() {
    this.stop();
    const round = this.#round;
    const stale = () => round !== this.#round;
    let busy = document.hidden;
    try {
      busy ||= await this.#ask(stale);
    } catch (error) {
      // A server that is restarting is asked again; a fault in the page is not hidden.
      if (!(error instanceof ServerError)) throw error;
    }
    if (!stale()) this.#timer = setTimeout(() => this.start(), busy ? BUSY_MS : IDLE_MS);
  }

  stop() {
    this.#round += 1;
    clearTimeout(this.#timer);
  }
}
