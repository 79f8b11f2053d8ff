// A few of an import's photos, with their boxes drawn as the plan would store them.

import { h } from "../dom.js";

/** @import { Sample } from "routes" */

/**
 * @param {Sample[]} samples
 * @param {(name: string) => {colour: string, ignored: boolean}} lookOf How a class is drawn.
 */
export const pictures = (samples, lookOf) =>
  samples.map(({ name, picture, width, height, boxes }) => {
    const drawn = boxes.map(({ xyxy: [x1, y1, x2, y2], class_name: title }) => {
      const { colour, ignored } = lookOf(title);
      const [left, top] = [x1 / width, y1 / height];
      const inset = [top, 1 - x2 / width, 1 - y2 / height, left].map((part) => `${100 * part}%`);
      const style = `inset: ${inset.join(" ")}; --level: ${colour}`;
      return h("i", { title, style, class: ignored && "ignored" });
    });
    const image = h("img", { src: picture, alt: `${name} with its boxes` });
    const frame = h("div", {}, image, drawn);
    const caption = h("figcaption", { title: name }, name.split("/").at(-1));
    return h("figure", { style: `--shape: ${width / height}` }, frame, caption);
  });
