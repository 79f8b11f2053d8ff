// A box for a site's name, which offers the sites that there are.

import { get } from "../api.js";
import { fill, h } from "../dom.js";

let made = 0;

/**
 * Put `element` in the page, and read `input`.
 * @param {string} placeholder
 */
export function siteBox(placeholder) {
  made += 1;
  const list = h("datalist", { id: `pn-sites-${made}` });
  async function onfocus() {
    const sites = await get("sites");
    fill(
      list,
      sites.map(({ name }) => h("option", { value: name })),
    );
  }
  const style = "box-sizing: border-box; width: 100%";
  const about = { "aria-label": "Site", placeholder, maxlength: 60, style };
  /** @type {HTMLInputElement} */
  const input = h("input", { type: "text", list: list.id, ...about, onfocus });
  return { input, element: h("div", { class: "pn-grow" }, input, list) };
}
