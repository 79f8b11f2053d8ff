// A fruit zoomed in its photo, with its box and a small map of where it sits.

import { pictureUrl } from "./api.js";
import { h } from "./dom.js";
import { PictureCache } from "./picture-cache.js";
import { Look } from "./shared/look.js";

// Just under a quarter of a 12 MP photo, which JPEG decodes quickly.
const OVERVIEW_SIDE = 960;
const DETAIL_SIDE = 1600;
const DETAILS_AHEAD = 8;
// Fruit that pass quicker than this are gone before a sharp picture could be seen.
const HURRY_MS = 100;
// The repaint and the save go first; pictures for later fruit can wait that long.
const FETCH_AFTER_MS = 50;
const FRUIT_SHARE = 0.5;
const MAX_ZOOM = 8;
const MAP_SHARE = 0.2;

const overviewUrl = (fruit) => pictureUrl(fruit.photo, OVERVIEW_SIDE);
const frameOf = (fruit) => [0, 0, fruit.width, fruit.height];

/** Review stands a whole photo in for a fruit, with no id. */
export const isPhoto = (fruit) => !(fruit.id > 0);

/**
 * One small picture per photo is fetched far ahead, so a fruit shows at once however fast the keys
 * come. The sharp picture of its surroundings is fetched only for the next few.
 * A fruit may bring `marks`: other boxes to draw, dashed, each `{xyxy, label}`.
 */
export class FruitStage {
  /** The fruit on the canvas, or null while its picture is on its way. */
  displayed = null;
  look;
  wholePhoto = { keys: ["w"], label: "Whole photo", run: () => this.#toggleWhole() };
  #canvas = h("canvas", { role: "img", onclick: this.wholePhoto.run });
  #message = h("p");
  #pictures = new PictureCache((url) => this.#urls(this.#fruit[0]).includes(url) && this.#draw());
  #fruit = [];
  #whole = false;
  #size = [0, 0];
  #shownAt = -Infinity;
  #hurry = null;
  element = h("div", { class: "pn-stage" }, this.#canvas, this.#message);

  /** A fruit's `look` is over once it has been displayed for `lookMs`. */
  constructor(lookMs = 0) {
    this.look = new Look(lookMs, () => (this.element.dataset.seen = true));
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = [contentRect.width, contentRect.height];
      [this.#canvas.width, this.#canvas.height] = this.#size.map((n) => n * devicePixelRatio);
      this.#fetch();
      this.#draw();
    }).observe(this.element);
  }

  /** Shows the first of these fruit and gets the others ready. */
  show(fruit) {
    const same = fruit[0] === this.#fruit[0];
    this.#fruit = fruit;
    if (!same) {
      this.#whole = false;
      this.#draw();
      this.#notePace();
    }
    if (this.displayed) setTimeout(() => this.#fetch(), FETCH_AFTER_MS);
    else this.#fetch();
  }

  /** Starts the look afresh, for another fruit or another question about the same one. */
  lookAgain() {
    if (this.displayed) this.look.start();
    else this.look.stop();
    this.element.dataset.seen = false;
  }

  #notePace() {
    const rest = () => {
      this.#hurry = null;
      this.#fetch();
    };
    const hurried = performance.now() - this.#shownAt < HURRY_MS;
    clearTimeout(this.#hurry);
    this.#hurry = hurried ? setTimeout(rest, HURRY_MS) : null;
    this.#shownAt = performance.now();
  }

  #toggleWhole() {
    this.#whole = !this.#whole;
    this.#fetch();
    this.#draw();
  }

  #fetch() {
    const near = this.#fruit.slice(0, this.#hurry ? 0 : DETAILS_AHEAD);
    const [now = [], ...soon] = near.map((fruit) => this.#urls(fruit));
    const onePerPhoto = new Map(this.#fruit.map((fruit) => [fruit.photo, fruit]));
    const overviews = [...onePerPhoto.values()].map(overviewUrl);
    const urgent = [now, overviews.slice(0, 3), ...soon.slice(0, 2)];
    this.#pictures.want([...urgent, overviews, ...soon].flat());
  }

  /** The overview, then the detail if the photo has more to give. */
  #urls(fruit) {
    if (!fruit) return [];
    const small = Math.max(fruit.width, fruit.height) <= OVERVIEW_SIDE;
    if (small || !this.#size[0]) return [overviewUrl(fruit)];
    const { zoom, part } = this.#view(fruit);
    const length = Math.max(part[2] - part[0], part[3] - part[1]) * zoom * devicePixelRatio;
    const side = Math.max(16, Math.min(DETAIL_SIDE, Math.round(length)));
    return [overviewUrl(fruit), pictureUrl(fruit.photo, side, part)];
  }

  /** The fruit stays in the middle, even at the photo's edge, so that the eye needn't move. */
  #view(fruit) {
    const [width, height] = this.#size;
    const whole = isPhoto(fruit) || (this.#whole && fruit === this.#fruit[0]);
    const [x1, y1, x2, y2] = whole ? frameOf(fruit) : fruit.xyxy;
    const fit = Math.min(width / (x2 - x1), height / (y2 - y1));
    const zoom = Math.min(MAX_ZOOM, whole ? fit : fit * FRUIT_SHARE);
    const [left, top] = [(x1 + x2 - width / zoom) / 2, (y1 + y2 - height / zoom) / 2];
    const part = [
      Math.max(0, Math.floor(left)),
      Math.max(0, Math.floor(top)),
      Math.min(fruit.width, Math.ceil(left + width / zoom)),
      Math.min(fruit.height, Math.ceil(top + height / zoom)),
    ];
    return { zoom, left, top, part };
  }

  #draw() {
    const [fruit] = this.#fruit;
    const urls = this.#urls(fruit);
    const [overview, detail] = urls.map((url) => this.#pictures.get(url));
    const pen = this.#canvas.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, ...this.#size);
    const before = this.displayed;
    this.displayed = (overview || detail) && this.#size[0] ? fruit : null;
    if (this.displayed !== before) this.lookAgain();
    this.element.dataset.fruit = this.displayed?.id ?? "";
    this.element.dataset.sharp = Boolean(urls.length > 1 ? detail : overview);
    this.#message.hidden = !fruit || Boolean(this.displayed);
    if (!this.displayed) {
      const failed = this.#pictures.failed(urls[0]);
      this.#message.textContent = failed ? "Can't load this photo. Trying again…" : "Loading…";
      return;
    }
    const { id, photo_name: name, marks = [] } = fruit;
    this.#canvas.ariaLabel = isPhoto(fruit) ? name : `Fruit ${id} in ${name}`;
    const view = this.#view(fruit);
    pen.drawImage(detail ?? overview, ...place(detail ? view.part : frameOf(fruit), view));
    for (const { xyxy, label } of marks) mark(pen, place(xyxy, view), label);
    if (isPhoto(fruit)) return;
    outline(pen, place(fruit.xyxy, view), 4);
    if (overview && !this.#whole) this.#drawMap(pen, fruit, overview);
  }

  #drawMap(pen, fruit, overview) {
    const [width, height] = this.#size;
    const zoom = (MAP_SHARE * Math.min(width, 1.4 * height)) / Math.max(fruit.width, fruit.height);
    const corner = { left: fruit.width - (width - 10) / zoom, top: -10 / zoom, zoom };
    pen.drawImage(overview, ...place(frameOf(fruit), corner));
    outline(pen, place(frameOf(fruit), corner), 0, "#888");
    outline(pen, place(fruit.xyxy, corner), 2);
  }
}

/** A box of the photo as x, y, width and height on the canvas. */
function place([x1, y1, x2, y2], { zoom, left, top }) {
  return [x1 - left, y1 - top, x2 - x1, y2 - y1].map((length) => length * zoom);
}

function mark(pen, box, label) {
  pen.save();
  pen.setLineDash([6, 5]);
  outline(pen, box, 0, label ? "#f0e442" : "#ddd");
  pen.restore();
  if (!label) return;
  pen.font = "600 13px system-ui, sans-serif";
  pen.fillStyle = "#000b";
  pen.fillRect(box[0], box[1], pen.measureText(label).width + 10, 20);
  pen.fillStyle = "#f0e442";
  pen.fillText(label, box[0] + 5, box[1] + 15);
}

/** Light on dark, to show on any foliage, and `gap` outside, to leave the fruit's edge in sight. */
function outline(pen, [x, y, width, height], gap, colour = "#fff") {
  for (const [strokeStyle, lineWidth] of [["#000a", 4], [colour, 2]]) {
    Object.assign(pen, { strokeStyle, lineWidth });
    pen.strokeRect(x - gap, y - gap, width + 2 * gap, height + 2 * gap);
  }
}
