// Plays a scored video with each fruit's mark on it, beside the list of its fruit.

import { get } from "../api.js";
import { button, emptyState, fill, h } from "../dom.js";
import { levelName } from "../levels.js";
import { openDialog, redraw, table } from "../parts/pieces.js";
import { count } from "../parts/words.js";
import { boxesAt, clock } from "./marks.js";
import { decisionOf, reasonName } from "./words.js";

/** @import { ListedVideo, Playback, PlayedFruit } from "routes" */

/** A button for each of a run's videos. It takes no room while there are none. */
export class VideoButtons {
  element = h("div", { class: "pn-row pn-score-videos", hidden: true });
  /** @type {HTMLDialogElement | undefined} */
  #open;
  #asked = 0;

  /**
   * @param {number} run
   * @param {string} policy
   * @param {(position: number) => unknown} showFrame Opens the run's photo at that position.
   */
  async show(run, policy, showFrame) {
    const asked = ++this.#asked;
    const videos = await get(`scores/${run}/videos`);
    if (asked !== this.#asked) return;
    const play = (/** @type {ListedVideo} */ video) => {
      this.#open = openPlayer(run, video, policy, showFrame);
    };
    this.element.hidden = videos.length === 0;
    redraw(this.element, [run, policy, videos], () =>
      videos.map((video) => button(`▶ ${video.name}`, () => play(video))),
    );
  }

  close() {
    this.#open?.close();
  }
}

/**
 * @param {number} run
 * @param {ListedVideo} listed
 * @param {string} policy
 * @param {(position: number) => unknown} showFrame
 */
function openPlayer(run, { position, name }, policy, showFrame) {
  const { dialog, body } = openDialog(name, "pn-score-viewer pn-score-player");
  const video = h("video", { controls: true, playsinline: true, disablepictureinpicture: true });
  video.setAttribute("controlslist", "nofullscreen"); // The marks would stay behind.
  const fail = (/** @type {string} */ why) => fill(body, emptyState("It can't be played", why));
  video.addEventListener("error", () => fail("This browser plays no H.264 video. Try another."));
  get(`scores/${run}/videos/${position}`, { policy }).then(
    (played) => {
      video.src = `/api/scores/${run}/videos/${position}/copy`;
      fill(body, stage(video, played), fruitList(video, played.fruit, showFrame));
    },
    (error) => fail(error.message),
  );
  return dialog;
}

/**
 * @param {HTMLVideoElement} video
 * @param {Playback} played
 */
function stage(video, { width, height, marks, fruit }) {
  const layer = h("span", { class: "pn-score-marks" });
  const boxes = new Map(
    fruit.map((one) => [
      one.track,
      h("i", { class: `pn-score-box ${decisionOf(one)}` }, h("b", {}, one.track)),
    ]),
  );
  /** @param {number} second */
  function draw(second) {
    const shown = boxesAt(marks, second).flatMap(([track, x1, y1, x2, y2]) => {
      const box = boxes.get(track);
      const edges = [y1 / height, 1 - x2 / width, 1 - y2 / height, x1 / width];
      box?.style.setProperty("inset", edges.map((share) => `${100 * share}%`).join(" "));
      return box ?? [];
    });
    fill(layer, shown);
  }
  // This gives the time of the frame on screen, which `currentTime` runs ahead of.
  const follow = () =>
    video.requestVideoFrameCallback((_, { mediaTime }) => {
      draw(mediaTime);
      follow();
    });
  follow();
  const shape = `--shape: ${width / height}`;
  const frame = h("span", { class: "pn-score-frame", style: shape }, video, layer);
  return h("span", { class: "pn-score-stage" }, frame);
}

/**
 * @param {HTMLVideoElement} video
 * @param {PlayedFruit[]} fruit
 * @param {(position: number) => unknown} showFrame
 */
function fruitList(video, fruit, showFrame) {
  const link = (/** @type {string} */ text, /** @type {() => unknown} */ onclick) =>
    h("button", { onclick }, text);
  const rows = fruit.map((one) => [
    one.track,
    link(clock(one.second), () => {
      video.pause();
      video.currentTime = one.second + 0.002; // or rounding might show the frame before
    }),
    one.reasons.length ? one.reasons.map(reasonName).join(", ") : h("b", {}, "✓ Harvest"),
    one.grades.ripeness ? levelName("ripeness", one.grades.ripeness) : "",
    link("Open", () => showFrame(one.position)),
  ]);
  const real = fruit.filter(({ reasons }) => !reasons.includes("not-a-fruit")).length;
  const harvest = fruit.filter(({ decision }) => decision === "harvest").length;
  const total = `${harvest} to harvest of ${count(real, "fruit", "fruit")}, each counted once.`;
  const headings = ["", "Best view", "Decision", "Ripeness", ""];
  return h("div", {}, h("p", {}, total), fruit.length > 0 && table(headings, rows));
}
