// The bars above, below and over the stage. `ui` is the editor's `Controls`.

import { fill, h } from "../dom.js";
import { keyButton } from "../keys.js";
import { LIGHT, questionOf } from "./commands.js";

export function topBar(ui, desk, notice) {
  const facts = () => {
    const { hand } = desk.itinerary;
    const heldOut = ["val", "test"].includes(desk.photo.split) && "Held out: no suggestions";
    const progress = hand && `${hand.complete} of ${hand.photos} photos complete`;
    const why = desk.photo.crop ? "A crop of one fruit: it takes grades, but no boxes" : desk.why;
    return [why, !/held out/.test(why) && heldOut, progress].filter(Boolean).join(" · ");
  };
  const done = () => desk.photo.complete;
  const boxed = () => done() || desk.photo.crop;
  return h(
    "header",
    { class: "ed-top" },
    ui.button("previous", "‹", { ariaLabel: () => "Previous photo" }),
    ui.button("next", "›", { ariaLabel: () => "Next photo" }),
    h(
      "div",
      { class: "ed-title" },
      h(
        "div",
        {},
        ui.text("h2", "ed-name", () => desk.photo.name, { title: () => desk.photo.name }),
        ui.text(
          "span",
          "ed-badge",
          () => (desk.photo.confirmed.length ? "✓ Complete" : "✓ Empty"),
          { hidden: () => !done() },
        ),
        ui.text(
          "span",
          "ed-badge ed-holder",
          () => `${desk.photo.holder} is working on this photo`,
          { hidden: () => !desk.photo.holder },
        ),
      ),
      h("div", {}, ui.text("p", "pn-faint ed-why", facts, { title: facts }), notice),
    ),
    ui.button("conflict", null, {
      style: "ed-holder",
      hidden: () => !desk.conflict || Boolean(desk.conflictSides),
    }),
    ui.button("reopen", null, { hidden: () => !done() }),
    ui.button("skip", null, { hidden: boxed }),
    ui.button("empty", null, { hidden: boxed }),
    ui.button("complete", () => (boxed() ? "Go on" : "Mark complete"), { style: "primary" }),
  );
}

export function bottomBar(ui, desk) {
  return h(
    "footer",
    { class: "ed-bottom" },
    ui.button("undo"),
    ui.button("redo"),
    h("span", { class: "ed-gap" }),
    ui.button("zoomOut", "−", { style: "ed-bare", ariaLabel: () => "Zoom out" }),
    ui.text("output", "ed-zoom", () => `${Math.round(desk.view.scale * 100)}%`),
    ui.button("zoomIn", "+", { style: "ed-bare", ariaLabel: () => "Zoom in" }),
    ui.button("fit", "Whole"),
    ui.button("closeUp", "Close up"),
    ui.button("hide", "Hide", { ariaPressed: () => desk.marksHidden }),
    h("span", { class: "ed-gap" }),
    ui.slider("brightness", "brightness", "Brightness", LIGHT),
    ui.slider("contrast", "contrast", "Contrast", LIGHT),
    ui.button("resetLight", "Reset"),
  );
}

export function questionBar(ui, desk) {
  const bar = h("div", { class: "ed-question", role: "alert" });
  const current = () => questionOf(desk);
  ui.watch(
    () => current()?.text ?? "",
    (text) => {
      bar.hidden = !text;
      fill(
        bar,
        h("b", {}, text),
        current()?.choices.map((choice) => keyButton(choice)),
      );
    },
  );
  return bar;
}
