// The photos of a run that match the filters, a page at a time.

import { get } from "../api.js";
import { emptyState, fill, h } from "../dom.js";
import { action } from "../parts/pieces.js";
import { clock } from "./marks.js";
import { overlay } from "./overlay.js";
import { openViewer } from "./viewer.js";
import { decisionOf } from "./words.js";

const SIDE = 400;

const caption = ({ name, second }) =>
  second === null ? name.split("/").at(-1) : `At ${clock(second)}`;

export class Wall {
  #tiles = h("div", { class: "pn-score-tiles" });
  #more = action("Show more", () => this.#extend());
  element = h("div", { class: "pn-score-wall" }, this.#tiles, this.#more);
  #view = null;
  #viewer;
  #turned;
  /** The position of the photo that is open. */
  viewing = null;

  /** `turned` is called when a photo is opened or closed. */
  constructor(turned) {
    this.#turned = turned;
    const reached = ([{ isIntersecting }]) => isIntersecting && this.#more.click();
    new IntersectionObserver(reached).observe(this.#more);
  }

  /** `asked` holds the policy and the filters. What is shown stays until the answer comes. */
  show(run, asked) {
    this.#view = { run, asked, photos: [], start: 0, loading: null };
    return this.#extend();
  }

  /** The run has grown, so there may be photos past what was its end. */
  grew() {
    const view = this.#view;
    if (view.start !== null) return;
    view.start = (view.photos.at(-1)?.position ?? -1) + 1;
    return this.#extend();
  }

  /** Opens the photo at a position of the run, if it matches the filters. */
  async open(position) {
    const view = this.#view;
    const index = view.photos.findIndex((photo) => photo.position === position);
    if (index >= 0) return this.#openAt(view, index);
    const { photos } = await get(`scores/${view.run}/photos`, { ...view.asked, start: position });
    if (photos[0]?.position === position) this.#openAt({ ...view, photos, start: null }, 0);
  }

  close() {
    this.#viewer?.remove();
    this.viewing = null;
  }

  #openAt(view, index) {
    const showing = (photo) => {
      this.viewing = photo?.position ?? null;
      this.#turned();
    };
    const photoAt = async (at) => {
      if (at >= view.photos.length) await this.#extend(view);
      return view.photos[at];
    };
    this.#viewer = openViewer(photoAt, index, view.asked.having, showing);
  }

  #extend(view = this.#view) {
    if (view?.start == null) return;
    return (view.loading ??= this.#load(view).finally(() => (view.loading = null)));
  }

  async #load(view) {
    const page = await get(`scores/${view.run}/photos`, { ...view.asked, start: view.start });
    if (view !== this.#view) return;
    const had = view.photos.length;
    const tiles = page.photos.map((photo, index) => this.#tile(view, photo, had + index));
    view.photos.push(...page.photos);
    view.start = page.next;
    this.#more.hidden = page.next === null;
    if (had) return this.#tiles.append(...tiles);
    const advice = "Try other filters. Photos that test the models are never shown with their scores.";
    fill(this.#tiles, tiles.length ? tiles : emptyState("No photos to show", advice));
    this.element.scrollTop = 0;
  }

  #tile(view, photo, index) {
    const harvest = photo.fruit.filter((one) => decisionOf(one) === "harvest").length;
    const real = photo.fruit.filter(({ reasons }) => !reasons.includes("not-a-fruit")).length;
    return h(
      "button",
      { title: photo.name, onclick: () => this.#openAt(view, index) },
      overlay(photo, SIDE, view.asked.having),
      h("span", { class: "name" }, h("bdi", {}, caption(photo))),
      h("span", { class: "pn-faint" }, `${harvest} of ${real} to harvest`),
      photo.unfamiliar && h("span", { class: "pn-score-flag" }, "Unfamiliar"),
    );
  }
}
