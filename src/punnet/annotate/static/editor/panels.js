// The bars and the side panel around the stage. Built once, then brought up to date in place.

import { session } from "../api.js";
import { fill, h } from "../dom.js";
import { keyButton, keyCap } from "../keys.js";
import { titleOf } from "../levels.js";
import { BRUSH, LIGHT, gradeCommands, questionOf } from "./commands.js";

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

export class Panels {
  #desk;
  #commands;
  #updates = [];

  constructor(desk, commands) {
    this.#desk = desk;
    this.#commands = commands;
    this.top = this.#top();
    this.side = h(
      "aside",
      { class: "ed-side" },
      this.#tools(),
      this.#fruit(),
      this.#grades(),
      this.#masks(),
    );
    this.#live(this.side, { inert: () => Boolean(questionOf(desk)) });
    this.bottom = this.#bottom();
    this.question = this.#question();
  }

  update() {
    for (const update of this.#updates) update();
  }

  /** Keeps an element's properties equal to what their functions return. */
  #live(element, properties) {
    for (const [name, valueOf] of Object.entries(properties)) {
      this.#watch(valueOf, (value) => (element[name] = value));
    }
    return element;
  }

  #watch(valueOf, show) {
    let shown;
    this.#updates.push(() => {
      const value = valueOf();
      if (value !== shown) show((shown = value));
    });
  }

  #text(tag, style, textContent, more = {}) {
    return this.#live(h(tag, { class: style }), { textContent, ...more });
  }

  /** A command's button. `label` may be a function. */
  #button(name, label, { style = "", ...more } = {}) {
    const command = this.#commands[name];
    const text =
      typeof label === "function" ? this.#text("span", "", label) : (label ?? command.label);
    const button = keyButton({ ...command, label: text }, style);
    Object.assign(button, { title: `${command.label} (${button.lastChild.textContent})`, name });
    return this.#live(button, { disabled: () => !command.can(), ...more });
  }

  #slider(name, field, label, range) {
    const oninput = ({ target }) => this.#desk.set({ [field]: target.valueAsNumber });
    const input = h("input", { type: "range", ...range, oninput });
    this.#live(input, { value: () => this.#desk[field] });
    return h("label", { class: "ed-slider", title: this.#commands[name].label }, label, input);
  }

  #top() {
    const desk = this.#desk;
    const facts = () => {
      const { hand } = desk.itinerary;
      const heldOut = ["val", "test"].includes(desk.photo.split) && "Held out: no suggestions";
      const progress = hand && `${hand.complete} of ${hand.photos} photos complete`;
      const why = desk.stop.why;
      return [why, !/held out/.test(why) && heldOut, progress].filter(Boolean).join(" · ");
    };
    const done = () => desk.photo.complete;
    return h(
      "header",
      { class: "ed-top" },
      this.#button("previous", "‹", { ariaLabel: () => "Previous photo" }),
      this.#button("next", "›", { ariaLabel: () => "Next photo" }),
      h(
        "div",
        { class: "ed-title" },
        h(
          "div",
          {},
          this.#text("h2", "ed-name", () => desk.photo.name, { title: () => desk.photo.name }),
          this.#text(
            "span",
            "ed-badge",
            () => (desk.photo.confirmed.length ? "✓ Complete" : "✓ Empty"),
            { hidden: () => !done() },
          ),
          this.#text(
            "span",
            "ed-badge ed-holder",
            () => `${desk.photo.holder} is working on this photo`,
            { hidden: () => !desk.photo.holder },
          ),
        ),
        this.#text("p", "pn-faint ed-why", facts, { title: facts }),
      ),
      this.#button("conflict", null, {
        style: "ed-holder",
        hidden: () => !desk.conflict || Boolean(desk.conflictSides),
      }),
      this.#button("reopen", null, { hidden: () => !done() }),
      this.#button("skip", null, { hidden: done }),
      this.#button("empty", null, { hidden: done }),
      this.#button("complete", () => (done() ? "Go on" : "Mark complete"), { style: "primary" }),
    );
  }

  #tools() {
    const desk = this.#desk;
    const painting = () => !TOOLS[desk.tool][1];
    const lacking = () => desk.tool.startsWith("sam") && desk.sam.status.message;
    const buttons = Object.entries(TOOLS).map(([name, [label]]) =>
      this.#button(name, label, { ariaPressed: () => desk.tool === name }),
    );
    const slider = this.#slider("brushSize", "brush", "Size", BRUSH);
    return h(
      "section",
      {},
      h("div", { class: "ed-grid ed-tools" }, buttons),
      this.#text("p", "pn-faint ed-tip", () => lacking() || TOOLS[desk.tool][1], {
        hidden: painting,
      }),
      this.#live(h("div", { class: "ed-tip" }, slider), { hidden: () => !painting() }),
    );
  }

  #fruit() {
    const desk = this.#desk;
    const undecided = () => desk.photo.undecided.length;
    const count = () => `${desk.photo.confirmed.length} fruit`;
    const accept = () =>
      desk.sam.draft?.asking ? "Outlining…" : `Accept ${desk.fruit.acceptable ?? ""}`;
    return h(
      "section",
      {},
      h(
        "div",
        { class: "ed-heading" },
        this.#text("h3", "ed-count", count),
        this.#text("span", "ed-undecided", () => (undecided() ? `${undecided()} suggested` : "")),
        this.#button("previousFruit", "‹", { ariaLabel: () => "Previous fruit" }),
        this.#button("nextFruit", "›", { ariaLabel: () => "Next fruit" }),
      ),
      h(
        "div",
        { class: "ed-row" },
        this.#button("accept", accept, { style: "ed-accept" }),
        this.#button("cancel", () => (desk.sam.draft ? "Discard" : "Deselect"), {
          disabled: () => !desk.selected && !desk.sam.draft,
        }),
      ),
      h(
        "div",
        { class: "ed-grid" },
        this.#button("reject"),
        this.#button("remove", "Delete"),
        this.#button("acceptAll", "Accept all", { hidden: () => !undecided() }),
        this.#button("rejectAll", "Reject all", { hidden: () => !undecided() }),
      ),
    );
  }

  #grades() {
    const desk = this.#desk;
    const tab = (attribute) => {
      const left = () => desk.photo.confirmed.filter(({ grades }) => !grades[attribute]).length;
      const onclick = () => desk.set({ attribute });
      const button = h(
        "button",
        { class: "pn-button", "data-question": attribute, onclick },
        titleOf(attribute),
        this.#text("small", "pn-faint", () => `${left()} left`),
      );
      return this.#live(button, { ariaPressed: () => desk.attribute === attribute });
    };
    const levels = h("div", { class: "ed-grid ed-levels" });
    const answer = () => desk.selected?.grades[desk.attribute]?.level;
    const hint = () => !answer() && desk.selected?.hints[desk.attribute];
    this.#watch(
      () => desk.attribute,
      () => fill(levels, gradeCommands(desk).map(levelButton)),
    );
    this.#watch(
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
        h("span", { class: "pn-faint" }),
        keyCap("q"),
      ),
      h("div", { class: "ed-questions" }, Object.keys(session.questions).map(tab)),
      this.#live(levels, { title: () => session.questions[desk.attribute].question }),
      this.#button("acceptGrades", () => `Accept ${hinted()} suggested`, {
        hidden: () => !hinted(),
      }),
    );
  }

  #masks() {
    const { sam, fruit } = this.#desk;
    const status = this.#text("span", "pn-faint ed-sam", () => SAM_STATES[sam.status.state], {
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
        this.#button("maskPhoto", () => (sam.masking ? "Masking…" : "All boxes")),
        this.#button("maskProject", "All photos"),
        this.#button("removeMask", "Remove"),
        this.#button("acceptMasks", () => `Accept ${proposed() || "all"}`),
      ),
    );
  }

  #bottom() {
    const desk = this.#desk;
    return h(
      "footer",
      { class: "ed-bottom" },
      this.#button("undo"),
      this.#button("redo"),
      h("span", { class: "ed-gap" }),
      this.#button("zoomOut", "−", { style: "ed-bare", ariaLabel: () => "Zoom out" }),
      this.#text("output", "ed-zoom", () => `${Math.round(desk.view.scale * 100)}%`),
      this.#button("zoomIn", "+", { style: "ed-bare", ariaLabel: () => "Zoom in" }),
      this.#button("fit", "Whole"),
      this.#button("closeUp", "Close up"),
      this.#button("hide", "Hide", { ariaPressed: () => desk.marksHidden }),
      h("span", { class: "ed-gap" }),
      this.#slider("brightness", "brightness", "Brightness", LIGHT),
      this.#slider("contrast", "contrast", "Contrast", LIGHT),
      this.#button("resetLight", "Reset"),
    );
  }

  #question() {
    const bar = h("div", { class: "ed-question", role: "alert" });
    const current = () => questionOf(this.#desk);
    this.#watch(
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
}

function levelButton({ level, ...command }) {
  const swatch = h("i", { style: `background: ${level.colour ?? "transparent"}` });
  const button = keyButton({ ...command, label: [swatch, h("span", {}, level.name)] });
  button.dataset.level = level.id;
  if (level.definition) button.title = level.definition;
  return button;
}
