// Suggested boxes by the page: mark the wrong ones, confirm the rest, then look for missed fruit.

import { answerKeys, levelButton, NOT_A_FRUIT, stateChange } from "../answers.js";
import { get, pause, post } from "../api.js";
import { awaited, undoControls } from "../bench.js";
import { button, emptyState, fill, h, notify } from "../dom.js";
import { FruitStage } from "../fruit-stage.js";
import { Selection } from "../grid/selection.js";
import { Sheet } from "../grid/sheet.js";
import { History } from "../history.js";
import { keyButton } from "../keys.js";
import { newKey, outbox } from "../outbox.js";
import { count } from "../parts/words.js";
import { BetterWork } from "../shared/better-work.js";
import { goTo } from "../shell.js";
import { Misses } from "./misses.js";
import { outlineIn } from "./outline.js";
import { Supply, undecided } from "./supply.js";

/** @import { FruitView, PhotoView, SuggestedBox } from "routes" */
/**
 * One page of boxes and then each of its photos, as plain JSON so that undo can bring it back.
 * `marks` are by a box's place in `boxes`, counted from 1.
 * @typedef {{photo: PhotoView["id"], box: SuggestedBox | (FruitView & {confidence: number})}} Box
 * @typedef {Pick<PhotoView, "id" | "name" | "width" | "height">} Photo
 * @typedef {{photos: Photo[], boxes: Box[], marks: Record<number, string>}} Round
 */
/** `at` is the photo of the round that a step was taken at, or BOXES.
 * @typedef {{round: Round, at: number, next: number}} Memo */

const BOXES = -1;
const RETRY_MS = 2000;
// How long a first photo waits for others to fill its page.
const GATHER_MS = 1500;
const FRUIT = { id: "fruit", name: "Fruit", key: "f", colour: "#009e73" };
const LOOSE = { id: "loose", name: "Bad box", key: "b", colour: "#f0e442" };
// Most boxes under this confidence are wrong, so it is quicker to mark the right ones.
const LIKELY = 0.5;
const DOUBTFUL = { id: "doubtful", name: "Doubtful: left out unless you mark them as fruit" };
const ANSWERS = [
  { ...NOT_A_FRUIT, colour: "#d55e00", definition: "It is not suggested again." },
  { ...LOOSE, definition: "A fruit, but you will box it anew." },
  { ...FRUIT, definition: "A doubtful box that is right." },
];
const HINT = "Point at a wrong box, or select several, then say what is wrong.";
const MISSES =
  "Click each fruit that has no box, or drag a box around it. Yellow dashes mark the bad boxes," +
  " which were not saved. If a fruit has two boxes, remove one with its ×.";
const OWED = "A fruit in yellow dashes has no box yet. Box it, or remove the dashes with their ×.";
const UNSEEN = "The photo was not in sight yet, so nothing was saved.";
const EMPTY = "This photo has no boxes. Is there no fruit in it? ";

/** @param {HTMLElement} root */
export const create = (root) => new VerifyScreen(root);

class VerifyScreen {
  /** @type {Round | null} */
  #round = null;
  #at = BOXES;
  #turns = 0;
  #history = new History("verify");
  #supply = new Supply(() => this.#supplied());
  #sheet = new Sheet({ outlined: true });
  #stage = new FruitStage();
  #selection = new Selection(this.#sheet, () => this.#showCursor());
  #misses = new Misses();
  #better = new BetterWork(({ tab }) => tab === "verify");
  #confirm = { keys: ["enter"], label: "Confirm", run: () => this.#confirmStep() };
  #edit = { keys: ["e"], label: "Open in editor", run: () => this.#openInEditor() };
  #skip = { keys: ["s"], label: "Skip the photo", run: () => this.#skipPhoto() };
  #empty = { keys: ["shift+e"], label: "Mark empty", run: () => this.#complete(true) };
  #undoing = undoControls(
    this.#history,
    () => this.#goBy(this.#history.undo(), "at"),
    () => this.#goBy(this.#history.redo(), "next"),
  );
  #confirmButton = keyButton(this.#confirm, "primary");
  #skipButton = keyButton(this.#skip);
  #title = h("h2");
  #hint = h("p", {}, HINT);
  #advice = h("p", {}, MISSES);
  #answers = h(
    "div",
    { class: "pn-answers" },
    ANSWERS.map((answer) => levelButton(answer, () => this.#mark(answer))),
  );
  #vacant = h("div", { class: "pn-panel pn-vacant" });

  /** @param {HTMLElement} root */
  constructor(root) {
    const buttons = [keyButton(this.#edit), this.#skipButton, this.#confirmButton];
    const side = [this.#answers, this.#advice, this.#stage.element];
    this.#stage.element.append(this.#hint);
    this.#misses.element.addEventListener("pointerup", () => fill(this.#advice, MISSES));
    const parts = [
      h("div", { class: "pn-bar" }, this.#title, this.#better.element, this.#undoing.element),
      h("div", { class: "pn-panel grid-main" }, this.#sheet.element, this.#misses.element),
      h("div", { class: "pn-panel pn-side" }, side, h("div", { class: "pn-strip" }, buttons)),
      this.#vacant,
    ];
    fill(root, h("div", { class: "pn-bench" }, parts));
  }

  keys() {
    const marking = answerKeys(ANSWERS, (/** @type {{id: string}} */ one) => this.#mark(one));
    const own =
      this.#at === BOXES
        ? [...marking, ...this.#selection.keys, this.#stage.wholePhoto]
        : [this.#skip, this.#empty];
    return [this.#confirm, ...own, this.#edit, ...this.#undoing.keys];
  }

  shown() {
    this.#supply.open();
    fill(this.#better.element);
    this.#show(null, BOXES);
  }

  hidden() {
    this.#supply.close();
    this.#show(null, BOXES);
  }

  #supplied() {
    const turn = this.#turns;
    const start = () => turn === this.#turns && !this.#round && this.#nextRound();
    if (this.#supply.full || this.#supply.dry) start();
    else setTimeout(start, GATHER_MS);
  }

  #nextRound() {
    const views = this.#supply.nextPage();
    if (!views.length) return this.#show(null, BOXES);
    const photos = views.map(({ id, name, width, height }) => ({ id, name, width, height }));
    const boxes = views
      .flatMap((view) =>
        [...view.suggestions, ...queued(view)].map((box) => ({ photo: view.id, box })),
      )
      .sort((a, b) => b.box.confidence - a.box.confidence);
    this.#show({ photos, boxes, marks: {} }, boxes.length ? BOXES : 0);
  }

  /**
   * @param {Round | null} round
   * @param {number} at
   */
  #show(round, at) {
    if (round && at >= round.photos.length) return void this.#nextRound();
    [this.#round, this.#at] = [round, at];
    this.#turns += 1;
    const paging = at === BOXES;
    for (const part of [this.#sheet, this.#stage]) part.element.hidden = !paging;
    for (const part of [this.#misses.element, this.#advice, this.#skipButton]) part.hidden = paging;
    this.#answers.hidden = !paging;
    this.#vacant.hidden = Boolean(round);
    this.#sheet.show([...ANSWERS, DOUBTFUL], round && paging ? cropsOf(round) : []);
    this.#selection.reset();
    this.#misses.show(null);
    fill(this.#advice, MISSES);
    this.#undoing.update();
    if (!round) {
      fill(this.#title);
      fill(this.#vacant, this.#emptyState());
    } else if (paging) {
      fill(this.#title, `Suggested boxes in ${count(round.photos.length, "photo")}`);
      for (const { crop, element } of this.#sheet.tiles) {
        const { box } = round.boxes[crop.fruit.id - 1];
        if ("prediction" in box) fill(element.querySelector(".grid-outline"), outlineIn(box));
      }
      this.#showMarks(round);
    } else {
      const place = `${round.photos[at].name}, ${at + 1} of ${round.photos.length}`;
      fill(this.#title, `Any fruit without a box? ${place}`);
      this.#confirmButton.firstChild.textContent = "Every fruit has a box";
      this.#showPhoto(round, at);
    }
    if (round?.photos[at + 1]) this.#misses.preload(round.photos[at + 1].id);
  }

  /**
   * The boxes come from the server, so a photo is never completed on ones that were not saved.
   * One that had no suggestion is asked about again, as an example or a detector may have come since.
   * @param {Round} round
   * @param {number} at
   */
  async #showPhoto(round, at) {
    const { photos, boxes, marks } = round;
    const [turn, { id }] = [this.#turns, photos[at]];
    const loose = boxes.filter(({ photo }, index) => photo === id && marks[index + 1] === LOOSE.id);
    const bare = !boxes.some(({ photo }) => photo === id);
    await outbox.settled();
    while (turn === this.#turns) {
      const asking = bare ? post(`editor/photos/${id}/suggest`) : get(`editor/photos/${id}`);
      const sheet = await asking.catch(({ message }) => notify(message));
      if (sheet && turn === this.#turns) {
        if (bare && sheet.photo.suggestions.length) {
          this.#supply.putBack(sheet.photo);
          return this.#show(round, at + 1);
        }
        return this.#misses.show(
          sheet.photo,
          loose.map(({ box }) => box.xyxy),
        );
      }
      await pause(RETRY_MS);
    }
  }

  /** @param {Round} round */
  #showMarks({ boxes, marks }) {
    this.#sheet.mark(marks, {});
    const said = boxes.map(({ box }, index) => marks[index + 1] ?? unmarked(box));
    const right = said.filter((answer) => answer === FRUIT.id).length;
    this.#confirmButton.firstChild.textContent = `Confirm ${count(right, "box", "boxes")}`;
  }

  /** @param {{id: string}} answer */
  #mark({ id: answer }) {
    const round = this.#round;
    if (!round) return;
    if (!this.#selection.targets.length) return notify(HINT);
    for (const { crop } of this.#selection.targets) {
      if (answer === crop.suggestion.level) delete round.marks[crop.fruit.id];
      else round.marks[crop.fruit.id] = answer;
    }
    this.#selection.clear();
    this.#showMarks(round);
  }

  #confirmStep() {
    const round = this.#round;
    if (!round) return;
    if (this.#at !== BOXES) return this.#complete(false);
    // A box whose picture can't be had is left unanswered, rather than holding up its page.
    const tiles = this.#sheet.tiles.filter((tile) => tile.loaded || !tile.failed);
    if (!this.#sheet.allSeen(tiles, (/** @type {any} */ tile) => tile.look.taken)) return;
    const changes = tiles.flatMap(({ crop }) =>
      answerTo(round.boxes[crop.fruit.id - 1], round.marks[crop.fruit.id] ?? crop.suggestion.level),
    );
    if (changes.length) this.#history.save(changes, { round, at: BOXES, next: 0 });
    this.#show(round, 0);
  }

  /** @param {boolean} empty Whether the person has said that the photo shows no fruit. */
  #complete(empty) {
    const [round, { photo: view, kept, drafts }] = [this.#round, this.#misses];
    if (!round) return;
    if (!view || !this.#misses.seen) return notify(UNSEEN);
    if (this.#misses.owed.length) return notify(OWED);
    if (!(empty || kept.length || drafts.length)) {
      return void fill(this.#advice, EMPTY, keyButton(this.#empty));
    }
    const [at, photo] = [this.#at, round.photos[this.#at].id];
    const leftOut = undecided(view).map((fruit) => stateChange(fruit, "deleted"));
    const changes = [...leftOut, ...this.#drafted(photo), { kind: "complete", photo }];
    this.#supply.untilSaved(this.#history.save(changes, { round, at, next: at + 1 }), photo);
    if (at + 1 === round.photos.length) this.#better.refresh();
    this.#show(round, at + 1);
  }

  /** @param {number} photo */
  #drafted(photo) {
    const { drafts, dropped } = this.#misses;
    return [
      ...dropped.map((fruit) => stateChange(fruit, "deleted")),
      ...drafts.flatMap(({ xyxy, mask }) => {
        const fruit = newKey();
        const outline = { kind: "mask", fruit, value: mask, parent: null, suggested: true };
        return [{ kind: "add", fruit, photo, xyxy }, ...(mask ? [outline] : [])];
      }),
    ];
  }

  #skipPhoto() {
    if (!this.#round) return;
    this.#supply.skip(this.#round.photos[this.#at].id);
    this.#show(this.#round, this.#at + 1);
  }

  #openInEditor() {
    const [round, at] = [this.#round, this.#at];
    const photo = at === BOXES ? this.#selection.latest?.crop.fruit.photo : round?.photos[at].id;
    if (!photo) return notify("Select a box first.");
    const drafted = this.#drafted(photo);
    if (drafted.length && this.#misses.seen) this.#history.save(drafted, { round, at, next: at });
    goTo("editor", { photo });
  }

  /**
   * @param {{memo: Memo} | undefined} step
   * @param {"at" | "next"} side
   */
  #goBy(step, side) {
    if (!step) return;
    this.#supply.hold(step.memo.round.photos.map(({ id }) => id));
    this.#show(step.memo.round, step.memo[side]);
  }

  #showCursor() {
    const tile = this.#selection.latest;
    this.#stage.show(tile ? [tile.crop.fruit] : []);
    this.#hint.hidden = Boolean(tile);
  }

  #emptyState() {
    if (!this.#supply.dry) return awaited(this.#supply.trouble);
    return emptyState(
      "No photo is waiting for suggested boxes",
      "Photos that test the models get no suggestions. They are boxed in the editor.",
      button("Go to Home", () => goTo("home"), "primary"),
    );
  }
}

/** @param {PhotoView} view */
const queued = (view) =>
  undecided(view).map((fruit) => ({ ...fruit, confidence: view.confidences[fruit.id] ?? 0 }));

/** @param {Box["box"]} box */
const unmarked = (box) => (box.confidence < LIKELY ? DOUBTFUL : FRUIT).id;

/**
 * The boxes as the grid's sheet takes them.
 * @param {Round} round
 */
const cropsOf = ({ photos, boxes }) =>
  boxes.map(({ photo, box }, index) => {
    const { name, width, height } = photos.find(({ id }) => id === photo) ?? photos[0];
    const fruit = { id: index + 1, photo, photo_name: name, width, height, xyxy: box.xyxy };
    const suggestion = { level: unmarked(box), confidence: box.confidence };
    return { fruit, answer: null, suggestion };
  });

/**
 * A bad box is on a fruit, and a doubtful one may be, so neither is saved as "not a fruit".
 * @param {Box} suggested
 * @param {string} answer
 * @returns {object[]}
 */
function answerTo({ photo, box }, answer) {
  if (answer === DOUBTFUL.id) return [];
  const state = answer === FRUIT.id ? "confirmed" : "rejected";
  if ("box_parent" in box) return [stateChange(box, answer === LOOSE.id ? "deleted" : state)];
  if (answer === LOOSE.id) return [];
  const { xyxy, prediction } = box;
  const mask = answer === FRUIT.id ? box.mask : null;
  return [{ kind: "add", fruit: newKey(), photo, xyxy, mask, prediction, suggested: true, state }];
}
