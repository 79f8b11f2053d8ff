// Says why suggestions are missing or weaker than they could be.

import { get } from "./api.js";
import { h } from "./dom.js";
import { redraw } from "./parts/pieces.js";
import { Poller } from "./parts/poller.js";

/** Its `element` follows the server between `start` and `stop`, and is empty while all is well.
 * `topic()` is the attribute in question, or "detector". */
export class SuggestionNotice extends Poller {
  constructor(topic) {
    super(async (stale) => {
      const notice = await get("grade/notice", { topic: topic() });
      if (!stale()) redraw(this.element, notice, () => notice);
      return false;
    });
    this.element = h("p", { class: "pn-suggestion-notice", role: "status" });
  }
}
