// Which part of the photo the stage shows. Stage points are CSS pixels from its top left.

import { clamp, clip, shift } from "./boxes.js";

const CLOSEST = 12;
const MARGIN = 28;

export class View {
  size = [1, 1];
  scale = 1;
  #origin = [0, 0];
  #photo = { width: 1, height: 1 };
  #changed;

  constructor(changed) {
    this.#changed = changed;
  }

  /** The scale at which all of a photo shows. */
  fitting({ width, height } = this.#photo) {
    return Math.min(this.size[0] / width, this.size[1] / height);
  }

  get visible() {
    return clip(this.toPhoto([0, 0, ...this.size]), this.#photo);
  }

  /** Each takes a point or a box. */
  toPhoto(stage) {
    return stage.map((value, i) => (value - this.#origin[i % 2]) / this.scale);
  }

  toStage(photo) {
    return photo.map((value, i) => value * this.scale + this.#origin[i % 2]);
  }

  resize(size) {
    const fitted = this.scale === this.fitting();
    this.size = size;
    this.#place(fitted ? 0 : this.scale, this.#origin);
  }

  fit(photo = this.#photo) {
    this.#photo = photo;
    this.#place(0, [0, 0]);
  }

  pan(by) {
    this.#place(this.scale, shift(this.#origin, by));
  }

  zoom(factor, about = this.size.map((side) => side / 2)) {
    this.#pin(this.toPhoto(about), about, this.scale * factor);
  }

  /** Fills about a third of the stage with a box. */
  frame([x1, y1, x2, y2]) {
    const scale = this.fitting({ width: x2 - x1, height: y2 - y1 }) / 3;
    this.#centre([x1, y1, x2, y2], scale);
  }

  /** Pans to a box unless it is in sight already. */
  reveal(box) {
    const [x1, y1, x2, y2] = this.toStage(box);
    const out = x1 < 0 || y1 < 0 || x2 > this.size[0] || y2 > this.size[1];
    if (out) this.#centre(box, this.scale);
  }

  #centre([x1, y1, x2, y2], scale) {
    this.#pin([(x1 + x2) / 2, (y1 + y2) / 2], [this.size[0] / 2, this.size[1] / 2], scale);
  }

  #pin(point, spot, wanted) {
    const scale = this.#allowed(wanted);
    this.#place(scale, [spot[0] - point[0] * scale, spot[1] - point[1] * scale]);
  }

  #allowed(scale) {
    return Math.max(Math.min(scale, CLOSEST), this.fitting());
  }

  // Zoomed in, the photo's edge can be pulled a little way in, to reach the handles on it.
  #place(scale, origin) {
    this.scale = this.#allowed(scale);
    this.#origin = [this.#photo.width, this.#photo.height].map((length, i) => {
      const spare = this.size[i] - length * this.scale;
      return spare > -1 ? spare / 2 : clamp(origin[i], spare - MARGIN, MARGIN);
    });
    this.#changed();
  }
}
