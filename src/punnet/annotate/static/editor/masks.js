// Masks, as the server has them: `{polygons}`, or `{x, y, width, height, runs}` with row-major
// run lengths that alternate between background and fruit.

import { area, clip, covers, grow, hull, shared } from "./boxes.js";

// Pixels, as alpha, blue, green, red. The wash is faint, as ripeness is judged through it.
const WASH = 0x28ffffff;
const STRIPE = 0x80ffffff;
const SOLID = 0xffffffff;

const sprites = new WeakMap();

export const boundsOf = ({ polygons, x, y, width, height }) =>
  polygons ? hull(polygons.flat()) : [x, y, x + width, y + height];

/** Paints a label as an even wash, and what is only `suggested` in stripes. */
export function paintMask(context, view, mask, suggested = false) {
  if (mask.polygons) {
    const path = pathOf(mask.polygons.map((part) => view.toStage(part)));
    Object.assign(context, { fillStyle: "#ffffff28", strokeStyle: "#fff", lineWidth: 1 });
    context.fill(path);
    return context.stroke(path);
  }
  // No finer than the screen, or hundreds of masks would fill the memory.
  const step = 2 ** Math.max(0, Math.floor(-Math.log2(view.scale)));
  let sprite = sprites.get(mask);
  if (sprite?.step !== step || sprite.suggested !== suggested) {
    const colour = (x, y) => (suggested && (x + y) % 8 < 2 ? STRIPE : WASH);
    sprite = { step, suggested, canvas: rasterise(mask, step, colour) };
    sprites.set(mask, sprite);
  }
  const [x1, y1, x2, y2] = view.toStage(boundsOf(mask));
  context.drawImage(sprite.canvas, x1, y1, x2 - x1, y2 - y1);
}

/** Draws a brush stroke through `points`, a flat list x, y, x, y, … */
export function paintStroke(context, points, width) {
  Object.assign(context, { lineWidth: width, lineCap: "round", lineJoin: "round" });
  context.stroke(pathOf([[points[0] + 0.01, points[1], ...points]], false));
  Object.assign(context, { lineCap: "butt", lineJoin: "miter" });
}

/** A mask, or none, after a stroke of the brush or the eraser. Null if nothing is left. */
export function brushed(mask, { points, width, erase }, photo) {
  const reach = [...(mask ? boundsOf(mask) : []), ...(erase ? [] : grow(hull(points), width / 2))];
  return redrawn(mask, clip(hull(reach), photo), (context) => {
    if (erase) context.globalCompositeOperation = "destination-out";
    paintStroke(context, points, width);
  });
}

/** What lies in a box, as the server's `within` has it. Null if nothing does. */
export function within(mask, xyxy) {
  const bounds = boundsOf(mask);
  return covers(grow(xyxy, 1), bounds) ? mask : redrawn(mask, shared(xyxy, bounds));
}

/** The part of a mask that lies in `box`, after `draw(context)`. */
function redrawn(mask, box, draw) {
  const window = box.map((edge, i) => (i < 2 ? Math.floor : Math.ceil)(edge));
  if (!area(window)) return null;
  const [x1, y1, x2, y2] = window;
  const context = new OffscreenCanvas(x2 - x1, y2 - y1).getContext("2d", {
    willReadFrequently: true,
  });
  context.translate(-x1, -y1);
  if (mask?.polygons) mask.polygons.forEach((part) => context.fill(pathOf([part])));
  else if (mask)
    context.drawImage(
      rasterise(mask, 1, () => SOLID),
      mask.x,
      mask.y,
    );
  draw?.(context);
  return encode(context.getImageData(0, 0, x2 - x1, y2 - y1), x1, y1);
}

function pathOf(parts, closed = true) {
  const path = new Path2D();
  for (const part of parts) {
    path.moveTo(part[0], part[1]);
    for (let i = 2; i < part.length; i += 2) path.lineTo(part[i], part[i + 1]);
    if (closed) path.closePath();
  }
  return path;
}

/** A canvas of every `step`th pixel, outlined in white and coloured by `colour(x, y)`. */
function rasterise({ width, height, runs }, step, colour) {
  const [across, down] = [Math.ceil(width / step), Math.ceil(height / step)];
  const inside = new Uint8Array(across * down);
  for (let y = 0, run = 0, end = runs[0]; y < down; y++) {
    for (let x = 0; x < across; x++) {
      while (end <= (y * width + x) * step) end += runs[++run];
      inside[y * across + x] = run % 2;
    }
  }
  const image = new ImageData(across, down);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < inside.length; i++) {
    if (!inside[i]) continue;
    const x = i % across;
    const beside = x > 0 && x < across - 1 && inside[i - 1] && inside[i + 1];
    pixels[i] =
      beside && inside[i - across] && inside[i + across] ? colour(x, (i - x) / across) : SOLID;
  }
  const canvas = new OffscreenCanvas(across, down);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas.transferToImageBitmap();
}

/** The opaque pixels of an image whose top left is at (left, top), trimmed. */
function encode({ data, width, height }, left, top) {
  const inside = (x, y) => data[(y * width + x) * 4 + 3] > 127;
  let [x1, y1, x2, y2] = [width, height, 0, 0];
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      if (!inside(x, y)) continue;
      x1 = Math.min(x1, x);
      y1 = Math.min(y1, y);
      x2 = Math.max(x2, x + 1);
      y2 = y + 1;
    }
  }
  if (!x2) return null;
  const runs = [0];
  for (let y = y1; y < y2; y++) {
    for (let x = x1; x < x2; x++) {
      if (inside(x, y) === (runs.length % 2 === 0)) runs[runs.length - 1] += 1;
      else runs.push(1);
    }
  }
  return { x: left + x1, y: top + y1, width: x2 - x1, height: y2 - y1, runs };
}
