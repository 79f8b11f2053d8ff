// What a person can do to the open photo's fruit.

import { post } from "../api.js";
import { notify } from "../dom.js";
import { levelsOf } from "../levels.js";
import { area, clip, grow, hull, shared, slide } from "./boxes.js";
import { brushed } from "./masks.js";
import { graded, masked, revise } from "./patches.js";
import { isRejected, isUndecided } from "./photo.js";
import { isBox } from "./pointer.js";

export class FruitActions {
  #desk;
  #justAdded;

  constructor(desk) {
    this.#desk = desk;
  }

  /** Patches a fruit, or adds one, and selects it. */
  change(fruit, patch, { bySam } = {}) {
    const { photo } = this.#desk;
    const pairs = revise(photo, fruit, patch);
    const { ref } = pairs[0][0];
    this.#desk.ledger.commit(photo, pairs, { bySam });
    if (!fruit) this.#justAdded = ref;
    if (!this.#desk.sam.draft) this.#desk.select(photo.get(ref));
  }

  draw(xyxy) {
    this.change(undefined, { xyxy });
  }

  /** Moves the selected box, or its lower right corner, by [x, y] pixels of the screen. */
  nudge(by, resize) {
    const { selected, photo, view } = this.#desk;
    const [x, y] = by.map((step) => step / view.scale);
    const [x1, y1, x2, y2] = selected.xyxy;
    const xyxy = resize
      ? clip([x1, y1, x2 + x, y2 + y], photo)
      : slide(selected.xyxy, [x, y], photo);
    if (isBox(xyxy)) this.change(selected, { xyxy });
  }

  /** What accepting would make a label now: "box", "grade", "mask" or undefined. */
  get acceptable() {
    const { sam, selected } = this.#desk;
    if (sam.draft) return "mask";
    return isRejected(selected) ? "box" : selected && this.#suggestedFor(selected);
  }

  get anySuggested() {
    return this.#desk.photo.fruit.some((fruit) => this.#suggestedFor(fruit));
  }

  /** With nothing to accept in the selected fruit, it selects the next that has a suggestion. */
  accept() {
    const { selected, sam } = this.#desk;
    const what = this.acceptable;
    if (sam.draft) return this.#acceptOutline(() => ({}));
    if (!what) return this.#goOn((fruit) => this.#suggestedFor(fruit));
    if (what === "grade") return this.grade(this.#hint(selected));
    if (what === "box") return this.#decide(selected, "confirmed");
    this.change(selected, masked(selected, selected.proposal), { bySam: true });
    this.#goOn(hasProposal);
  }

  reject() {
    this.#decide(this.#desk.selected, "rejected");
  }

  /** A model's box is rejected rather than deleted, or it would be suggested again. */
  remove() {
    const { selected } = this.#desk;
    this.#decide(selected, isUndecided(selected) ? "rejected" : "deleted");
  }

  /** Gives every undecided box `state`, in one edit with `options`. */
  decideAll(state, options) {
    this.#changeAll(this.#desk.photo.undecided, () => ({ state }), options);
    this.#desk.deselectRejected();
  }

  /** Answers the open question, and goes on to the next fruit that has no answer. */
  grade(level) {
    const { selected, attribute, sam } = this.#desk;
    if (sam.draft) return this.#acceptOutline((fruit) => graded(fruit, attribute, level));
    const wanted = (fruit) => fruit.state !== "rejected" && !fruit.grades[attribute];
    if (!selected) return this.#goOn(wanted);
    this.change(selected, graded(selected, attribute, level));
    // A correction stays put, and so does a fruit just drawn, where the person is still working.
    if (wanted(selected) && selected.ref !== this.#justAdded) this.#goOn(wanted);
  }

  get hinted() {
    return this.#desk.photo.confirmed.filter((fruit) => this.#hint(fruit));
  }

  acceptGrades() {
    this.#changeAll(this.hinted, (fruit) => graded(fruit, this.#desk.attribute, this.#hint(fruit)));
  }

  get proposed() {
    return this.#desk.photo.confirmed.filter(hasProposal);
  }

  acceptMasks() {
    this.#changeAll(this.proposed, (fruit) => masked(fruit, fruit.proposal), { bySam: true });
  }

  removeMask() {
    const { selected, photo } = this.#desk;
    if (selected.mask) this.change(selected, { mask: null });
    if (!selected.proposal) return;
    photo.apply({ steps: [{ base: selected, set: { proposal: null } }] });
    if (selected.id) post(`editor/fruit/${selected.id}/dismiss-mask`).catch(() => {});
    this.#desk.changed();
  }

  /** A stroke saves the mask that it touches up, be that a label, a suggestion or the draft. */
  brush(stroke) {
    const { photo, selected, sam } = this.#desk;
    const save = (fruit, old) => {
      const mask = brushed(old, stroke, photo);
      if (fruit || mask) this.change(fruit, masked(fruit, mask));
    };
    if (sam.draft) return sam.take(({ ref, mask }) => save(photo.get(ref), mask));
    const reach = grow(hull(stroke.points), stroke.width);
    const near = selected && !isRejected(selected) && area(shared(selected.xyxy, reach));
    const fruit = near ? selected : photo.toOutline(stroke.points.slice(0, 2));
    const old = fruit?.mask ?? fruit?.proposal;
    if (stroke.erase && !old) notify("There is no mask here to erase from.");
    else save(fruit, old);
  }

  step(backwards) {
    this.#desk.onceOutlineIsSettled(() => this.#goOn(() => true, backwards));
  }

  #acceptOutline(more) {
    this.#desk.sam.take(({ photo, ref, mask }) => {
      const fruit = photo.get(ref);
      this.change(fruit, { ...masked(fruit, mask), ...more(fruit) }, { bySam: true });
    });
  }

  #decide(fruit, state) {
    this.#desk.sam.discard();
    this.change(fruit, { state });
    if (isUndecided(fruit)) this.#goOn(isUndecided);
    this.#desk.deselectRejected();
  }

  #changeAll(fruit, patchOf, options) {
    const { photo, ledger } = this.#desk;
    ledger.commit(
      photo,
      fruit.flatMap((one) => revise(photo, one, patchOf(one))),
      options,
    );
  }

  #suggestedFor(fruit) {
    if (isUndecided(fruit)) return "box";
    if (hasProposal(fruit)) return "mask";
    return fruit.state === "confirmed" && this.#hint(fruit) ? "grade" : undefined;
  }

  // A model trained before the levels were reworked may suggest one that is gone.
  #hint({ grades, hints }) {
    const { attribute } = this.#desk;
    if (grades[attribute] || !hints[attribute]) return undefined;
    return levelsOf(attribute).find(({ id }) => id === hints[attribute])?.id;
  }

  #goOn(wanted, backwards) {
    const { photo, selected, view, sam } = this.#desk;
    const next = photo.following(selected?.ref, wanted, backwards);
    if (!next) return;
    this.#justAdded = undefined;
    sam.discard();
    this.#desk.select(next);
    view.reveal(next.xyxy);
  }
}

const hasProposal = ({ state, mask, proposal }) => state === "confirmed" && proposal && !mask;
