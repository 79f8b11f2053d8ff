// SAM: the outline being prompted, which is a draft until it is accepted, and masks in bulk.

import { get, post } from "../api.js";
import { notify } from "../dom.js";
import { outbox } from "../outbox.js";
import { Look } from "../shared/look.js";
import { contains } from "./boxes.js";

const STATUS_MS = 700;
const NOT_IN_SIGHT = "The outline was not in sight yet, so it was not accepted.";

export class Sam {
  /** `{photo, ref, points, box, mask}`. With `ref`, it outlines a fruit that has its box. */
  draft = null;
  status = { state: "loading" };
  masking = false;
  look = new Look(0, () => this.#desk.changed());
  #desk;
  #watching;

  constructor(desk) {
    this.#desk = desk;
  }

  /** Has these photos embedded, the open one first. */
  prepare(ids) {
    post("editor/embed", { photos: ids }).catch(() => {});
  }

  /** Follows the open photo's status until it is ready or never will be. */
  async watch() {
    clearTimeout(this.#watching);
    const id = this.#desk.photo?.id;
    if (!id) return;
    const status = await get(`editor/photos/${id}/sam`).catch(() => this.status);
    if (id !== this.#desk.photo?.id) return;
    this.status = status;
    this.#desk.changed();
    clearTimeout(this.#watching);
    if (this.#desk.active && ["loading", "embedding"].includes(status.state)) {
      this.#watching = setTimeout(() => this.watch(), STATUS_MS);
    }
  }

  click(point, onFruit) {
    const { photo, selected } = this.#desk;
    if (!contains([0, 0, photo.width, photo.height], point)) return;
    if (!this.draft) {
      const fruit = photo.toOutline(point, selected);
      if (!fruit && !onFruit) return notify("Click on a fruit first, then on what to leave out.");
      this.#begin(fruit, fruit?.xyxy);
    }
    this.draft.points = [...this.draft.points, [...point, onFruit]];
    this.#ask(this.draft);
  }

  /** A drawn box prompts the draft anew, or a new fruit. */
  box(xyxy) {
    this.#begin(this.#desk.photo.get(this.draft?.ref), xyxy);
    this.#ask(this.draft);
  }

  /** Takes back the last click, or the whole draft with its first. */
  back() {
    const points = this.draft.points.slice(0, -1);
    const prompted =
      points.length || (this.draft.points.length && this.draft.ref === undefined && this.draft.box);
    if (!prompted) return this.discard();
    this.draft.points = points;
    this.#ask(this.draft);
  }

  discard() {
    this.draft = null;
    this.#desk.changed();
  }

  /** Whether there is an outline, or one on its way, that is not yet a label. */
  get unaccepted() {
    return Boolean(this.draft?.mask || this.draft?.asking);
  }

  /** Closes the draft and hands it to `use`, unless its outline has yet to be seen. */
  take(use) {
    const { draft } = this;
    if (draft.asking || !this.look.taken) return notify(NOT_IN_SIGHT);
    this.discard();
    if (draft.mask) use(draft);
  }

  async maskPhoto() {
    if (this.masking) return;
    const { photo, ledger } = this.#desk;
    this.masking = true;
    this.#desk.changed();
    try {
      await outbox.settled();
      await post(`editor/photos/${photo.id}/masks`);
      await ledger.load(photo.id);
      if (!photo.confirmed.some(({ mask, proposal }) => proposal && !mask)) {
        notify("SAM has no mask to add. Only confirmed boxes without one get one.");
      }
    } catch (error) {
      this.#explain(error);
    }
    this.masking = false;
    this.#desk.changed();
  }

  async maskProject() {
    await outbox.settled();
    try {
      const job = await post("editor/masks");
      notify(`Job ${job} is masking every box; see Jobs. Its masks wait here to be accepted.`);
    } catch (error) {
      this.#explain(error);
    }
  }

  #begin(fruit, box) {
    this.draft = { photo: this.#desk.photo, ref: fruit?.ref, points: [], box, mask: null };
    this.#desk.select(fruit);
  }

  #ask(draft) {
    draft.asking ??= this.#segment(draft).finally(() => {
      draft.asking = null;
      if (draft === this.draft) this.look.start();
      this.#desk.changed();
    });
    this.#desk.changed();
  }

  // Clicks made while SAM is busy go together in the next prompt.
  async #segment(draft) {
    try {
      for (let points; points !== draft.points;) {
        points = draft.points;
        draft.mask = await post(`editor/photos/${draft.photo.id}/segment`, {
          points,
          box: draft.box,
        });
      }
      if (!draft.mask) notify("SAM sees no fruit there. Click again, or draw a box around it.");
    } catch (error) {
      if (this.draft === draft && !draft.mask) this.draft = null;
      this.#explain(error);
    }
    if (this.status.state !== "ready") this.watch();
  }

  async #explain({ message }) {
    await this.watch();
    if (this.status.state !== "unavailable") notify(message);
    else this.#desk.set({ tool: "sam" }); // The tool's own panel says how to get the weights.
  }
}
