// Where a video's fruit are between the frames that were scored.

/** @import { Marks } from "routes" */

/** @typedef {[track: number, x1: number, y1: number, x2: number, y2: number]} Mark */

const SAME_FRAME = 0.005;

/**
 * A fruit glides from one scored frame to the next. One that is in only one of the two is shown
 * just at that frame, since it can't be known where it went.
 *
 * @param {Pick<Marks, "seconds" | "boxes">} marks
 * @param {number} second
 * @returns {Mark[]}
 */
export function boxesAt({ seconds, boxes }, second) {
  const last = seconds.findLastIndex((one) => one <= second + SAME_FRAME);
  const at = Math.max(0, last);
  const [from = 0, to = Infinity] = seconds.slice(at, at + 2);
  const [before = [], after = []] = /** @type {Mark[][]} */ (boxes.slice(at, at + 2));
  if (second - from < SAME_FRAME) return before;
  const share = (second - from) / (to - from);
  return before.flatMap((mark) => {
    const next = after.find(([track]) => track === mark[0]);
    const between = next && mark.map((value, i) => value + share * ((next[i] ?? value) - value));
    return between ? [/** @type {Mark} */ (between)] : [];
  });
}

/** As 1:05.3. @param {number} second */
export function clock(second) {
  const tenths = Math.round(10 * second);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}
