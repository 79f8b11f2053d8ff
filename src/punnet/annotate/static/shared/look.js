// Whether a person could have seen a thing by the time that they pressed a key or a button.

const FRAME_MS = 17;

// A key can wait in line while the page is busy, so its own time counts and not the present.
const pressedAt = () => globalThis.event?.timeStamp ?? performance.now();

export class Look {
  /** Whether the thing has been painted, and on the screen for long enough. */
  over = false;
  /** @type {{asked: number, drawn: number} | undefined} */
  #times;
  #ms;
  #ended;

  /**
   * @param {number} ms How long it takes to take the thing in.
   * @param {() => void} ended Called when `over` turns true.
   */
  constructor(ms, ended) {
    this.#ms = ms;
    this.#ended = ended;
  }

  get started() {
    return this.#times !== undefined;
  }

  /** Whether the press now being handled may answer for the thing. */
  get taken() {
    if (!this.#times) return false;
    const pressed = pressedAt();
    // A busy computer reports frames late, and a quick but steady hand must lose no key to that.
    const painted = this.over || pressed - this.#times.asked > FRAME_MS;
    return painted && pressed >= this.#times.drawn + this.#ms;
  }

  /** Call as the thing is drawn. */
  start() {
    const times = { asked: pressedAt(), drawn: performance.now() };
    this.#times = times;
    this.over = false;
    const end = () => {
      if (this.#times !== times) return;
      this.over = true;
      this.#ended();
    };
    requestAnimationFrame(() => (this.#ms ? setTimeout(end, this.#ms) : end()));
  }

  stop() {
    this.#times = undefined;
    this.over = false;
  }
}
