// The fruit where a reviewer found the policy wrong, each a link to its evidence.

import { cropUrl, get } from "../api.js";
import { emptyState, fill, h } from "../dom.js";
import { addressOf } from "../frame/address.js";
import { levelName } from "../levels.js";
import { outbox } from "../outbox.js";

/** @import { OverruledCall } from "routes" */

const SIDE = 240;
const ADVICE = "Many of one kind are a reason to change the policy. Test photos are left out.";

/** @param {OverruledCall} overruled */
function card({ fruit, photo, photo_name: name, xyxy, call, reviewer, note }) {
  return h(
    "a",
    { href: addressOf("review", { fruit }), title: name },
    h("img", { src: cropUrl(photo, SIDE, xyxy, 2), alt: `Fruit ${fruit}`, loading: "lazy" }),
    h("b", {}, levelName("call", call)),
    h("span", { class: "pn-faint" }, `says ${reviewer}`),
    note && h("span", {}, note),
  );
}

/** @param {HTMLElement} element */
export async function showOverruled(element) {
  const cards = h("div", { class: "review-cards" });
  const heading = h("div", { class: "pn-grow" }, h("h2", {}, "Overruled decisions"), ADVICE);
  const links = [
    h("a", { class: "pn-button", href: "#policy" }, "Change the policy"),
    h("a", { class: "pn-button", href: "#review" }, "Back to the queue"),
  ];
  fill(element, h("div", { class: "pn-row" }, heading, links), cards);
  await outbox.settled();
  try {
    const all = await get("review/overruled");
    const none = "A fruit comes here when a reviewer's call differs from the policy's.";
    fill(cards, all.length ? all.toReversed().map(card) : emptyState("None so far", none));
  } catch (error) {
    fill(cards, emptyState("They can't be listed", /** @type {Error} */ (error).message));
  }
}
