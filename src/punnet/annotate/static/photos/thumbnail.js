// A small picture of a photo, under the boxes of its labelled fruit.

import { pictureUrl } from "../api.js";
import { h } from "../dom.js";

/** @import { PhotoBoxes } from "routes" */

const SVG = "http://www.w3.org/2000/svg";
const SIDE = 320;

/**
 * @param {number} photo
 * @param {PhotoBoxes | undefined} boxes
 */
export function thumbnail(photo, boxes) {
  const src = pictureUrl(photo, SIDE);
  return [h("img", { src, alt: "", loading: "lazy", draggable: "false" }), boxes && drawn(boxes)];
}

/** @param {PhotoBoxes} boxes */
function drawn({ width, height, others, matching }) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  for (const [name, own] of Object.entries({ others, matching })) {
    const path = svg.appendChild(document.createElementNS(SVG, "path"));
    path.classList.add(name);
    const outlines = own.map(([x1, y1, x2, y2]) => `M${x1} ${y1}H${x2}V${y2}H${x1}Z`);
    path.setAttribute("d", outlines.join(""));
  }
  return svg;
}
