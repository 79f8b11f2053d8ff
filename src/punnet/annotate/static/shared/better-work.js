// Points to other labelling once that gains more than the work in hand.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { addressOf } from "../frame/address.js";
import { outbox } from "../outbox.js";

/** @import { Step } from "routes" */

export class BetterWork {
  element = h("div", { class: "pn-strip pn-better", role: "status" });
  #inHand;

  /** @param {(step: Step) => boolean} inHand Whether a step is what the person is doing. */
  constructor(inHand) {
    this.#inHand = inHand;
  }

  async refresh() {
    await outbox.settled();
    const home = await get("home").catch(() => null);
    const step = home?.status.labelling_step;
    if (!step || this.#inHand(step)) return void fill(this.element);
    const link = { class: "pn-button", href: addressOf(step.tab, step.request), title: step.why };
    fill(this.element, h("a", link, `Worth more now: ${step.advice} →`));
  }
}
