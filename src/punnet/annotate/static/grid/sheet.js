// A page of crops in groups. Crops stay where they are when fixed, so that the hand finds the next.

import { percent } from "../answers.js";
import { cropUrl } from "../api.js";
import { fill, h, notify } from "../dom.js";
import { swatch } from "../levels.js";
import { Look } from "../shared/look.js";

const CROP_SIDE = 192;
const OUTLINED = 1.6;
const RETRY_MS = 2000;
// These three match screen.css.
const [GAP, HEADING, MIN_TILE] = [4, 28, 64];
const MAX_TILE = 180;
// Longer than a double press, and far shorter than it takes to check a page.
const LOOK_MS = 700;
const NOT_SEEN = "Some of these crops had not been in sight yet, so nothing was saved.";
const UNSUGGESTED = { id: ":unsuggested", name: "No suggestion" };
const BLIND = { id: ":blind", name: "Answered blind, with no suggestion" };

/** What a crop stands for until somebody fixes it. */
export const startingAnswer = (crop) => crop.answer ?? crop.suggestion?.level;

const groupOf = (crop) => startingAnswer(crop) ?? (crop.fruit.unaided ? BLIND : UNSUGGESTED).id;

export class Sheet {
  element = h("div", { class: "grid-sheet" });
  /** In reading order, each with its `crop`, `element`, and whether its picture ever `failed`.
   * Its `look` starts once that picture has loaded and been scrolled into view. */
  tiles = [];
  #groups = [];
  #answers = [];
  #outlined;
  #inView = new IntersectionObserver((entries) => this.#scrolled(entries), { threshold: 0.6 });

  /** With `outlined`, each crop shows its box, and more of what lies around it. */
  constructor({ outlined = false } = {}) {
    this.#outlined = outlined;
    new ResizeObserver(() => this.#fit()).observe(this.element);
  }

  show(answers, crops) {
    this.#answers = [...answers];
    // A stored level that punnet.toml no longer lists still has to be seen to be corrected.
    for (const id of crops.map(startingAnswer)) {
      if (id && !this.#answers.some((one) => one.id === id)) this.#answers.push({ id, name: id });
    }
    this.#groups = [...this.#answers, UNSUGGESTED, BLIND]
      .map((answer) => ({
        answer,
        tiles: crops
          .filter((crop) => groupOf(crop) === answer.id)
          .map((crop) => makeTile(crop, this.#outlined, () => this.#noteSeen())),
      }))
      .filter(({ tiles }) => tiles.length);
    this.tiles = this.#groups.flatMap(({ tiles }) => tiles);
    fill(this.element, this.#groups.map(groupElement));
    this.#fit();
    this.#inView.disconnect();
    for (const { element } of this.tiles) this.#inView.observe(element);
    this.#noteSeen();
  }

  /** Shows the answers given on this page, and why any did not count. Both are by fruit id. */
  mark(given, failures) {
    for (const { crop, element } of this.tiles) {
      const answer = this.#answers.find(({ id }) => id === given[crop.fruit.id]);
      const { suggestion } = crop;
      const doubted = suggestion && crop.answer && suggestion.level !== crop.answer;
      const model = doubted && this.#answers.find(({ id }) => id === suggestion.level);
      element.dataset.given = answer?.id ?? "";
      element.style.setProperty("--level", answer?.colour ?? "#ddd");
      const opinion = model ? `${model.name}?` : suggestion?.confidence ? percent(suggestion.confidence) : null;
      const failure = failures[crop.fruit.id];
      element.classList.toggle("failed", Boolean(failure));
      fill(element.lastChild, failure ?? answer?.name ?? opinion);
    }
  }

  /** Whether every tile passes `test`. If not, the first that doesn't is brought into view. */
  allSeen(tiles, test) {
    const unseen = tiles.find((tile) => !test(tile));
    if (!unseen) return true;
    notify(NOT_SEEN);
    if (!unseen.inView) unseen.element.scrollIntoView({ block: "start" });
    return false;
  }

  #scrolled(entries) {
    for (const { target, intersectionRatio } of entries) {
      const tile = this.tiles.find(({ element }) => element === target);
      if (tile) startLook(Object.assign(tile, { inView: intersectionRatio > 0.5 }));
    }
    this.#noteSeen();
  }

  #noteSeen() {
    const pending = ({ inView = true, look, failed }) => inView && !look.over && !failed;
    this.element.dataset.seen = !this.tiles.some(pending);
  }

  /** The largest tiles that put the whole page in view. */
  #fit() {
    const { clientWidth: width, clientHeight: height } = this.element;
    const sideFor = (columns) => Math.min(MAX_TILE, Math.floor((width + GAP) / columns) - GAP);
    const heightFor = (columns) =>
      this.#groups
        .map(({ tiles }) => HEADING + Math.ceil(tiles.length / columns) * (sideFor(columns) + GAP))
        .reduce((sum, part) => sum + part, 0);
    let columns = Math.max(1, Math.floor(width / (MAX_TILE + GAP)));
    while (heightFor(columns) > height && sideFor(columns + 1) >= MIN_TILE) columns += 1;
    this.element.style.setProperty("--tile", `${sideFor(columns)}px`);
  }
}

function startLook({ inView, loaded, look }) {
  if (inView && loaded && !look.started) look.start();
}

function makeTile(crop, outlined, changed) {
  const { id, photo, photo_name: title, xyxy } = crop.fruit;
  const src = cropUrl(photo, CROP_SIDE, xyxy, outlined ? OUTLINED : 1.25);
  const onerror = () => {
    tile.failed = true;
    changed();
    setTimeout(() => image.isConnected && (image.src = src), RETRY_MS);
  };
  const onload = () => startLook(Object.assign(tile, { loaded: true }));
  const image = h("img", { src, onload, onerror, alt: `Fruit ${id}`, draggable: "false" });
  const attributes = { class: "grid-tile", role: "option", "data-fruit": id, title };
  const element = h("div", attributes, image, outlined && outline(crop.fruit), h("span"));
  const tile = { crop, element, failed: false, loaded: false, look: new Look(LOOK_MS, changed) };
  return tile;
}

/** The server grows the box, clips that to the photo, and centres it in a square. */
function outline({ xyxy: [x1, y1, x2, y2], width, height }) {
  const [across, down] = [[x1, x2, width], [y1, y2, height]].map(([low, high, limit]) => {
    const margin = ((high - low) * (OUTLINED - 1)) / 2;
    const [before, after] = [Math.min(margin, low), Math.min(margin, limit - high)];
    return { before, after, length: before + high - low + after };
  });
  const side = Math.max(across.length, down.length);
  const edge = (span, end) => `${(100 * (span[end] + (side - span.length) / 2)) / side}%`;
  const inset = [edge(down, "before"), edge(across, "after"), edge(down, "after"), edge(across, "before")];
  return h("i", { class: "grid-outline", style: `inset: ${inset.join(" ")}` });
}

function groupElement({ answer, tiles }) {
  const suggested = tiles[0].crop.suggestion !== null && tiles[0].crop.answer === null;
  const count = h("span", { class: "pn-faint" }, tiles.length, suggested && " suggested");
  const list = { role: "listbox", "aria-multiselectable": "true", "aria-label": answer.name };
  return h(
    "section",
    { "data-answer": answer.id },
    h("h3", {}, swatch(answer), answer.name, count),
    h("div", list, tiles.map(({ element }) => element)),
  );
}
