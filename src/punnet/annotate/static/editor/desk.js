// The editor's state, and moving between photos.

import { pause, session, storagePrefix } from "../api.js";
import { notify } from "../dom.js";
import { outbox } from "../outbox.js";
import { Look } from "../shared/look.js";
import { hull } from "./boxes.js";
import { Conflicts, aboutOneFruit } from "./conflicts.js";
import { FruitActions } from "./fruit.js";
import { Itinerary } from "./itinerary.js";
import { Ledger } from "./ledger.js";
import { isRejected, isUndecided } from "./photo.js";
import { Picture } from "./picture.js";
import { Sam } from "./sam.js";
import { Suggester } from "./suggester.js";
import { View } from "./view.js";

const PLACE = `${storagePrefix}editor:place`;
const POLL_MS = 3000;
const SAVE_MS = 200;
// Longer than a double press, and shorter than it takes to judge anything in a photo.
const LOOK_MS = 400;
const NO_WORK = "No photo is waiting for you, so you are browsing";
const NOT_IN_SIGHT = "This photo was not in sight yet, so nothing was saved.";
const JUST_SUGGESTED = "More boxes have just been suggested, so nothing was saved.";

export class Desk {
  photo = null;
  active = false;
  /** Why no photo could be opened. */
  trouble = null;
  tool = "box";
  attribute = Object.keys(session.questions)[0];
  brush = 24;
  brightness = 1;
  contrast = 1;
  marksHidden = false;
  /** The box or stroke under the pointer, until it is let go. */
  sketch = null;
  /** What must be settled before going on: "undecided", "empty", "outline", "project" or null. */
  asking = null;
  look = new Look(LOOK_MS, () => this.changed());
  conflicts = new Conflicts();
  ledger = new Ledger({
    changed: () => this.#showNews(),
    failed: (...why) => this.#failed(...why),
  });
  itinerary = new Itinerary(this.ledger);
  fruit = new FruitActions(this);
  sam = new Sam(this);
  suggester = new Suggester(this, LOOK_MS);
  #stop = null;
  #selected;
  #moving = false;
  #busyAt = 0;
  /** The suggested boxes that `look` covers. */
  #offered = new Set();
  #afterOutline;

  /** `changed(pictureToo)` asks for a repaint. */
  constructor(changed) {
    this.changed = changed;
    this.view = new View(() => {
      this.picture.moved();
      changed(true);
    });
    this.picture = new Picture(this.view, () => this.#showNews(true));
    // The person may have edited this photo in another tab.
    addEventListener("focus", () => this.active && this.photo && this.ledger.reload(this.photo.id));
    for (const input of ["keydown", "pointerdown", "wheel"]) {
      const note = () => (this.#busyAt = performance.now());
      addEventListener(input, note, { capture: true, passive: true });
    }
    this.#poll();
  }

  get selected() {
    return this.photo?.get(this.#selected);
  }

  /** Why this photo was handed out, while that still holds. */
  get why() {
    const { why } = this.#stop;
    return this.photo.complete && why !== NO_WORK ? undefined : why;
  }

  get conflict() {
    return this.photo && this.conflicts.first(this.photo);
  }

  get conflictSides() {
    const here = this.conflict && this.conflict.photo === this.photo.id;
    return here ? this.conflicts.sides(this.conflict, this.photo) : null;
  }

  set(state) {
    Object.assign(this, state);
    this.changed();
  }

  select(fruit) {
    this.#selected = fruit?.ref;
    this.changed();
  }

  /** Or the next Space, meant for a suggestion, would make it a fruit again. */
  deselectRejected() {
    if (isRejected(this.selected)) this.select(undefined);
  }

  /** Whether the key now pressed may store anything. If not, the person is told. */
  inSight() {
    if (!this.look.taken) notify(NOT_IN_SIGHT);
    return this.look.taken;
  }

  /** As `inSight`, for a key that answers for every suggested box. */
  allInSight() {
    if (!this.inSight()) return false;
    const seen = this.suggester.seen || !this.photo.undecided.length;
    if (!seen) notify(JUST_SUGGESTED);
    return seen;
  }

  /** Runs `go`, first asking about an outline that it would drop. */
  onceOutlineIsSettled(go) {
    if (!this.sam.unaccepted) return go();
    this.#afterOutline = go;
    this.set({ asking: "outline" });
  }

  settleOutline(keep) {
    if (keep && this.sam.draft) this.fruit.accept();
    else this.sam.discard();
    if (this.sam.draft) return;
    this.set({ asking: null });
    this.#afterOutline();
  }

  /** Opens the photo asked for, or the one that was open, or the next that needs work. */
  enter(request) {
    this.active = true;
    this.itinerary.open();
    this.#showNews();
    const another = request?.photo && request.photo !== this.photo?.id;
    return another ? this.onceOutlineIsSettled(() => this.#enter(request)) : this.#enter(request);
  }

  async #enter(request) {
    const { itinerary } = this;
    const place = itinerary.here ?? JSON.parse(sessionStorage.getItem(PLACE));
    const asked = request?.photo ?? place?.photo;
    const stop = asked === place?.photo ? place : { photo: asked };
    const opened = stop && (await this.#open(itinerary.visit(stop), { fresh: true }));
    if (!opened && (!this.photo || this.photo.id === asked)) await this.skip();
    else if (stop.why === NO_WORK) await this.#returnToWork().catch(() => {});
    const fruit = request?.fruit && this.photo?.fruit.find(({ id }) => id === request.fruit);
    if (fruit && !this.sam.draft) this.select(fruit);
    if (fruit) this.view.frame(fruit.xyxy);
  }

  leave() {
    this.active = false;
    this.look.stop();
    this.itinerary.release();
  }

  previous() {
    this.#open(this.itinerary.previous(this.photo.previous));
  }

  next() {
    this.#open(this.itinerary.next(this.photo.next));
  }

  /** Goes on to the next photo that needs work, or else to the next of all. */
  async skip() {
    if (this.#moving) return;
    this.#moving = true;
    try {
      const stop = await this.itinerary.work();
      if (stop && stop.photo === this.photo?.id) notify("No other photo is waiting for you.");
      const photo = this.photo?.next ?? this.itinerary.hand?.browse;
      if (stop || photo) await this.#open(this.itinerary.visit(stop ?? { photo, why: NO_WORK }));
    } catch (error) {
      this.#cannotOpen(error);
    }
    this.set({ sketch: null });
    this.#moving = false;
  }

  /** A suggestion that nobody has judged is neither a fruit nor background, so it asks first. */
  complete() {
    const { photo } = this;
    if (this.sam.draft) return this.fruit.accept();
    if (photo.crop) return this.skip();
    if (photo.undecided.length) return this.set({ asking: "undecided" });
    if (!photo.confirmed.length && !photo.complete) return this.set({ asking: "empty" });
    this.completeWith("rejected");
  }

  /** Gives the undecided boxes `state`, marks the photo complete and moves on. */
  completeWith(state) {
    if (this.#moving) return;
    if ((this.photo.undecided.length || !this.photo.complete) && !this.allInSight()) return;
    this.fruit.decideAll(state, { complete: this.photo.complete ? undefined : true });
    this.set({ asking: null });
    this.skip();
  }

  reopen() {
    this.ledger.commit(this.photo, [], { complete: false });
  }

  undo() {
    if (this.sam.draft) this.sam.back();
    else this.#showEffect(this.ledger.undo());
  }

  redo() {
    this.#showEffect(this.ledger.redo());
  }

  /** Settles the first conflict. */
  choose(mine) {
    const { conflict, conflicts, photo } = this;
    if (mine) this.ledger.commit(photo, conflicts.insist(conflict, photo));
    conflicts.close(conflict);
    this.#frameConflict();
  }

  showConflict() {
    this.#open(this.itinerary.visit({ photo: this.conflict.photo }));
  }

  async #returnToWork() {
    await this.itinerary.refill();
    if (this.itinerary.queue.length) await this.skip();
  }

  #frameConflict() {
    const { theirs, mine } = this.conflictSides ?? {};
    if (theirs) this.view.frame(hull([...theirs.xyxy, ...mine.xyxy]));
    this.changed();
  }

  #failed(effect, { conflict }, reloading) {
    if (!conflict?.fruit) return false;
    reloading.then(() => {
      this.conflicts.add(conflict, effect, this.ledger.cached(effect.photo));
      this.#frameConflict();
    });
    return this.active && aboutOneFruit(effect);
  }

  async #showEffect(effect) {
    if (!effect) return;
    if (effect.photo !== this.photo.id)
      await this.#open(this.itinerary.visit({ photo: effect.photo }));
    const touched = effect.steps.map(({ base }) => this.photo.get(base.ref)).filter(Boolean);
    this.select(touched.length === 1 ? touched[0] : undefined);
    if (this.selected) this.view.reveal(this.selected.xyxy);
    this.deselectRejected();
  }

  /** Shows a photo at once if it was prefetched, and says whether it could be opened. */
  async #open(stop, { fresh = false } = {}) {
    let photo = this.ledger.cached(stop.photo);
    if (photo) photo.touched = false;
    try {
      if (fresh || !photo) photo = await this.ledger.load(stop.photo, { open: true });
    } catch (error) {
      if (!photo || error.status === 400) {
        if (this.itinerary.here === stop) this.itinerary.here = this.#stop;
        this.#cannotOpen(error);
        return false;
      }
    }
    if (this.itinerary.here !== stop) return true;
    this.#display(photo, stop);
    // After the frame that shows it, which the work of looking ahead would otherwise delay.
    requestAnimationFrame(() => setTimeout(() => this.#lookAhead(stop).catch(() => {})));
    return true;
  }

  #display(photo, stop) {
    sessionStorage.setItem(PLACE, JSON.stringify(stop));
    this.#stop = stop;
    this.set({ trouble: null });
    if (photo === this.photo) return this.#showNews();
    this.set({ photo, sketch: null, asking: null });
    this.look.stop();
    this.select(undefined);
    this.sam.discard();
    this.view.fit(photo);
    this.picture.show(photo);
    this.#showNews();
    this.#frameConflict();
  }

  /** A photo, or a suggested box, that has just come into sight needs a look before any answer. */
  #showNews(pictureToo) {
    const { photo, look } = this;
    this.changed(pictureToo);
    if (!this.active || !photo || this.picture.state !== "shown") return;
    this.suggester.follow(() => this.#suggested());
    const fresh = ({ ref }) => !this.#offered.has(ref);
    if (look.started && (photo.touched || !photo.undecided.some(fresh))) return;
    this.#offered = new Set(photo.undecided.map(({ ref }) => ref));
    look.start();
    if (this.selected || this.sam.draft || this.sketch) return;
    const first = photo.following(undefined, isUndecided);
    this.select(first);
    if (first) this.view.reveal(first.xyxy);
  }

  /** What taught these suggestions may also be the first example for the next photos. */
  #suggested() {
    this.#showNews();
    this.#prepare();
  }

  #prepare() {
    const { id, next } = this.photo;
    const work = this.itinerary.queue.map(({ photo }) => photo).filter((other) => other !== id);
    this.sam.prepare([id, ...(work.length ? work.slice(0, 2) : [next])]);
  }

  /** Goes on to other work if the open photo has been removed from the project. */
  async #leaveIfGone(id, { status, message }) {
    if (status !== 400 || id !== this.photo?.id) return;
    notify(`${this.photo.name} can no longer be edited. ${message}`, { lasting: true });
    this.ledger.forget(id);
    this.look.stop();
    this.sam.discard();
    this.set({ photo: null });
    await this.skip();
  }

  #cannotOpen({ message: trouble, status }) {
    if (this.photo || status === 400) notify(`That photo can't be opened. ${trouble}`);
    if (!this.photo) this.set({ trouble });
  }

  async #lookAhead(stop) {
    const { itinerary, ledger, sam } = this;
    const current = () => this.active && stop === itinerary.here;
    // The server's count of complete photos should include the one just left.
    await Promise.race([outbox.settled(), pause(SAVE_MS)]);
    if (current()) await this.#renew();
    if (!current()) return;
    sam.watch();
    const work = itinerary.queue.map(({ photo }) => photo).filter((id) => id !== stop.photo);
    const { next, previous } = this.photo;
    this.#prepare();
    const ahead = [];
    for (const id of new Set([...work, next, previous])) {
      ahead.push(ledger.cached(id) ?? (await ledger.load(id)));
      if (!current()) return;
    }
    this.picture.prefetch(ahead);
  }

  async #renew() {
    await this.itinerary.refill();
    await this.ledger.load(this.photo.id, { open: true });
  }

  // Picks up what models and other people add. Leases are renewed only while the person works.
  async #poll() {
    if (this.active && !document.hidden && !this.sketch) {
      const { hand, renewedAt } = this.itinerary;
      const due = performance.now() - renewedAt > (hand?.lease_minutes * 60_000) / 4;
      const typing = this.photo?.touched && performance.now() - this.#busyAt < POLL_MS / 4;
      if (!this.photo) await this.skip();
      else if (due && this.#busyAt > renewedAt) await this.#renew().catch(() => {});
      else if (!typing) {
        const { id } = this.photo;
        await this.ledger.load(id).catch((error) => this.#leaveIfGone(id, error));
      }
    }
    setTimeout(() => this.#poll(), POLL_MS);
  }
}
