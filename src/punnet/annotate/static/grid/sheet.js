// A page of crops in groups. Crops stay where they are when fixed, so that the hand finds the next.

import { answersTo, percent } from "../answers.js";
import { cropUrl } from "../api.js";
import { fill, h } from "../dom.js";
import { swatch } from "../levels.js";
import { DISPUTED } from "./filters.js";

const CROP_SIDE = 192;
const RETRY_MS = 2000;
// These three match screen.css.
const [GAP, HEADING, MIN_TILE] = [4, 28, 64];
const MAX_TILE = 180;
const UNSUGGESTED = { id: undefined, name: "No suggestion" };

/** What a crop stands for until somebody fixes it. */
export const startingAnswer = (crop) => crop.answer ?? crop.suggestion?.level;

export class Sheet {
  element = h("div", { class: "grid-sheet" });
  /** In reading order, each with its `crop`, `element`, `image`, and whether that ever `failed`. */
  tiles = [];
  #groups = [];
  #answers = [];

  constructor() {
    new ResizeObserver(() => this.#fit()).observe(this.element);
  }

  show(attribute, crops) {
    this.#answers = [...answersTo(attribute), DISPUTED];
    // A stored level that punnet.toml no longer lists still has to be seen to be corrected.
    for (const id of crops.map(startingAnswer)) {
      if (id && !this.#answers.some((one) => one.id === id)) this.#answers.push({ id, name: id });
    }
    this.#groups = [...this.#answers, UNSUGGESTED]
      .map((answer) => ({
        answer,
        tiles: crops.filter((crop) => startingAnswer(crop) === answer.id).map(makeTile),
      }))
      .filter(({ tiles }) => tiles.length);
    this.tiles = this.#groups.flatMap(({ tiles }) => tiles);
    fill(this.element, this.#groups.map(groupElement));
    this.#fit();
  }

  /** Shows the answers given on this page, which are by fruit id. */
  mark(given) {
    for (const { crop, element } of this.tiles) {
      const answer = this.#answers.find(({ id }) => id === given[crop.fruit.id]);
      const { suggestion } = crop;
      const doubted = suggestion && crop.answer && suggestion.level !== crop.answer;
      const model = doubted && this.#answers.find(({ id }) => id === suggestion.level);
      element.dataset.given = answer?.id ?? "";
      element.style.setProperty("--level", answer?.colour ?? "#ddd");
      const opinion = model ? `${model.name}?` : suggestion && percent(suggestion.confidence);
      fill(element.lastChild, answer?.name ?? opinion);
    }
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

function makeTile(crop) {
  const { id, photo, photo_name: title, xyxy } = crop.fruit;
  const src = cropUrl(photo, CROP_SIDE, xyxy, 1.25);
  const onerror = () => {
    tile.failed = true;
    setTimeout(() => image.isConnected && (image.src = src), RETRY_MS);
  };
  const image = h("img", { src, onerror, alt: `Fruit ${id}`, draggable: "false" });
  const attributes = { class: "grid-tile", role: "option", "data-fruit": id, title };
  const tile = { crop, image, element: h("div", attributes, image, h("span")), failed: false };
  return tile;
}

function groupElement({ answer, tiles }) {
  const suggested = answer.id !== undefined && tiles[0].crop.answer === null;
  const count = h("span", { class: "pn-faint" }, tiles.length, suggested && " suggested");
  const list = { role: "listbox", "aria-multiselectable": "true", "aria-label": answer.name };
  return h(
    "section",
    { "data-answer": answer.id ?? "" },
    h("h3", {}, swatch(answer), answer.name, count),
    h("div", list, tiles.map(({ element }) => element)),
  );
}
