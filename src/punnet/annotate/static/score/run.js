// One run under the chosen policy: its totals, its photos or its counts, and its downloads.

import { get, may } from "../api.js";
import { button, emptyState, fill, h, options } from "../dom.js";
import { choice, redraw } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { countTables, MOST_GROUPS } from "./counts.js";
import { Wall } from "./wall.js";
import { dayName, folderName, reasonName } from "./words.js";

// Tells a filter's "any" from a folder or date with no name.
const CHOSEN = "=";

const link = (label) => h("a", { class: "pn-button", download: true }, label);

/** Renews a select's `[value, text]` pairs, and keeps what was chosen if it is still there. */
function offer(select, any, pairs) {
  const chosen = select.value;
  redraw(select, pairs, () => options([["", any], ...pairs.map(([v, t]) => [CHOSEN + v, t])]));
  select.value = pairs.some(([value]) => CHOSEN + value === chosen) ? chosen : "";
}

function notes(warnings, problems) {
  const named = ({ source, cause }) => h("p", {}, h("b", {}, source), ` ${cause}`);
  const title = `Not scored: ${number(problems.length)}`;
  return [
    warnings.map((text) => h("p", {}, text)),
    problems.length > 0 &&
      h(
        "details",
        {},
        h("summary", { class: "pn-trouble" }, title),
        problems.slice(0, MOST_GROUPS).map(named),
        problems.length > MOST_GROUPS && h("p", {}, "The report names the rest."),
      ),
  ];
}

export class RunView {
  #filters = {
    having: choice("Decision or reason", []),
    folder: choice("Folder", []),
    day: choice("Date", []),
  };
  #title = h("h2");
  #totals = h("span", { class: "pn-faint" });
  #notes = h("div", { class: "pn-score-notes" });
  #wall = new Wall();
  #counts = h("div", { class: "pn-stack pn-score-counts" });
  #trouble = h("div");
  #modes = ["Photos", "Counts"].map((mode) => button(mode, () => this.#switchTo(mode)));
  #links = { table: may("reviewer") && link("Download table"), report: link("Download report") };
  #mode = "Photos";
  #policy;
  #run;
  #outdated = false;

  constructor(policy) {
    this.#policy = policy;
    const filters = Object.values(this.#filters);
    const legend = h(
      "span",
      { class: "pn-score-legend" },
      [h("i", { class: "pn-score-box harvest" }), "Harvest"],
      [h("i", { class: "pn-score-box skip" }), "Skip"],
    );
    this.element = h(
      "div",
      { class: "pn-score-run" },
      h(
        "div",
        { class: "pn-row" },
        h("div", { class: "pn-grow" }, this.#title, this.#totals, this.#notes),
        Object.values(this.#links),
      ),
      h("div", { class: "pn-row" }, this.#modes, h("div", { class: "pn-row" }, filters, legend)),
      [this.#wall.element, this.#counts, this.#trouble],
    );
    for (const one of filters) one.addEventListener("change", () => this.#guarded(this.#browse()));
    this.#switchTo(this.#mode);
  }

  /** People may have ruled on its fruit in another tab, so the next `show` asks again. */
  outdate() {
    this.#outdated = true;
  }

  async show(run) {
    const before = this.#run;
    this.#run = run;
    this.#title.textContent = `Run ${run.id}: ${run.source}`;
    if (before?.id !== run.id) {
      for (const select of Object.values(this.#filters)) select.value = "";
      fill(this.#totals, count(run.photos, "photo"));
      redraw(this.#notes, null, () => []);
      // The menu may not have listed the saved policies yet.
      if (![...this.#policy.options].some(({ value }) => value === run.policy)) {
        this.#policy.append(h("option", { value: run.policy }, `Policy: ${run.policy}`));
      }
      this.#policy.value = run.policy;
      await this.reload();
    } else if (this.#outdated || this.#trouble.hasChildNodes()) {
      await this.reload();
    } else if (JSON.stringify(before) !== JSON.stringify(run)) {
      await this.#guarded(Promise.all([this.#wall.grew(), this.#sum()]));
    }
  }

  async reload() {
    if (!this.#run) return;
    this.#outdated = false;
    const query = new URLSearchParams({ policy: this.#policy.value });
    for (const [name, one] of Object.entries(this.#links)) {
      if (one) one.href = `/api/scores/${this.#run.id}/${name}?${query}`;
    }
    // The photos first, since counting a whole season under a new policy takes longer.
    await this.#guarded(this.#browse().then(() => this.#sum()));
  }

  #browse() {
    const asked = { policy: this.#policy.value };
    for (const [name, { value }] of Object.entries(this.#filters)) {
      if (value) asked[name] = value.slice(CHOSEN.length);
    }
    return this.#wall.show(this.#run.id, asked);
  }

  async #sum() {
    const [{ id }, policy] = [this.#run, this.#policy.value];
    const summary = await get(`scores/${id}/summary`, { policy });
    if (id !== this.#run.id || policy !== this.#policy.value) return;
    const { total, warnings, problems } = summary;
    fill(
      this.#totals,
      h("b", {}, `${number(total.harvest)} to harvest`),
      ` of ${number(total.fruit)} fruit in ${count(total.photos, "photo")}, under ${policy}.`,
    );
    redraw(this.#notes, [id, warnings, problems], () => notes(warnings, problems));
    const { having, folder, day } = this.#filters;
    const counted = (key, text) => [key, `${text} (${number(total[key] ?? 0)})`];
    const chosen = having.value.slice(CHOSEN.length);
    const reasons = summary.reasons.filter((one) => total[one] || one === chosen);
    offer(having, "Any decision", [
      counted("harvest", "Harvest"),
      counted("skip", "Skip"),
      ...reasons.map((one) => counted(one, `Skip: ${reasonName(one)}`)),
    ]);
    const named = (groups, nameOf) =>
      Object.keys(groups)
        .slice(0, MOST_GROUPS)
        .map((name) => [name, nameOf(name)]);
    offer(folder, "Any folder", named(summary.by_folder, folderName));
    offer(day, "Any date", named(summary.by_day, dayName));
    redraw(this.#counts, summary, () => countTables(summary, (only) => this.#showOnly(only)));
    if (chosen && !having.value) await this.#browse();
  }

  #showOnly(only) {
    for (const [name, select] of Object.entries(this.#filters)) {
      select.value = name in only ? CHOSEN + only[name] : "";
    }
    this.#switchTo("Photos");
    this.#guarded(this.#browse());
  }

  async #guarded(work) {
    try {
      await work;
      fill(this.#trouble);
    } catch (error) {
      fill(this.#totals);
      fill(this.#trouble, emptyState("This run can't be shown", error.message));
    }
    this.#switchTo(this.#mode);
  }

  #switchTo(mode) {
    this.#mode = mode;
    const failed = this.#trouble.hasChildNodes();
    for (const one of this.#modes) one.setAttribute("aria-pressed", one.textContent === mode);
    this.#trouble.hidden = !failed;
    this.#counts.hidden = failed || mode !== "Counts";
    this.#wall.element.hidden = failed || mode !== "Photos";
    this.#filters.having.parentElement.hidden = this.#wall.element.hidden;
  }
}
