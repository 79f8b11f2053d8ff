// Geometry of boxes, which are [x1, y1, x2, y2] in the photo's pixels.

export const area = ([x1, y1, x2, y2]) => Math.max(0, x2 - x1) * Math.max(0, y2 - y1);

export const contains = ([x1, y1, x2, y2], [x, y]) => x1 <= x && x <= x2 && y1 <= y && y <= y2;

export const covers = (outer, inner) =>
  outer.every((edge, i) => (i < 2 ? edge <= inner[i] : edge >= inner[i]));

export const grow = (box, by) => box.map((edge, i) => edge + (i < 2 ? -by : by));

export const shift = (box, by) => box.map((edge, i) => edge + by[i % 2]);

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const clip = (box, { width, height }) =>
  box.map((edge, i) => clamp(edge, 0, i % 2 ? height : width));

export const shared = (a, b) => a.map((edge, i) => (i < 2 ? Math.max : Math.min)(edge, b[i]));

export const iou = (a, b) => area(shared(a, b)) / (area(a) + area(b) - area(shared(a, b)));

export const alike = (a, b, within) => a.every((edge, i) => Math.abs(edge - b[i]) <= within);

/** The smallest box around a flat list x, y, x, y, …, such as several boxes or points. */
export function hull(numbers) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  numbers.forEach((value, i) => {
    box[i % 2] = Math.min(box[i % 2], value);
    box[(i % 2) + 2] = Math.max(box[(i % 2) + 2], value);
  });
  return box;
}

/** `box` moved by as much of [x, y] as keeps it in the photo. */
export function slide(box, [x, y], { width, height }) {
  return shift(box, [clamp(x, -box[0], width - box[2]), clamp(y, -box[1], height - box[3])]);
}

/** The item whose `xyxy` overlaps `box` most, if by an IoU of at least `least`. */
export function closest(items, box, least = 0) {
  const overlap = (item) => iou(item.xyxy, box);
  return items.filter((item) => overlap(item) >= least).sort((a, b) => overlap(b) - overlap(a))[0];
}
