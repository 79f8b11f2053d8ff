// Mouse, pen and touch on the stage. A gesture is `{move(point), end(point), click(point)}`.

import { area, clip, contains, hull, slide } from "./boxes.js";
import { handlesOf } from "./marks.js";
import { isRejected } from "./photo.js";

const SLOP = { mouse: 4, pen: 5, touch: 9 };
const REACH = { mouse: 8, pen: 10, touch: 20 };
const CURSORS = {
  0: "ew",
  2: "ew",
  1: "ns",
  3: "ns",
  "01": "nwse",
  23: "nwse",
  "03": "nesw",
  21: "nesw",
};

export function listen(stage, desk) {
  const down = new Map();
  let gesture = null;
  const spotOf = (event) => {
    const { left, top } = stage.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const finish = () => {
    gesture = null;
    desk.set({ sketch: null });
  };

  stage.addEventListener("pointerdown", (event) => {
    if (!desk.photo) return;
    desk.set({ asking: null });
    stage.setPointerCapture(event.pointerId);
    const spot = spotOf(event);
    down.set(event.pointerId, spot);
    // A second finger turns whatever the first began into a pinch.
    if (down.size > 1) finish();
    else gesture = { ...begin(desk, event, spot), spot };
  });

  stage.addEventListener("pointermove", (event) => {
    const spot = spotOf(event);
    if (!down.has(event.pointerId)) {
      if (desk.photo) stage.style.cursor = cursorAt(desk, event, spot);
      return;
    }
    const before = [...down.values()];
    down.set(event.pointerId, spot);
    if (down.size > 1) return pinch(desk.view, before, [...down.values()]);
    if (!gesture) return;
    gesture.moved ||= distance(spot, gesture.spot) > SLOP[event.pointerType];
    if (!gesture.moved && gesture.click) return;
    if (gesture.move) gesture.move(desk.view.toPhoto(spot));
    else desk.view.pan([spot[0] - before[0][0], spot[1] - before[0][1]]);
  });

  stage.addEventListener("pointerup", (event) => {
    down.delete(event.pointerId);
    // Escape, or a turn of the page, has already dropped the sketch.
    if (gesture?.click && !gesture.moved) gesture.click(desk.view.toPhoto(gesture.spot));
    else if (desk.sketch) gesture?.end(desk.sketch);
    finish();
  });

  stage.addEventListener("pointercancel", (event) => {
    down.delete(event.pointerId);
    finish();
  });

  stage.addEventListener("contextmenu", (event) => event.preventDefault());

  const wheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    // A trackpad's pinch comes as small turns of the wheel with Ctrl held.
    const rate = event.ctrlKey && Math.abs(pixels) < 50 ? 0.01 : 0.002;
    desk.view.zoom(Math.exp(-pixels * rate), spotOf(event));
  };
  stage.addEventListener("wheel", wheel, { passive: false });
}

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function pinch(view, before, after) {
  const middle = ([a, b]) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
  const [from, to] = [middle(before), middle(after)];
  view.zoom(distance(...after) / Math.max(distance(...before), 1), from);
  view.pan([to[0] - from[0], to[1] - from[1]]);
}

/** A gesture without `move` pans. */
function begin(desk, event, spot) {
  const { tool, photo, view, sam, fruit } = desk;
  const start = view.toPhoto(spot);
  const under = photo.at(start) ?? photo.at(start, REACH[event.pointerType] / 2 / view.scale);
  const select = () => desk.select(under);
  const prompting = tool === "sam" || tool === "sam-remove";
  if (desk.conflictSides) return {};
  if (event.button === 2 && prompting) return { click: (point) => sam.click(point, false) };
  if (event.button || tool === "pan") return { click: select };
  if (prompting) {
    const click = (point) => sam.click(point, tool === "sam" && !event.shiftKey);
    return { ...drawing(desk, start, (xyxy) => sam.box(xyxy)), click };
  }
  if (tool !== "box") {
    const stroke = { points: start, width: desk.brush / view.scale, erase: tool === "eraser" };
    const move = (point) =>
      desk.set({ sketch: Object.assign(stroke, { points: [...stroke.points, ...point] }) });
    desk.set({ sketch: stroke });
    return { move, end: () => fruit.brush(stroke) };
  }
  const edges = grip(desk, event, spot);
  const gesture = edges
    ? dragging(desk, start, edges)
    : drawing(desk, start, (xyxy) => fruit.draw(xyxy));
  return { ...gesture, click: edges?.length ? () => {} : select };
}

/** The edges of the selected box that a press here would move: [] for the whole, or null. */
function grip({ selected, view }, event, spot) {
  if (!selected || isRejected(selected) || event.shiftKey) return null;
  const box = view.toStage(selected.xyxy);
  const inside = contains(box, spot);
  const reach = Math.min(REACH[event.pointerType], inside ? Math.sqrt(area(box)) / 3 : Infinity);
  const handle = handlesOf(box).find(({ x, y }) => distance([x, y], spot) <= reach);
  return handle?.edges ?? (inside ? [] : null);
}

function drawing(desk, start, done) {
  const move = (point) =>
    desk.set({ sketch: { xyxy: clip(hull([...start, ...point]), desk.photo) } });
  return { move, end: ({ xyxy }) => isBox(xyxy) && done(xyxy) };
}

function dragging(desk, start, edges) {
  const { selected, photo } = desk;
  const move = (point) => {
    const by = [point[0] - start[0], point[1] - start[1]];
    const pulled = selected.xyxy.map((edge, i) => edge + (edges.includes(i) ? by[i % 2] : 0));
    const xyxy = edges.length ? clip(hull(pulled), photo) : slide(selected.xyxy, by, photo);
    desk.set({ sketch: { ref: selected.ref, xyxy } });
  };
  return { move, end: ({ xyxy }) => isBox(xyxy) && desk.fruit.change(selected, { xyxy }) };
}

export const isBox = ([x1, y1, x2, y2]) => x2 - x1 >= 2 && y2 - y1 >= 2;

function cursorAt(desk, event, spot) {
  if (desk.tool === "pan") return "grab";
  if (desk.tool === "brush" || desk.tool === "eraser") return ring(desk.brush / 2);
  const edges = desk.tool === "box" && grip(desk, event, spot);
  return !edges ? "crosshair" : edges.length ? `${CURSORS[edges.join("")]}-resize` : "move";
}

function ring(radius) {
  const middle = radius + 2;
  const circle = `<circle cx="${middle}" cy="${middle}" r="${radius}" fill="none"`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${2 * middle}" height="${2 * middle}">
    ${circle} stroke="black" stroke-width="3"/>${circle} stroke="white"/></svg>`;
  return `url("data:image/svg+xml,${encodeURIComponent(svg)}") ${middle} ${middle}, crosshair`;
}
