// The panel beside the stage: tools, fruit, grades and masks. `ui` is the editor's `Controls`.

import { session } from "../api.js";
import { fill, h } from "../dom.js";
import { keyButton, keyCap } from "../keys.js";
import { swatch, titleOf } from "../levels.js";
import { BRUSH, gradeCommands, questionOf } from "./commands.js";

const TOOLS = {
  box: ["Box", "Drag to draw; Shift draws over the selected box. Click a box to select it."],
  sam: ["SAM", "Click a fruit or drag a box around it. Click again to add to the outline."],
  "sam-remove": ["Leave out", "Click what the outline should not cover. A right click does too."],
  brush: ["Brush", ""],
  eraser: ["Eraser", ""],
  pan: ["Pan", "Drag to move the photo. The right button or two fingers pan in any tool."],
};
const SAM_STATES = {
  loading: "SAM is starting…",
  embedding: "SAM is reading the photo…",
  ready: "SAM is ready",
  unavailable: "SAM has no weights",
};

export function sidePanel(ui, desk) {
  const sections = [tools, fruit, grades, masks].map((section) => section(ui, desk));
  return ui.live(h("aside", { class: "ed-side" }, sections), {
    inert: () => Boolean(questionOf(desk)),
  });
}

function tools(ui, desk) {
  const painting = () => !TOOLS[desk.tool][1];
  const lacking = () => desk.tool.startsWith("sam") && desk.sam.status.message;
  const buttons = Object.entries(TOOLS).map(([name, [label]]) =>
    ui.button(name, label, { ariaPressed: () => desk.tool === name }),
  );
  const slider = ui.slider("brushSize", "brush", "Size", BRUSH);
  return h(
    "section",
    {},
    h("div", { class: "ed-grid ed-tools" }, buttons),
    ui.text("p", "pn-faint ed-tip", () => lacking() || TOOLS[desk.tool][1], {
      hidden: painting,
    }),
    ui.live(h("div", { class: "ed-tip" }, slider), { hidden: () => !painting() }),
  );
}

function fruit(ui, desk) {
  const undecided = () => desk.photo.undecided.length;
  const count = () => `${desk.photo.confirmed.length} fruit`;
  const suggested = () => {
    if (undecided()) return `${undecided()} suggested`;
    return desk.suggester.busy ? "Looking…" : "";
  };
  const accept = () => {
    const { acceptable } = desk.fruit;
    if (desk.sam.draft?.asking) return "Outlining…";
    if (acceptable) return `Accept ${acceptable}`;
    return desk.fruit.anySuggested ? "Next suggestion" : "Accept";
  };
  return h(
    "section",
    {},
    h(
      "div",
      { class: "ed-heading" },
      ui.text("h3", "ed-count", count),
      ui.text("span", "ed-undecided", suggested),
      ui.button("previousFruit", "‹", { ariaLabel: () => "Previous fruit" }),
      ui.button("nextFruit", "›", { ariaLabel: () => "Next fruit" }),
    ),
    h(
      "div",
      { class: "ed-row" },
      ui.button("accept", accept, { style: "ed-accept" }),
      ui.button("cancel", () => (desk.sam.draft ? "Discard" : "Deselect"), {
        disabled: () => !desk.selected && !desk.sam.draft,
      }),
    ),
    h(
      "div",
      { class: "ed-grid" },
      ui.button("reject"),
      ui.button("remove", "Delete"),
      ui.button("acceptAll", "Accept all", { hidden: () => !undecided() }),
      ui.button("rejectAll", "Reject all", { hidden: () => !undecided() }),
    ),
  );
}

function grades(ui, desk) {
  const tab = (attribute) => {
    const left = () => desk.photo.confirmed.filter(({ grades }) => !grades[attribute]).length;
    const onclick = () => desk.set({ attribute });
    const button = h(
      "button",
      { class: "pn-button", "data-question": attribute, onclick },
      titleOf(attribute),
      ui.text("small", "pn-faint", () => `${left()} left`),
    );
    return ui.live(button, { ariaPressed: () => desk.attribute === attribute });
  };
  const levels = h("div", { class: "ed-grid ed-levels" });
  const answer = () => desk.selected?.grades[desk.attribute]?.level;
  const hint = () => !answer() && desk.selected?.hints[desk.attribute];
  ui.watch(
    () => desk.attribute,
    () => fill(levels, gradeCommands(desk).map(levelButton)),
  );
  ui.watch(
    () => JSON.stringify([desk.attribute, answer(), hint()]),
    () => {
      for (const button of levels.children) {
        button.ariaPressed = button.dataset.level === answer();
        button.classList.toggle("ed-hinted", button.dataset.level === hint());
      }
    },
  );
  const hinted = () => desk.fruit.hinted.length;
  return h(
    "section",
    {},
    h(
      "div",
      { class: "ed-heading" },
      h("h3", {}, "Grades"),
      ui.text("span", "pn-faint", () => (desk.selected?.unaided ? "Blind: no suggestion" : "")),
      keyCap("q"),
    ),
    h("div", { class: "ed-questions" }, Object.keys(session.questions).map(tab)),
    ui.live(levels, { title: () => session.questions[desk.attribute].question }),
    ui.button("acceptGrades", () => `Accept ${hinted()} suggested`, {
      hidden: () => !hinted(),
    }),
  );
}

function masks(ui, desk) {
  const { sam, fruit } = desk;
  const status = ui.text("span", "pn-faint ed-sam", () => SAM_STATES[sam.status.state], {
    title: () => sam.status.message ?? "",
  });
  const proposed = () => fruit.proposed.length;
  return h(
    "section",
    {},
    h("div", { class: "ed-heading" }, h("h3", {}, "Masks"), status),
    h(
      "div",
      { class: "ed-grid" },
      ui.button("maskPhoto", () => (sam.masking ? "Masking…" : "All boxes")),
      ui.button("maskProject", "All photos"),
      ui.button("removeMask", "Remove"),
      ui.button("acceptMasks", () => `Accept ${proposed() || "all"}`),
    ),
  );
}

function levelButton({ level, ...command }) {
  const button = keyButton({ ...command, label: [swatch(level), h("span", {}, level.name)] });
  button.dataset.level = level.id;
  if (level.definition) button.title = level.definition;
  return button;
}
