// Paints what lies over the photo: masks, boxes, their grades, and whatever is being drawn.

import { session } from "../api.js";
import { CANT_TELL, levelsOf } from "../levels.js";
import { area, shared } from "./boxes.js";
import { rowsOf } from "./damage.js";
import { boundsOf, paintMask, paintStroke } from "./masks.js";
import { DISPUTED, isUndecided } from "./photo.js";

const INK = "#111";
const PLAIN = "#fff";
const GREY = "#b8bbc2";
const MINE = "#56b4e9";
const THEIRS = "#e69f00";
const FONT = "600 11px system-ui, sans-serif";
const TAG_HEIGHT = 15;
const DASHES = [6, 4];
// A box narrower than this shows only the key of its grade, and then nothing.
const ROOM_FOR_NAMES = 56;
const ROOM_FOR_A_KEY = 9;

const LOOKS = new Map(
  Object.keys(session.questions).map((attribute) => [
    attribute,
    new Map([
      ...levelsOf(attribute).map((level) => [level.id, level]),
      [CANT_TELL, { name: "Can't tell", key: "–", colour: GREY }],
      [DISPUTED, { name: "Disputed", key: "≠", colour: GREY }],
    ]),
  ]),
);
const widths = new Map();

/** The eight points by which a box is resized, each with the edges that it moves. */
export function handlesOf([x1, y1, x2, y2]) {
  const across = [[x1, 0], [x2, 2], [(x1 + x2) / 2]];
  const down = [[y1, 1], [y2, 3], [(y1 + y2) / 2]];
  const all = across.flatMap(([x, ...a]) =>
    down.map(([y, ...b]) => ({ x, y, edges: [...a, ...b] })),
  );
  const roomy = Math.min(x2 - x1, y2 - y1) > 36;
  return all.filter(({ edges }) => edges.length >= (roomy ? 1 : 2));
}

/** Paints at least what lies between `top` and `bottom`. */
export function paintMarks(context, desk, [top, bottom]) {
  const { photo, view, selected, sketch, sam } = desk;
  Object.assign(context, { font: FONT, textBaseline: "middle" });
  const visible = view.visible;
  const sides = desk.conflictSides;
  const shown = desk.marksHidden || sides ? [] : photo.fruit;
  const fruit = shown.filter((one) => {
    const rows = rowsOf(one, view);
    return rows[0] < bottom && rows[1] > top && area(shared(one.xyxy, visible));
  });
  const boxOf = (one) => view.toStage(one.ref === sketch?.ref ? sketch.xyxy : one.xyxy);
  for (const { ref, mask, proposal, state } of fruit) {
    const outline = state !== "rejected" && ref !== sam.draft?.ref && (mask ?? proposal);
    // Extra coats make plain what the brush has and hasn't covered.
    const coats = ref === selected?.ref && ["brush", "eraser"].includes(desk.tool) ? 3 : 1;
    for (let i = 0; outline && i < coats; i++) paintMask(context, view, outline, !mask);
  }
  const others = fruit.filter((one) => one !== selected);
  for (const one of others) paintFruit(context, one, boxOf(one), desk.attribute);
  for (const one of others) paintTags(context, boxOf(one), tagsOf(one, boxOf(one), desk.attribute));
  if (selected && !sides) paintSelected(context, selected, boxOf(selected), desk);
  if (sam.draft) paintDraft(context, view, sam.draft);
  if (sketch) paintSketch(context, view, sketch);
  if (sides) paintConflict(context, view, sides, desk.conflict);
}

function paintFruit(context, fruit, box, attribute, weight = 2) {
  const colour = LOOKS.get(attribute).get(fruit.grades[attribute]?.level)?.colour ?? PLAIN;
  if (fruit.state === "rejected") return paintCrossedOut(context, box, GREY);
  paintBox(context, box, colour, weight, isUndecided(fruit));
}

function paintBox(context, box, colour, weight, dashed = false) {
  const [x1, y1, x2, y2] = box.map(Math.round);
  context.strokeStyle = dashed ? "#000b" : "#0008";
  context.lineWidth = dashed ? weight : weight + 2;
  context.strokeRect(x1, y1, x2 - x1, y2 - y1);
  context.strokeStyle = colour;
  context.lineWidth = weight;
  if (dashed) context.setLineDash(DASHES);
  context.strokeRect(x1, y1, x2 - x1, y2 - y1);
  if (dashed) context.setLineDash([]);
}

function paintCrossedOut(context, [x1, y1, x2, y2], colour) {
  Object.assign(context, { strokeStyle: colour, lineWidth: 1.5 });
  context.stroke(new Path2D(`M${x1} ${y1}H${x2}V${y2}H${x1}ZL${x2} ${y2}M${x2} ${y1}L${x1} ${y2}`));
}

function paintSelected(context, fruit, box, { attribute, tool }) {
  paintFruit(context, fruit, box, attribute, 4);
  const raised = [box[0] - 1, box[1] - 4, box[2], box[3]];
  paintTags(context, raised, tagsOf(fruit, [0, 0, Infinity], attribute));
  for (const { x, y } of tool === "box" ? handlesOf(box) : []) {
    context.fillStyle = INK;
    context.fillRect(x - 5, y - 5, 10, 10);
    context.fillStyle = PLAIN;
    context.fillRect(x - 3.5, y - 3.5, 7, 7);
  }
}

/** Labels are dark on their colour. Suggestions are the other way round, and end in "?". */
function tagsOf(fruit, [x1, , x2], active) {
  const roomy = x2 - x1 >= ROOM_FOR_NAMES;
  if (x2 - x1 < ROOM_FOR_A_KEY || fruit.state === "rejected") return [];
  const tags = [];
  if (roomy && isUndecided(fruit)) {
    const text = fruit.confidence ? `${Math.round(fruit.confidence * 100)}%` : "Fruit?";
    tags.push({ text, colour: PLAIN, suggested: true });
  }
  for (const attribute of roomy ? LOOKS.keys() : [active]) {
    const level = fruit.grades[attribute]?.level;
    const look = LOOKS.get(attribute).get(level ?? fruit.hints[attribute]);
    const text = `${roomy ? look?.name : look?.key.toUpperCase()}${level ? "" : "?"}`;
    if (look) tags.push({ text, colour: look.colour, suggested: !level });
  }
  return tags;
}

function paintTags(context, box, tags) {
  let x = Math.max(0, Math.round(box[0]) - 1);
  const y = Math.max(0, Math.round(box[1]) - TAG_HEIGHT);
  for (const { text, colour, suggested } of tags) {
    if (!widths.has(text)) widths.set(text, Math.ceil(context.measureText(text).width) + 6);
    context.fillStyle = suggested ? INK : colour;
    context.fillRect(x, y, widths.get(text), TAG_HEIGHT);
    context.fillStyle = suggested ? colour : INK;
    context.fillText(text, x + 3, y + TAG_HEIGHT / 2 + 1);
    x += widths.get(text) + 1;
  }
}

function paintDraft(context, view, { mask, points, box, ref }) {
  if (mask) paintMask(context, view, mask, true);
  const around = mask ? boundsOf(mask) : box;
  if (around && ref === undefined) paintBox(context, view.toStage(around), MINE, 2, true);
  for (const [px, py, onFruit] of points) {
    const [x, y] = view.toStage([px, py]);
    context.beginPath();
    context.arc(x, y, 7, 0, 2 * Math.PI);
    context.fillStyle = onFruit ? MINE : THEIRS;
    context.fill();
    context.fillStyle = INK;
    context.fillRect(x - 4, y - 1, 8, 2);
    if (onFruit) context.fillRect(x - 1, y - 4, 2, 8);
  }
}

function paintSketch(context, view, { ref, xyxy, points, width, erase }) {
  if (points) {
    context.strokeStyle = erase ? "#000a" : "#56b4e9aa";
    paintStroke(context, view.toStage(points), width * view.scale);
  } else if (ref === undefined) {
    paintBox(context, view.toStage(xyxy), PLAIN, 2);
  }
}

function paintConflict(context, view, { theirs, mine }, { author, elsewhere, aspect }) {
  const versions = [
    [theirs, elsewhere ? "Saved" : author, THEIRS, false],
    [mine, elsewhere ? "This one" : "Mine", MINE, true],
  ];
  for (const [fruit, name, colour, own] of versions) {
    const box = view.toStage(fruit.xyxy);
    if (aspect === "mask" && fruit.mask) paintMask(context, view, fruit.mask, own);
    const kept = fruit.state === "confirmed";
    if (kept) paintBox(context, box, colour, 3, own);
    else paintCrossedOut(context, box, colour);
    const fate = fruit.state === "rejected" ? "not a fruit" : "deleted";
    const corner = own ? [box[0], box[3] + TAG_HEIGHT + 2] : box;
    paintTags(context, corner, [{ text: kept ? name : `${name}: ${fate}`, colour }]);
  }
}
