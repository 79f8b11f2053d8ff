// Elements that are built once and then kept up to date in place, which is quick and never takes
// a button from under the pointer.

import { h } from "../dom.js";
import { keyButton } from "../keys.js";

export class Controls {
  #desk;
  #commands;
  #updates = [];

  constructor(desk, commands) {
    this.#desk = desk;
    this.#commands = commands;
  }

  update() {
    for (const update of this.#updates) update();
  }

  /** Keeps an element's properties equal to what their functions return. */
  live(element, properties) {
    for (const [name, valueOf] of Object.entries(properties)) {
      this.watch(valueOf, (value) => (element[name] = value));
    }
    return element;
  }

  watch(valueOf, show) {
    let shown;
    this.#updates.push(() => {
      const value = valueOf();
      if (value !== shown) show((shown = value));
    });
  }

  text(tag, style, textContent, more = {}) {
    return this.live(h(tag, { class: style }), { textContent, ...more });
  }

  /** A command's button. `label` may be a function. */
  button(name, label, { style = "", ...more } = {}) {
    const command = this.#commands[name];
    const text =
      typeof label === "function" ? this.text("span", "", label) : (label ?? command.label);
    const button = keyButton({ ...command, label: text }, style);
    Object.assign(button, { title: `${command.label} (${button.lastChild.textContent})`, name });
    return this.live(button, { disabled: () => !command.can(), ...more });
  }

  slider(name, field, label, range) {
    const oninput = ({ target }) => this.#desk.set({ [field]: target.valueAsNumber });
    const input = h("input", { type: "range", ...range, oninput });
    this.live(input, { value: () => this.#desk[field] });
    return h("label", { class: "ed-slider", title: this.#commands[name].label }, label, input);
  }
}
