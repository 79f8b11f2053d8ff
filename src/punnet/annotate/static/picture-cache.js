// Loads pictures ahead of need, most urgent first, and forgets those no longer wanted.

// Browsers open six connections to a server, and saving must never wait for one.
const AT_ONCE = 3;
const RETRY_MS = 1000;
const TIMEOUT_MS = 30_000;
// Decoded pictures are large, so those further off wait as JPEGs.
const DECODED_AHEAD = 12;

export class PictureCache {
  #wanted = [];
  #entries = new Map();
  #loading = 0;
  #arrived;

  /** `arrived(url)` is called when a picture is ready to draw, or has failed. */
  constructor(arrived) {
    this.#arrived = arrived;
  }

  /** The picture, if it is ready to draw. */
  get(url) {
    return this.#entries.get(url)?.bitmap;
  }

  failed(url) {
    return this.#entries.get(url)?.failed ?? false;
  }

  want(urls) {
    const wanted = new Set(urls);
    this.#wanted = [...wanted];
    for (const [url, entry] of this.#entries) if (!wanted.has(url)) this.#drop(url, entry);
    this.#work();
  }

  #work() {
    for (const [rank, url] of this.#wanted.entries()) {
      const entry = this.#entries.get(url);
      if (!entry && this.#loading < AT_ONCE) this.#load(url);
      if (entry?.jpeg && rank < DECODED_AHEAD) entry.decoding ??= this.#decode(url, entry);
    }
  }

  async #load(url) {
    const entry = {};
    this.#entries.set(url, entry);
    this.#loading += 1;
    try {
      const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (response.ok) entry.jpeg = await response.blob();
      else this.#fail(url, entry);
    } catch {
      this.#fail(url, entry);
    }
    this.#loading -= 1;
    this.#work();
  }

  // From a blob, this runs off the page's thread. An <img> would be decoded as it is drawn.
  async #decode(url, entry) {
    entry.bitmap = await createImageBitmap(entry.jpeg).catch(() => this.#fail(url, entry));
    if (this.#entries.get(url) === entry) this.#arrived(url);
    else entry.bitmap?.close();
  }

  #fail(url, entry) {
    entry.failed = true;
    this.#arrived(url);
    setTimeout(() => {
      this.#drop(url, entry);
      this.#work();
    }, RETRY_MS);
  }

  #drop(url, entry) {
    entry.bitmap?.close();
    if (this.#entries.get(url) === entry) this.#entries.delete(url);
  }
}
