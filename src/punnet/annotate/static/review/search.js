// Starts the search for wrong labels, and says how it is going.

import { post } from "../api.js";
import { h } from "../dom.js";
import { action } from "../parts/pieces.js";
import { count } from "../parts/words.js";
import { JobLine } from "../shared/follow-job.js";

function summary({ grades, missed, misplaced, beyond_budget: more, problems }) {
  const found = [
    grades && count(grades, "suspect grade"),
    missed && count(missed, "missed fruit", "missed fruit"),
    misplaced && count(misplaced, "misplaced box", "misplaced boxes"),
  ].filter(Boolean);
  return [
    found.length ? `Found ${found.join(", ")}.` : "Found nothing suspect.",
    more > 0 && `${count(more, "more is", "more are")} left for the next search.`,
    problems.length > 0 && "Not everything could be checked: see Jobs.",
  ].filter(Boolean).join(" ");
}

export class SuspectSearch {
  #line;

  /** `ended` is called once what was found is in the queue. */
  constructor(ended) {
    const describe = ({ result }) => result && h("span", { title: summary(result) }, summary(result));
    this.#line = new JobLine("suspects", { ended, describe });
    const start = action("Find suspect labels", async () => {
      if (!this.#line.busy) await this.#line.watch(await post("review/suspects"));
    });
    this.element = h("div", { class: "pn-strip review-search" }, this.#line.element, start);
  }

  shown() {
    this.#line.watch();
  }

  hidden() {
    this.#line.stop();
  }
}
