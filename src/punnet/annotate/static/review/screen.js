// The review queue: a fruit, the evidence, and one key to rule.

import { answerKeys, levelButton } from "../answers.js";
import { get } from "../api.js";
import { Bench, openInEditor, undoControls } from "../bench.js";
import { button, emptyState, fill, h } from "../dom.js";
import { History } from "../history.js";
import { keyButton } from "../keys.js";
import { outbox } from "../outbox.js";
import { goTo, setAddress } from "../shell.js";
import { WorkQueue } from "../work-queue.js";
import { Aids } from "./aids.js";
import { evidenceFor } from "./evidence.js";
import { ReasonFilter, wantedBy } from "./filter.js";
import { showOverruled } from "./overruled.js";
import { questionFor } from "./rulings.js";
import { SuspectSearch } from "./search.js";
import { explain, explainBlind, isBlind, marksOf, reopened, subjectOf, subjectsOf } from "./steps.js";

const DEPTH = 8;
// An answer that comes sooner is a second press or tap, meant for the question before.
const LOOK_MS = 300;
const FINDINGS = {
  grade: "the grade was wrong",
  call: "the call was wrong",
  box: "the box was wrong",
  rule: "the policy is wrong here",
};

export const create = (root) => new ReviewScreen(root);

class ReviewScreen {
  #history = new History("review", (outcome) => this.#told(outcome));
  #queue = new WorkQueue("review/take", () => DEPTH);
  #count = h("b", { class: "review-count" });
  #last = h("span", { class: "pn-faint", role: "status" });
  #reasons = h("ul", { class: "review-reasons" });
  #evidence = h("div", { class: "review-evidence" });
  #question = h("div", { class: "pn-panel review-question" });
  #note = h("input", {
    type: "text",
    maxlength: 2000,
    placeholder: "Note for this ruling, if any (N)",
    "aria-label": "Note",
    onkeydown: ({ key }) => ["Enter", "Escape"].includes(key) && this.#note.blur(),
  });
  #aids = new Aids(() => this.#showEvidence());
  #search = new SuspectSearch(() => (this.#queue.current ? this.#recount() : this.#reload()));
  #filter = new ReasonFilter();
  #working = h("div", { class: "review-working" });
  #overruled = h("div", { class: "review-overruled", hidden: true });
  #wanted = {};
  #open = 0;
  #rendered;
  #bench;

  constructor(root) {
    const overruled = h("a", { class: "pn-button", href: "#review?list=overruled" }, "Overruled");
    const more = h("div", { class: "pn-strip review-more" }, this.#search.element, overruled);
    const bar = [this.#filter.element, this.#count, this.#last, more];
    fill(root, this.#working, this.#overruled);
    this.#bench = new Bench(this.#working, this.#queue, {
      bar: h("div", { class: "pn-strip review-bar" }, bar),
      side: [this.#reasons, this.#evidence, this.#aids.element],
      below: this.#question,
      lookMs: LOOK_MS,
      mayEdit: (item) => !isBlind(item),
      undoing: undoControls(this.#history, () => this.#undo(), () => this.#redo()),
    });
    this.#queue.addEventListener("change", () => this.#render());
    this.#queue.addEventListener("renew", () => this.#recount());
  }

  keys() {
    if (this.#working.hidden) return [];
    const item = this.#queue.current;
    const { main = [], other = [] } = item ? questionFor(item) : {};
    return [
      ...answerKeys([...main, ...other], (answer) => this.#rule(answer)),
      { keys: ["n"], label: "Write a note", run: () => this.#note.focus() },
      ...this.#bench.keys,
    ];
  }

  shown(request = {}) {
    const listing = request.list === "overruled";
    [this.#working.hidden, this.#overruled.hidden] = [listing, !listing];
    if (listing) {
      this.hidden();
      return showOverruled(this.#overruled);
    }
    [this.#wanted, this.#open] = [wantedBy(request), 0];
    setAddress(this.#wanted, this.#working);
    this.#filter.show(this.#wanted);
    this.#reload();
    this.#search.shown();
  }

  hidden() {
    this.#queue.close();
    this.#search.hidden();
  }

  #reload() {
    this.#queue.open({ ...this.#wanted });
    this.#recount();
  }

  async #recount() {
    await outbox.settled();
    const wanted = this.#wanted;
    const open = await get("review/count", wanted).catch(() => this.#open);
    if (wanted !== this.#wanted) return;
    this.#open = open;
    this.#render();
    this.#filter.recount();
  }

  #rule({ name, changes, finding, then, subject }) {
    const item = this.#bench.inSight();
    if (!item) return;
    if (then === "reopen") return this.#queue.putBack(reopened(item, subject));
    const { fruit } = item;
    const note = this.#note.value.trim();
    // A blind answer is one more opinion. As a ruling it would outrank answers that it never saw.
    const extra = isBlind(item) && then !== "close" ? { note } : { ruling: true, finding, note };
    if (then === "plan") return goTo("thin", { photo: fruit.photo, fruit: fruit.id });
    if (then === "edit") {
      if (changes) outbox.save(changes, extra);
      return openInEditor(fruit);
    }
    const step = (item.step ?? 0) + 1;
    const closes = then === "close" || step === subjectsOf(item).length;
    const said = extra.finding ? `${name} (${FINDINGS[finding]})` : name;
    const memo = { item, next: closes ? null : step, name: said, note };
    this.#moveOn(memo, this.#history.save(changes, memo, extra));
  }

  #moveOn({ item, next, name }, key) {
    fill(this.#last, `Last answer: ${name}`);
    if (next !== null) return this.#queue.putBack({ ...item, step: next });
    this.#open = Math.max(0, this.#open - 1);
    this.#queue.finish(item, key);
  }

  #told({ message }) {
    fill(this.#last, message);
    this.#recount();
  }

  #undo() {
    const { memo } = this.#history.undo() ?? {};
    if (!memo) return;
    fill(this.#last, `Undone. You had answered ${memo.name}.`);
    if (memo.next === null) this.#open += 1;
    this.#queue.putBack(memo.item);
    this.#note.value = memo.note;
  }

  #redo() {
    const step = this.#history.redo();
    if (step) this.#moveOn(step.memo, step.key);
  }

  #render() {
    const item = this.#queue.current;
    const subjects = item ? subjectsOf(item) : [];
    const step = `Question ${(item?.step ?? 0) + 1} of ${subjects.length}`;
    for (const one of this.#queue.items) one.fruit.marks ??= marksOf(one);
    this.#bench.render(subjects.length > 1 && h("span", {}, step), () => this.#finished());
    const inHand = this.#queue.items.filter(subjectOf).length;
    fill(this.#count, `${Math.max(this.#open, inHand).toLocaleString()} open`);
    if (item === this.#rendered) return;
    this.#rendered = item;
    this.#note.value = "";
    this.#aids.show(item);
    if (!item) return;
    fill(this.#reasons, this.#reasonsFor(item));
    this.#showEvidence();
    fill(this.#question, this.#questionFor(item));
    this.#working.scrollTop = 0;
  }

  #showEvidence() {
    fill(this.#evidence, evidenceFor(this.#rendered));
  }

  #reasonsFor(item) {
    const line = (asked, ...text) => h("li", { class: asked && "asked" }, text);
    if (isBlind(item)) return explainBlind(item).map((text, place) => line(!place, text));
    if (!item.causes.length) return line(true, "Nothing about this fruit waits for review.");
    return item.causes.map((cause) =>
      line(cause.subject === subjectOf(item), explain(cause, item)),
    );
  }

  #questionFor(item) {
    const { title, main, other } = questionFor(item);
    const give = (answer) => this.#rule(answer);
    const strip = answerKeys(other, give).map((key) => keyButton(key));
    const buttons = main.map((answer) => levelButton(answer, give));
    const answers = [buttons, h("div", { class: "pn-strip" }, strip, this.#note)];
    return [h("h2", {}, title), h("div", { class: "pn-answers" }, answers)];
  }

  #finished() {
    if (this.#open > 0 && !this.#wanted.fruit) {
      return emptyState("The rest is with other reviewers", "Whatever they leave comes back here.");
    }
    if (Object.keys(this.#wanted).length) {
      const all = button("Show the whole queue", () => goTo("review"), "primary");
      const title = this.#wanted.fruit ? "Nothing to show of this fruit" : "None of these is left";
      return emptyState(title, "", all);
    }
    return emptyState(
      "Nothing to review",
      "Fruit come here when people disagree with each other or with the policy. Scoring adds " +
        "uncertain fruit, unfamiliar photos and random checks, and Find suspect labels checks " +
        "what is already labelled.",
      button("Grade fruit", () => goTo("grade")),
      button("Score photos", () => goTo("score")),
    );
  }
}
