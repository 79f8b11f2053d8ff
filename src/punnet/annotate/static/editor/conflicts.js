// Edits that met somebody else's. Each waits here, across reloads, until the person chooses.

import { storagePrefix } from "../api.js";
import { refusals } from "../shared/refusals.js";
import { closest } from "./boxes.js";
import { revise } from "./patches.js";

const SLOT = `${storagePrefix}editor:conflicts`;

const stored = () => JSON.parse(localStorage.getItem(SLOT)) ?? [];

/** A choice covers one fruit, so the loss of an edit of many is still announced and listed. */
export const aboutOneFruit = (effect) => effect.steps.length <= 2;

export class Conflicts {
  #open = stored();

  constructor() {
    addEventListener("storage", ({ key }) => key === SLOT && (this.#open = stored()));
  }

  /** The one to decide next: on this photo if it has any. */
  first(photo) {
    return this.#open.find((conflict) => conflict.photo === photo.id) ?? this.#open[0];
  }

  /** Takes the server's `conflict` with an edit's `effect`, once `photo` has been read again. */
  add({ aspect, author, own: elsewhere, parent, value, fruit: id }, effect, photo) {
    const theirs = photo?.fruit.find((fruit) => fruit.id === id);
    const own = effect.steps.filter(({ base }) => base.state !== "suggested");
    const placed = own.map((step) => ({ ...step, xyxy: step.base.xyxy }));
    const { base, set } =
      own.find(({ base }) => base.id === id || base.ref === theirs?.ref) ??
      closest(placed, theirs?.xyxy ?? (aspect === "box" ? value : placed[0].xyxy));
    const earlier = this.#open.find((conflict) => conflict.id === id);
    const { xyxy = aspect === "box" ? base.xyxy : earlier?.mine.xyxy, mask = earlier?.mine.mask } =
      set;
    const mine = { state: set.state ?? "confirmed", xyxy, mask };
    // The server doesn't list a fruit that they deleted.
    const gone = { ...base, id, state: "deleted", [`${aspect}_parent`]: parent };
    const edits = [...(earlier?.edits ?? []), ...(aboutOneFruit(effect) ? [effect.key] : [])];
    const conflict = { id, photo: effect.photo, aspect, author, elsewhere, mine, gone, edits };
    this.#keep([...this.#open.filter((other) => other !== earlier), conflict]);
  }

  /** The fruit as it stands, and as this person wanted it. */
  sides(conflict, photo) {
    const theirs = photo.fruit.find(({ id }) => id === conflict.id) ?? conflict.gone;
    return { theirs, mine: { ...theirs, ...patchOf(conflict) } };
  }

  /** The edit that puts this person's version over the other. */
  insist(conflict, photo) {
    return revise(photo, this.sides(conflict, photo).theirs, patchOf(conflict));
  }

  close(conflict) {
    refusals.forget(conflict.edits ?? []);
    this.#keep(this.#open.filter((other) => other !== conflict));
  }

  #keep(open) {
    this.#open = open;
    localStorage.setItem(SLOT, JSON.stringify(open));
  }
}

function patchOf({ mine }) {
  if (mine.state !== "confirmed") return { state: mine.state };
  return Object.fromEntries(Object.entries(mine).filter(([, value]) => value !== undefined));
}
