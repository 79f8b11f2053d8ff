// The list of sites, and the dialog that renames one, sets its smallest fruit or moves its photos.

import { may, post } from "../api.js";
import { fill, h, notify } from "../dom.js";
import { action, field, openDialog, section } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { siteBox } from "./site-box.js";

/** @import { Site } from "routes" */

const DEFAULT_SITE = 1;

/** @param {number} share */
const percent = (share) => +(100 * share).toPrecision(6);

/**
 * @param {Site} site
 * @param {() => unknown} changed
 */
export function siteEntry(site, changed) {
  const marks = [
    site.checked && "checked",
    site.certified && "certified",
    site.min_scale !== null && `picks from ${percent(site.min_scale)}% of a photo`,
  ];
  return h(
    "button",
    { disabled: !may("reviewer"), title: "Change", onclick: () => edit(site, changed) },
    h("b", {}, site.name),
    h("span", {}, `${count(site.photos, "photo")}, ${number(site.complete)} complete`),
    h("span", { class: "pn-faint" }, marks.filter(Boolean).join(", ")),
  );
}

/**
 * @param {Site} site
 * @param {() => unknown} changed
 */
function edit({ id, name: site, min_scale: share }, changed) {
  const { dialog, body } = openDialog(site);
  const trouble = h("p", { class: "pn-trouble", role: "alert" });

  /**
   * @param {string} label
   * @param {() => Promise<unknown>} send
   * @param {HTMLElement[]} fields
   */
  function form(label, send, ...fields) {
    const submit = action(label, async () => {
      if (!element.reportValidity()) return;
      try {
        await send();
      } catch (error) {
        return fill(trouble, /** @type {Error} */ (error).message);
      }
      dialog.close();
      changed();
    });
    submit.type = "submit";
    submit.addEventListener("click", (/** @type {Event} */ event) => event.preventDefault());
    const element = h("form", { class: "pn-row pn-site-form" }, fields, submit);
    return element;
  }

  const name = h("input", { type: "text", value: site, maxlength: 60, required: true });
  const limits = { min: 0, max: 100, step: "any", placeholder: "Measured from its labels" };
  const size = h("input", {
    type: "number",
    value: share === null ? "" : percent(share),
    ...limits,
  });
  const named = h("input", { type: "text", placeholder: "All of them" });
  const to = siteBox("A new or known site");
  to.input.required = true;
  const rename = () => post("sites/rename", { site, name: name.value });
  const resize = () =>
    post("sites/smallest", { site, share: size.value ? size.value / 100 : null });
  async function move() {
    const moved = await post("sites/move", { site, to: to.input.value, named: named.value.trim() });
    notify(`Moved ${count(moved, "photo")}.`);
  }
  fill(
    body,
    form("Rename", rename, field("Name", name)),
    id !== DEFAULT_SITE &&
      form("Set", resize, field("Smallest fruit to pick here, in % of a photo", size)),
    section(
      "Move photos to another site",
      form(
        "Move",
        move,
        field("With this in their name or folder", named),
        field("To", to.element),
      ),
    ),
    trouble,
  );
}
