// The photos in hand: what the server last said, with this person's newer edits on top.

import { get, post, storagePrefix } from "../api.js";
import { onLeaving } from "../dom.js";
import { History } from "../history.js";
import { newKey, outbox } from "../outbox.js";
import { baseOf, describe, effectOf } from "./patches.js";
import { Photo } from "./photo.js";

const SLOT = `${storagePrefix}editor:unsaved`;
const PHOTOS_KEPT = 12;
const TIMEOUT_MS = 15_000;

export class Ledger {
  history = new History("editor");
  #photos = new Map();
  // An effect is kept until no answer that could predate its edit is still on its way.
  #effects;
  #hooks;

  /** `hooks`: `changed()`, and `failed(effect, outcome, reloading)`, true if it says so itself. */
  constructor(hooks) {
    this.#hooks = hooks;
    const stored = JSON.parse(localStorage.getItem(SLOT)) ?? [];
    const open = new Set([...outbox.pending, ...outbox.unsaved].map(({ key }) => key));
    this.#effects = stored.filter(({ key }) => open.has(key));
    queueMicrotask(() => outbox.unsaved.forEach((outcome) => this.#settle(outcome)));
    outbox.addEventListener("outcome", (event) => {
      if (this.#settle(event.detail)) event.preventDefault();
    });
    onLeaving(() => {
      if (this.#unsaved.length) localStorage.setItem(SLOT, JSON.stringify(this.#unsaved));
    });
  }

  get #unsaved() {
    return this.#effects.filter(({ savedAt }) => !savedAt);
  }

  get unsavedPhotos() {
    return [...new Set(this.#unsaved.map(({ photo }) => photo))];
  }

  cached(id) {
    return this.#photos.get(id);
  }

  /** Reads a photo, and with `open` holds it. Boxes stay put in one that has been touched. */
  async load(id, { open = false } = {}) {
    const asked = performance.now();
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const path = `editor/photos/${id}`;
    const sheet = await (open ? post(`${path}/open`, {}, { signal }) : get(path));
    const photo = this.#photos.get(id) ?? new Photo();
    this.#photos.delete(id);
    this.#photos.set(id, photo);
    if (this.#photos.size > PHOTOS_KEPT) this.#photos.delete(this.#photos.keys().next().value);
    if (photo.asked > asked) return photo;
    const whole = Boolean(!photo.touched || photo.stale);
    // Most polls bring nothing new, and must not cost a repaint of every mask.
    const reading = JSON.stringify([sheet, whole]);
    if (reading === photo.reading && !photo.stale) return Object.assign(photo, { asked });
    if (whole) photo.adopt(sheet);
    else photo.adoptAdvice(sheet);
    Object.assign(photo, { asked, reading, stale: photo.stale > asked && photo.stale });
    for (const effect of this.#effects) {
      if (effect.photo === id && !(effect.savedAt < asked)) photo.apply(effect);
    }
    this.#hooks.changed();
    return photo;
  }

  /** Reads a photo afresh, boxes and all, or else at the next `load` that gets through. */
  async reload(id) {
    if (this.cached(id)) this.cached(id).stale = performance.now() - 1;
    await this.load(id).catch(() => {});
  }

  forget(id) {
    this.#photos.delete(id);
  }

  /** Saves [fruit, patch] pairs as one edit, and shows it at once. */
  commit(photo, pairs, options = {}) {
    const key = newKey();
    const { changes, memo } = describe(key, photo, pairs, options);
    if (!changes.length) return;
    this.history.save(changes, memo, { key });
    this.#show(effectOf(key, memo, "after"));
  }

  /** Each returns the effect that it had, if there was anything to do. */
  undo() {
    return this.#retrace(this.history.undo(), "before");
  }

  redo() {
    return this.#retrace(this.history.redo(), "after");
  }

  #retrace(move, side) {
    if (!move) return undefined;
    for (const step of move.memo.steps) {
      // A fruit about to vanish must come back with the revisions that it has now.
      const now = this.cached(move.memo.photo)?.get(step.base.ref);
      if (now) step.base = baseOf(now, step[side]);
    }
    return this.#show(effectOf(move.key, move.memo, side));
  }

  #show(effect) {
    const recent = ({ savedAt }) => !(savedAt < performance.now() - 4 * TIMEOUT_MS);
    this.#effects = [...this.#effects.filter(recent), effect];
    const photo = this.cached(effect.photo);
    photo?.apply(effect);
    if (photo) Object.assign(photo, { touched: true, reading: null });
    this.#hooks.changed();
    return effect;
  }

  #settle(outcome) {
    const effect = this.#effects.find(({ key }) => key === outcome.key);
    if (!effect) return false;
    // An edit that is saved with a message did not do quite what it asked.
    if (outcome.status === "saved" && !outcome.message) {
      effect.savedAt = performance.now();
      return false;
    }
    this.#effects = this.#effects.filter((other) => other !== effect);
    return this.#hooks.failed(effect, outcome, this.reload(effect.photo));
  }
}
