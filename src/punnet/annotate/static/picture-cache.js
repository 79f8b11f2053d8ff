// Loads pictures ahead of need, most urgent first, and forgets those no longer wanted.

// Browsers open six connections to a server, and saving must never wait for one.
const AT_ONCE = 3;
const RETRY_MS = 1000;
const DECODED_AHEAD = 6;

export class PictureCache {
  #wanted = [];
  #entries = new Map();
  #loading = 0;
  #arrived;

  /** `arrived(url)` is called when a picture has loaded or failed. */
  constructor(arrived) {
    this.#arrived = arrived;
  }

  /** The image, if it has loaded. */
  get(url) {
    return this.#entries.get(url)?.image;
  }

  failed(url) {
    return this.#entries.get(url)?.failed ?? false;
  }

  want(urls) {
    const wanted = new Set(urls);
    this.#wanted = [...wanted];
    for (const url of this.#entries.keys()) if (!wanted.has(url)) this.#entries.delete(url);
    this.#work();
  }

  #work() {
    for (const [rank, url] of this.#wanted.entries()) {
      const entry = this.#entries.get(url);
      if (!entry && this.#loading < AT_ONCE) this.#load(url);
      if (entry?.image && rank < DECODED_AHEAD) {
        entry.decoding ??= entry.image.decode().catch(() => {});
      }
    }
  }

  #load(url) {
    const entry = {};
    const image = new Image();
    this.#entries.set(url, entry);
    this.#loading += 1;
    image.onload = image.onerror = ({ type }) => {
      this.#loading -= 1;
      Object.assign(entry, type === "load" ? { image } : { failed: true });
      if (entry.failed) setTimeout(() => this.#retry(url, entry), RETRY_MS);
      this.#arrived(url);
      this.#work();
    };
    image.src = url;
  }

  #retry(url, entry) {
    if (this.#entries.get(url) === entry) this.#entries.delete(url);
    this.#work();
  }
}
