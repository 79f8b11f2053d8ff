// An outline is saved with its box, so it has to be in sight with it.

import { h } from "../dom.js";
import { paintMask } from "../editor/masks.js";

/** @import { Bitmap } from "routes" */

const SIDE = 160;

/**
 * A canvas to lay over the box.
 * @param {{xyxy: number[], mask?: Bitmap | null}} box
 * @returns {HTMLCanvasElement | null}
 */
export function outlineIn({ xyxy, mask }) {
  if (!mask) return null;
  const [width, height] = [xyxy[2] - xyxy[0], xyxy[3] - xyxy[1]];
  const scale = SIDE / Math.max(width, height);
  const canvas = h("canvas", { class: "verify-outline" });
  [canvas.width, canvas.height] = [Math.ceil(width * scale), Math.ceil(height * scale)];
  const toStage = (/** @type {number[]} */ edges) =>
    edges.map((edge, at) => (edge - xyxy[at % 2]) * scale);
  paintMask(canvas.getContext("2d"), { scale, toStage }, mask);
  return canvas;
}
