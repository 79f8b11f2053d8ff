// A scored photo with each fruit's decision on it, drawn here so that any policy shows at once.

import { session } from "../api.js";
import { h } from "../dom.js";
import { decisionOf } from "./words.js";

const percent = (part, whole) => `${((100 * part) / whole).toFixed(2)}%`;

const answers = (fruit, having) =>
  !having || having === fruit.decision || fruit.reasons.includes(having);

/** Fruit that is not `having` that decision or reason is drawn faintly. */
export function overlay({ id, width, height, fruit, elsewhere }, side, having, caption = () => null) {
  const box = ([x1, y1, x2, y2], style, ...inside) => {
    const place = [
      `left: ${percent(x1, width)}; top: ${percent(y1, height)}`,
      `width: ${percent(x2 - x1, width)}; height: ${percent(y2 - y1, height)}`,
    ];
    return h("i", { class: style, style: place.join(";") }, inside);
  };
  const boxes = fruit.map((one, index) => {
    const style = `pn-score-box ${decisionOf(one)} ${answers(one, having) ? "" : "other"}`;
    return box(one.xyxy, style, caption(one, index));
  });
  boxes.push(...elsewhere.map((xyxy) => box(xyxy, "pn-score-elsewhere")));
  const picture = h("img", {
    alt: "",
    loading: "lazy",
    src: `/api/scores/pictures/${id}?side=${side}&v=${session.pictures}`,
    onerror: () => picture.replaceWith(h("em", {}, "The file was moved or changed")),
  });
  const frame = h("span", { class: "pn-score-frame", style: `--shape: ${width / height}` });
  frame.append(picture, ...boxes);
  return h("span", { class: "pn-score-stage" }, frame);
}
