// The Editor tab: one photo at a time, with its boxes, masks and grades.

import { button, emptyState, fill, h } from "../dom.js";
import { BetterWork } from "../shared/better-work.js";
import { goTo, setAddress } from "../shell.js";
import { SuggestionNotice } from "../suggestion-notice.js";
import { bottomBar, questionBar, topBar } from "./bars.js";
import { bindingsOf, commandsOf } from "./commands.js";
import { Controls } from "./controls.js";
import { Damage } from "./damage.js";
import { Desk } from "./desk.js";
import { paintMarks } from "./marks.js";
import { listen } from "./pointer.js";
import { sidePanel } from "./side.js";

export function create(root) {
  // The photo has a canvas of its own, which an edit doesn't repaint.
  const [picture, marks] = [h("canvas"), h("canvas")];
  const stage = h("div", { class: "ed-stage" }, picture, marks);
  const vacant = h("div", { class: "ed-vacant" });
  const damage = new Damage();
  const notice = new SuggestionNotice(() => "detector");
  const better = new BetterWork(({ tab }) => tab === "editor");
  let completed;
  let frame = null;
  let pictureIsStale = false;
  let addressed;

  const desk = new Desk((pictureToo = false) => {
    pictureIsStale ||= pictureToo;
    frame ??= requestAnimationFrame(paint);
  });
  const commands = commandsOf(desk);
  const ui = new Controls(desk, commands);
  const middle = h("div", { class: "ed-middle" }, stage, questionBar(ui, desk));
  const layout = h(
    "div",
    { class: "ed-layout" },
    topBar(ui, desk, [notice.element, better.element]),
    middle,
    sidePanel(ui, desk),
    bottomBar(ui, desk),
  );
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
    const { size } = desk.view;
    if (pictureIsStale) repaint(picture, size, [0, size[1]], (pen) => desk.picture.paint(pen));
    const strip = damage.take(desk, pictureIsStale);
    if (strip) repaint(marks, size, strip, (pen) => paintMarks(pen, desk, strip));
    pictureIsStale = false;
    const { brightness, contrast } = desk;
    const plain = brightness === 1 && contrast === 1;
    picture.style.filter = plain ? "" : `brightness(${brightness}) contrast(${contrast})`;
    const outline = desk.sam.draft?.asking ? "asked" : desk.sam.draft?.mask ? "shown" : "none";
    const outlineSeen = !desk.sam.draft || desk.sam.look.over;
    const seen = String(desk.look.over && outlineSeen && desk.suggester.settled);
    const state = { photo: String(desk.photo.id), picture: desk.picture.state, outline, seen };
    for (const [name, value] of Object.entries(state)) {
      if (stage.dataset[name] !== value) stage.dataset[name] = value;
    }
    ui.update();
    const now = desk.itinerary.hand?.complete;
    if (now > completed) better.refresh();
    completed = now;
    if (addressed !== null && addressed !== desk.photo.id) address();
  }

  /** A link to one fruit stays in the address for as long as its photo is open. */
  function address(request) {
    addressed = desk.photo?.id;
    const fruit = request?.photo === addressed ? request?.fruit : undefined;
    setAddress({ photo: addressed, fruit }, root);
  }

  return {
    keys: () => bindingsOf(desk, commands),
    async shown(request) {
      measure();
      notice.start();
      fill(better.element);
      completed = undefined;
      addressed = null;
      await desk.enter(request);
      address(request);
    },
    hidden() {
      desk.leave();
      notice.stop();
    },
  };
}

/** Clears a strip of a canvas and lets `draw` fill it, in the stage's pixels. */
function repaint(canvas, size, strip, draw) {
  const context = canvas.getContext("2d");
  const density = canvas.height / size[1];
  // Whole pixels of the screen, or the strip would leave seams.
  const [top, bottom] = strip.map((row) => Math.round(row * density));
  context.save();
  context.beginPath();
  context.rect(0, top, canvas.width, bottom - top);
  context.clip();
  context.clearRect(0, top, canvas.width, bottom - top);
  context.scale(canvas.width / size[0], density);
  draw(context);
  context.restore();
}

function showVacancy(element, { trouble, itinerary }) {
  const state = trouble ?? (itinerary.hand?.photos === 0 ? "none" : "");
  if (element.dataset.state === state) return;
  element.dataset.state = state;
  const add = button("Add photos", () => goTo("photos"), "primary");
  const advice = "Add some, then come back to box, outline and grade their fruit.";
  if (trouble) fill(element, emptyState("No photo could be opened. Trying again…", trouble));
  else fill(element, state && emptyState("No photos yet", advice, add));
}
