// The photo under the plan's marks, whole or zoomed to a cluster.

import { pictureUrl } from "../api.js";
import { h } from "../dom.js";

const SVG = "http://www.w3.org/2000/svg";
const SIDE = 1600;
const REACH = matchMedia("(pointer: coarse)").matches ? 22 : 12;

function image(photo, box, part) {
  const [x, y, right, bottom] = box;
  const element = document.createElementNS(SVG, "image");
  const href = pictureUrl(photo, SIDE, part ? box : null);
  const attributes = { href, x, y, width: right - x, height: bottom - y };
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.setAttribute("preserveAspectRatio", "none");
  return element;
}

export class Stage {
  #svg = document.createElementNS(SVG, "svg");
  #pictures = document.createElementNS(SVG, "g");
  #marks;
  #view = [0, 0, 1, 1];
  #shown;
  element = h("div", { class: "thin-stage" }, this.#svg);

  /** `tapped` gets `{index}` for a fruit, `{cluster}` for a cluster, and neither for the rest. */
  constructor(tapped) {
    this.#svg.addEventListener("click", ({ target, clientX, clientY }) => {
      const index = this.#fruitAt(clientX, clientY);
      const cluster = Number(target.closest(".cluster")?.dataset.cluster);
      tapped(index === undefined ? { cluster } : { index });
    });
    new ResizeObserver(() => this.#scale()).observe(this.element);
  }

  /** The marks are the server's drawing, made of numbers and letters alone. */
  mark(marks) {
    this.#marks = new DOMParser().parseFromString(marks, "image/svg+xml").documentElement;
    this.#svg.replaceChildren(this.#pictures, this.#marks);
  }

  /** Shows the `view` of a photo, or with none the whole of it. */
  look(photo, { width, height }, view) {
    const whole = [0, 0, width, height];
    this.#view = view ?? whole;
    const [x, y, right, bottom] = this.#view;
    this.#svg.setAttribute("viewBox", [x, y, right - x, bottom - y].join(" "));
    this.#scale();
    if (this.#shown === (this.#shown = `${photo} ${view}`)) return;
    const sharper = view && Math.max(width, height) > SIDE ? [image(photo, view, true)] : [];
    this.#pictures.replaceChildren(image(photo, whole), ...sharper);
  }

  /** Shows which of the plan's fruit are selected, and which have a choice waiting to be saved. */
  select(indices, plan) {
    this.#marks.querySelectorAll(".fruit").forEach((fruit, index) => {
      fruit.classList.toggle("selected", indices.has(index));
      fruit.dataset.waiting = plan.fruit[index].waiting ?? "";
    });
  }

  // The nearest centre, since crowded fruit overlap and far ones are smaller than a fingertip.
  #fruitAt(x, y) {
    let [nearest, least] = [undefined, Infinity];
    this.#marks.querySelectorAll(".fruit circle").forEach((circle, index) => {
      const { left, top, width } = circle.getBoundingClientRect();
      const away = Math.hypot(left + width / 2 - x, top + width / 2 - y);
      if (away < least && away <= Math.max(width / 2, REACH)) [nearest, least] = [index, away];
    });
    return nearest;
  }

  #scale() {
    const [x, y, right, bottom] = this.#view;
    const { clientWidth: width, clientHeight: height } = this.element;
    const pixel = Math.max((right - x) / width, (bottom - y) / height);
    if (width) this.#svg.style.setProperty("--pixel", pixel);
  }
}
