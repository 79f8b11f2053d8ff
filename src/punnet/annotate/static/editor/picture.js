// Paints the photo: a picture the size of the screen, and a sharp one of the part zoomed in on.

import { pictureUrl } from "../api.js";
import { PictureCache } from "../picture-cache.js";
import { clip, covers, grow } from "./boxes.js";

const REST_MS = 120;
const SIDE_STEP = 200; // Few sizes, so that the browser's cache has the picture after a resize.
const LARGEST_SIDE = 4096;
const PARTS_KEPT = 3;

export class Picture {
  #view;
  #cache;
  #photo = null;
  #base = null;
  #baseSide = 0;
  #parts = [];
  #ahead = [];
  #resting;

  /** `arrived()` is called when there is something new to paint. */
  constructor(view, arrived) {
    this.#view = view;
    const ours = (url) => url === this.#base || this.#parts.some((part) => part.url === url);
    this.#cache = new PictureCache((url) => ours(url) && arrived());
  }

  get state() {
    if (this.#cache.get(this.#base)) return "shown";
    return this.#cache.failed(this.#base) ? "failed" : "loading";
  }

  show(photo) {
    this.#photo = photo;
    this.#base = this.#wholeUrl(photo);
    this.#baseSide = this.#wholeSide(photo);
    this.#parts = [];
    this.#want();
  }

  prefetch(photos) {
    this.#ahead = photos.map((photo) => this.#wholeUrl(photo));
    this.#want();
  }

  /** Asks for the part in sight once the view has come to rest. */
  moved() {
    clearTimeout(this.#resting);
    this.#resting = setTimeout(() => this.#photo && this.#sharpen(), REST_MS);
  }

  paint(context) {
    const whole = { url: this.#base, box: [0, 0, this.#photo.width, this.#photo.height] };
    const layers = [whole, ...this.#parts].filter(({ url }) => this.#cache.get(url));
    const visible = this.#view.visible;
    const top = layers.findLastIndex(({ box }) => covers(box, visible));
    for (const { url, box } of layers.slice(Math.max(top, 0))) {
      const [x1, y1, x2, y2] = this.#view.toStage(box);
      context.drawImage(this.#cache.get(url), x1, y1, x2 - x1, y2 - y1);
    }
  }

  #wholeUrl(photo) {
    return pictureUrl(photo.id, this.#wholeSide(photo));
  }

  #wholeSide(photo) {
    const shown = Math.max(photo.width, photo.height) * this.#view.fitting(photo);
    return Math.min(Math.ceil((shown * devicePixelRatio) / SIDE_STEP) * SIDE_STEP, LARGEST_SIDE);
  }

  #sharpen() {
    const { scale, visible } = this.#view;
    const detail = Math.min(1, scale * devicePixelRatio);
    const longest = Math.max(this.#photo.width, this.#photo.height);
    const last = this.#parts.at(-1);
    if (this.#baseSide >= longest * detail - 2) {
      this.#parts = [];
    } else if (!(last?.detail === detail && covers(last.box, visible))) {
      // On a grid of 8, the edges fall on whole pixels however the server reduces the photo.
      const box = clip(
        grow(visible, 8 + 60 / scale).map((edge) => Math.round(edge / 8) * 8),
        this.#photo,
      );
      const side = Math.ceil(Math.max(box[2] - box[0], box[3] - box[1]) * detail);
      const url = pictureUrl(this.#photo.id, Math.min(Math.max(side, 16), LARGEST_SIDE), box);
      this.#parts = [...this.#parts.slice(1 - PARTS_KEPT), { url, box, detail }];
    }
    this.#want();
  }

  #want() {
    this.#cache.want([this.#base, ...this.#parts.map(({ url }) => url).reverse(), ...this.#ahead]);
  }
}
