// The Editor tab: one photo at a time, with its boxes, masks and grades.

import { emptyState, fill, h } from "../dom.js";
import { goTo } from "../shell.js";
import { commandsOf, gradeCommands, questionOf } from "./commands.js";
import { Desk } from "./desk.js";
import { paintMarks } from "./marks.js";
import { Panels } from "./panels.js";
import { listen } from "./pointer.js";

export function create(root) {
  // The photo has a canvas of its own, which an edit doesn't repaint.
  const [picture, marks] = [h("canvas"), h("canvas")];
  const stage = h("div", { class: "ed-stage" }, picture, marks);
  const vacant = h("div", { class: "ed-vacant" });
  let frame = null;
  let pictureIsStale = false;

  const desk = new Desk((pictureToo = false) => {
    pictureIsStale ||= pictureToo;
    frame ??= requestAnimationFrame(paint);
  });
  const commands = commandsOf(desk);
  const panels = new Panels(desk, commands);
  const middle = h("div", { class: "ed-middle" }, stage, panels.question);
  const layout = h("div", { class: "ed-layout" }, panels.top, middle, panels.side, panels.bottom);
  fill(root, layout, vacant);
  listen(stage, desk);

  function measure() {
    const size = [stage.clientWidth, stage.clientHeight];
    if (!size[0] || String(size) === String(desk.view.size)) return;
    for (const canvas of [picture, marks]) {
      [canvas.width, canvas.height] = size.map((side) => Math.round(side * devicePixelRatio));
    }
    desk.view.resize(size);
  }
  new ResizeObserver(measure).observe(stage);

  function paint() {
    frame = null;
    vacant.hidden = Boolean(desk.photo);
    if (!desk.photo) return showVacancy(vacant, desk);
    if (pictureIsStale) desk.picture.paint(cleared(picture, desk.view));
    pictureIsStale = false;
    const { brightness, contrast } = desk;
    const plain = brightness === 1 && contrast === 1;
    picture.style.filter = plain ? "" : `brightness(${brightness}) contrast(${contrast})`;
    paintMarks(cleared(marks, desk.view), desk);
    const outline = desk.sam.draft?.asking ? "asked" : desk.sam.draft?.mask ? "shown" : "none";
    const state = { photo: String(desk.photo.id), picture: desk.picture.state, outline };
    for (const [name, value] of Object.entries(state)) {
      if (stage.dataset[name] !== value) stage.dataset[name] = value;
    }
    panels.update();
  }

  return {
    keys() {
      if (!desk.photo) return [];
      return questionOf(desk)?.choices ?? [...gradeCommands(desk), ...Object.values(commands)];
    },
    shown(request) {
      measure();
      desk.enter(request);
    },
    hidden: () => desk.leave(),
  };
}

function cleared(canvas, { size }) {
  const context = canvas.getContext("2d");
  context.setTransform(canvas.width / size[0], 0, 0, canvas.height / size[1], 0, 0);
  context.clearRect(0, 0, ...size);
  return context;
}

function showVacancy(element, { trouble, itinerary }) {
  const state = trouble ?? (itinerary.hand?.photos === 0 ? "none" : "");
  if (element.dataset.state === state) return;
  element.dataset.state = state;
  const add = h(
    "button",
    { class: "pn-button primary", onclick: () => goTo("photos") },
    "Add photos",
  );
  const advice = "Add some, then come back to box, outline and grade their fruit.";
  if (trouble) fill(element, emptyState("No photo could be opened", `${trouble} Trying again…`));
  else fill(element, state && emptyState("No photos yet", advice, add));
}
