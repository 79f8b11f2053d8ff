// A whole photo with its boxes, in which a click or a drag drafts a fruit that has none.

import { pictureUrl, post } from "../api.js";
import { fill, h, notify } from "../dom.js";
import { area, shared } from "../editor/boxes.js";
import { Look } from "../shared/look.js";
import { outlineIn } from "./outline.js";

/** @import { Bitmap, FruitView, PhotoView } from "routes" */
/** @typedef {{xyxy: number[], mask?: Bitmap}} Draft */

const SIDE = 2048;
// Longer than a double press, and far shorter than it takes to check a photo.
const LOOK_MS = 400;
const LEAST_DRAG = 6;

export class Misses {
  element = h("div", { class: "verify-photo" });
  /** @type {PhotoView | null} */
  photo = null;
  /** They become labels when the person saves them. @type {Draft[]} */
  drafts = [];
  /** The saved boxes that are to go. @type {FruitView[]} */
  dropped = [];
  #look = new Look(LOOK_MS, () => this.#noteSeen());
  #layer = h("div");
  #frame = h("div", { class: "verify-frame" });
  /** @type {number[][]} */
  #loose = [];
  /** @type {PointerEvent | null} */
  #press = null;
  #asking = 0;

  constructor() {
    this.element.append(this.#frame);
    this.#frame.addEventListener("pointerdown", (/** @type {PointerEvent} */ event) => {
      if (event.button || event.target instanceof HTMLButtonElement) return;
      this.#press = event;
      this.#frame.setPointerCapture(event.pointerId);
    });
    this.#frame.addEventListener("pointermove", (/** @type {PointerEvent} */ event) => {
      if (this.#press) this.#draw(this.#dragged(this.#press, event));
    });
    this.#frame.addEventListener("pointerup", this.#release.bind(this));
  }

  /** Whether the photo and every draft had been in sight when the key was pressed. */
  get seen() {
    return this.photo !== null && !this.#asking && this.#look.taken;
  }

  /** The saved fruit that are to stay. */
  get kept() {
    const fruit = this.photo?.fruit ?? [];
    return fruit.filter((one) => one.state === "confirmed" && !this.dropped.includes(one));
  }

  /** The bad boxes whose fruit have not been boxed anew. */
  get owed() {
    return this.#loose.filter((bad) => !this.drafts.some(({ xyxy }) => area(shared(xyxy, bad))));
  }

  /**
   * @param {PhotoView | null} photo
   * @param {number[][]} loose Suggestions that were fruit, but badly boxed.
   */
  show(photo, loose = []) {
    [this.photo, this.drafts, this.#loose, this.#press] = [photo, [], loose, null];
    this.dropped = [];
    this.#look.stop();
    this.#noteSeen();
    this.element.dataset.photo = photo?.id ?? "";
    if (!photo) return void fill(this.#frame);
    const onload = () => photo === this.photo && this.#look.start();
    const picture = {
      src: pictureUrl(photo.id, SIDE),
      alt: photo.name,
      draggable: "false",
      onload,
    };
    this.#frame.style.setProperty("--shape", photo.width / photo.height);
    fill(this.#frame, h("img", picture), this.#layer);
    this.#draw();
  }

  /** @param {number} id */
  preload(id) {
    new Image().src = pictureUrl(id, SIDE);
  }

  #noteSeen() {
    this.element.dataset.seen = this.#look.over && !this.#asking;
  }

  /** @param {PointerEvent} event */
  async #release(event) {
    const { photo } = this;
    const press = this.#press;
    this.#press = null;
    if (!press || !photo) return;
    const xyxy = this.#dragged(press, event);
    if (xyxy) return this.#add({ xyxy });
    this.#asking += 1;
    this.#noteSeen();
    try {
      const points = [[...this.#spot(press), true]];
      const mask = await post(`editor/photos/${photo.id}/segment`, { points });
      if (!mask) notify("SAM sees no fruit there. Click again, or drag a box around it.");
      else if (photo === this.photo) {
        this.#add({ xyxy: [mask.x, mask.y, mask.x + mask.width, mask.y + mask.height], mask });
      }
    } catch (error) {
      notify(`${/** @type {Error} */ (error).message} You can drag a box instead.`);
    }
    this.#asking -= 1;
    this.#noteSeen();
  }

  /** @param {Draft} draft */
  #add(draft) {
    this.drafts.push(draft);
    this.#draw();
    // A drawn box is in sight as it is drawn. SAM's has yet to be seen.
    if (draft.mask && this.#look.started) this.#look.start();
  }

  /** @param {PointerEvent} event */
  #spot({ clientX, clientY }) {
    const { left, top, width, height } = this.#frame.getBoundingClientRect();
    const within = (/** @type {number} */ share) => Math.min(1, Math.max(0, share));
    return [
      within((clientX - left) / width) * (this.photo?.width ?? 0),
      within((clientY - top) / height) * (this.photo?.height ?? 0),
    ];
  }

  /**
   * @param {PointerEvent} from
   * @param {PointerEvent} to
   */
  #dragged(from, to) {
    const reach = Math.min(
      Math.abs(to.clientX - from.clientX),
      Math.abs(to.clientY - from.clientY),
    );
    const [[x1, y1], [x2, y2]] = [this.#spot(from), this.#spot(to)];
    const xyxy = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
    return reach >= LEAST_DRAG && xyxy[2] - xyxy[0] >= 1 && xyxy[3] - xyxy[1] >= 1 ? xyxy : null;
  }

  /** @param {number[] | null} [dragging] */
  #draw(dragging) {
    if (!this.photo) return;
    const { width, height } = this.photo;
    /** @type {(xyxy: number[], kind: string, child?: unknown) => HTMLElement} */
    const box = ([x1, y1, x2, y2], kind, child) => {
      const edges = [y1 / height, 1 - x2 / width, 1 - y2 / height, x1 / width];
      const style = `inset: ${edges.map((share) => `${100 * share}%`).join(" ")}`;
      return h("div", { class: `verify-box ${kind}`, style }, child);
    };
    /** @param {() => unknown} remove */
    const remover = (remove) => {
      const onclick = () => {
        remove();
        this.#draw();
      };
      return h("button", { "aria-label": "Remove this box", onclick }, "×");
    };
    fill(
      this.#layer,
      this.kept.map((one) =>
        box(
          one.xyxy,
          "confirmed",
          remover(() => this.dropped.push(one)),
        ),
      ),
      this.owed.map((xyxy) =>
        box(
          xyxy,
          "loose",
          remover(() => this.#loose.splice(this.#loose.indexOf(xyxy), 1)),
        ),
      ),
      this.drafts.map((draft, at) =>
        box(draft.xyxy, "draft", [outlineIn(draft), remover(() => this.drafts.splice(at, 1))]),
      ),
      dragging && box(dragging, "draft"),
    );
  }
}
