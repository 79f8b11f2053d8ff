// One photo and its fruit, as the editor holds them.
//
// A fruit is an unchanging record, known by its `ref`. Besides the server's states it may be
// "suggested": a model's box that is in no table of labels. `hints` are its suggested grades, and
// `proposal` is its suggested mask.

import { CANT_TELL } from "../levels.js";
import { area, closest, contains, grow } from "./boxes.js";

export const DISPUTED = "in dispute";
export const BLANK = { grades: {}, hints: {}, mask: null, proposal: null, mask_parent: null };

export const SAME_FRUIT_IOU = 0.5;

const READING_ROWS = 6;

export const isUndecided = ({ state }) => state === "suggested" || state === "unconfirmed";

export const isRejected = (fruit) => fruit?.state === "rejected";

export class Photo {
  /** Whether this person has edited it since opening it. */
  touched = false;
  #fruit = new Map();

  /** Takes everything from a worksheet of the server's. */
  adopt(sheet) {
    const { fruit, suggestions, ...facts } = sheet.photo;
    Object.assign(this, facts);
    const records = [...fruit.map(fromFruit), ...suggestions.map(fromSuggestion)];
    this.#fruit = new Map(records.map((one) => [one.ref, one]));
    this.adoptAdvice(sheet);
  }

  /** Takes only what moves no box: suggested grades and masks, and who else is here. */
  adoptAdvice({ photo, suggested_grades, suggested_masks, holder, previous, next, suggesting }) {
    Object.assign(this, { holder, previous, next, suggesting });
    for (const { id, key, unaided } of photo.fruit) {
      const own = this.#fruit.get(key ?? id);
      const advice = { hints: suggested_grades[id] ?? {}, proposal: suggested_masks[id] ?? null };
      if (own) this.#fruit.set(own.ref, { ...own, id, unaided, ...advice });
    }
  }

  /** Replaces the suggested boxes, though `kept` stays. True if any is new. */
  adoptSuggestions(suggestions, kept) {
    const before = new Map(this.#fruit);
    for (const one of this.fruit) {
      if (one.state === "suggested" && one !== kept) this.#fruit.delete(one.ref);
    }
    // An answer may be newer than these suggestions.
    const standing = this.fruit;
    const open = suggestions.map(fromSuggestion).filter(({ ref, xyxy }) => {
      return !this.#fruit.has(ref) && !closest(standing, xyxy, SAME_FRUIT_IOU);
    });
    for (const one of open) this.#fruit.set(one.ref, one);
    if (kept?.state === "suggested" && !kept.proposal) {
      const better = suggestions.map(fromSuggestion).find(({ ref }) => ref === kept.ref);
      this.#fruit.set(kept.ref, better ?? kept);
    }
    return open.some(({ ref }) => !before.has(ref));
  }

  /** Shows an edit's effect. Doing so twice changes nothing more. */
  apply({ steps, complete }) {
    for (const { base, set } of steps) {
      this.#fruit.set(base.ref, { ...(this.#fruit.get(base.ref) ?? base), ...set });
    }
    this.complete = complete ?? this.complete;
  }

  get(ref) {
    const fruit = this.#fruit.get(ref);
    return fruit?.state === "deleted" ? undefined : fruit;
  }

  get fruit() {
    return [...this.#fruit.values()].filter(({ state }) => state !== "deleted");
  }

  get confirmed() {
    return this.fruit.filter(({ state }) => state === "confirmed");
  }

  get undecided() {
    return this.fruit.filter(isUndecided);
  }

  /** The smallest fruit at a point, so that one inside another's box can be reached. */
  at(point, slack = 0) {
    return this.#under(point, slack)[0];
  }

  /** The fruit that an outline at a point is for. A rejected box may cover several, and is none. */
  toOutline(point, selected) {
    const under = this.#under(point, 0).filter((fruit) => !isRejected(fruit));
    return under.includes(selected) ? selected : under[0];
  }

  #under(point, slack) {
    const under = this.fruit.filter(({ xyxy }) => contains(grow(xyxy, slack), point));
    return under.sort((a, b) => area(a.xyxy) - area(b.xyxy));
  }

  /** The first `wanted` fruit after `ref` in reading order, or before it, going round. */
  following(ref, wanted, backwards = false) {
    const row = ({ xyxy }) => Math.floor(((xyxy[1] + xyxy[3]) / 2 / this.height) * READING_ROWS);
    const order = this.fruit.sort((a, b) => row(a) - row(b) || a.xyxy[0] - b.xyxy[0]);
    if (backwards) order.reverse();
    const start = order.findIndex((fruit) => fruit.ref === ref) + 1;
    return [...order.slice(start), ...order.slice(0, start)].find(wanted);
  }
}

function fromFruit({ id, key, xyxy, state, grades, mask, box_parent, mask_parent }) {
  for (const grade of Object.values(grades)) grade.level ??= grade.disputed ? DISPUTED : CANT_TELL;
  return { ...BLANK, ref: key ?? id, id, xyxy, state, grades, mask, box_parent, mask_parent };
}

function fromSuggestion({ prediction, xyxy, confidence, grades, mask = null }) {
  // A look-alike's box follows the person's way of boxing, while its outline stays put.
  const ref = `suggestion:${prediction ?? [mask.x, mask.y, mask.width, mask.height]}`;
  const advice = { confidence, hints: grades, proposal: mask };
  return { ...BLANK, ref, prediction, xyxy, ...advice, state: "suggested" };
}
