// One scored photo, large, beside the list of its fruit.

import { may } from "../api.js";
import { button, fill, h } from "../dom.js";
import { levelName, titleOf } from "../levels.js";
import { openDialog, table } from "../parts/pieces.js";
import { overlay } from "./overlay.js";
import { reasonName } from "./words.js";

const SIDE = 1400;
const SOURCES = { model: "Model", person: "Person" };

function decision(reasons) {
  if (reasons.includes("withheld")) return reasonName("withheld");
  return reasons.length ? `Skip: ${reasons.map(reasonName).join(", ")}` : h("b", {}, "✓ Harvest");
}

function fruitTable(fruit) {
  if (!fruit.length) return h("p", { class: "pn-faint" }, "No fruit was found.");
  const graded = [...new Set(fruit.flatMap(({ grades }) => Object.keys(grades)))];
  const rows = fruit.map(({ reasons, confidence, grades, source, fruit_id: id }, index) => [
    id && may("reviewer")
      ? h("a", { href: `#review?fruit=${id}`, title: "Open in Review" }, index + 1)
      : index + 1,
    decision(reasons),
    ...graded.map((name) => (name in grades ? levelName(name, grades[name]) : "")),
    confidence === null ? "" : `${Math.round(100 * confidence)}%`,
    SOURCES[source] ?? "",
  ]);
  return table(["", "Decision", ...graded.map(titleOf), "Is a fruit", "Says"], rows);
}

/** `photoAt(index)` resolves to a photo of the wall, or to nothing past its ends. `showing` is
 * called with each photo, and with none on closing. Returns the dialog. */
export function openViewer(photoAt, first, having, showing) {
  const { dialog, body } = openDialog("Scored photo", "pn-score-viewer");
  const title = dialog.querySelector("h2");
  const number = (_, index) => h("b", {}, index + 1);
  let at = first;

  async function show(index) {
    const photo = await photoAt(index);
    if (!photo) return;
    at = index;
    showing(photo);
    const seen = [photo.unfamiliar && "unfamiliar", photo.zoom !== 1 && `scored at ${photo.zoom}× zoom`];
    title.textContent = [photo.name, photo.day, ...seen].filter(Boolean).join(" · ");
    const others = photo.elsewhere.length > 0;
    const list = [
      (photo.fruit.length > 0 || !others) && fruitTable(photo.fruit),
      others && h("p", { class: "pn-faint" }, "Fruit in a white ring is counted in a better view."),
    ];
    fill(body, overlay(photo, SIDE, having, number), h("div", {}, list));
  }

  const steps = [button("← Previous", () => show(at - 1)), button("Next →", () => show(at + 1))];
  title.after(...steps);
  dialog.addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) show(at + step);
  });
  dialog.addEventListener("close", () => showing(null));
  show(first);
  return dialog;
}
