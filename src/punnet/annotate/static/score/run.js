// One run under the chosen policy: its totals, its photos or its counts, and its downloads.

import { get, may, post } from "../api.js";
import { button, emptyState, fill, h, options } from "../dom.js";
import { addressOf } from "../frame/address.js";
import { choice, field, openDialog, redraw } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { setAddress } from "../shell.js";
import { countTables, MOST_GROUPS } from "./counts.js";
import { VideoButtons } from "./player.js";
import { Wall } from "./wall.js";
import { dayName, folderName, reasonName } from "./words.js";

// Stands for the top folder or no date, since an empty value means any.
const NAMELESS = "/";
const ANY = { having: "Any decision", folder: "Any folder", day: "Any date" };

const link = (label) => h("a", { class: "pn-button", download: true }, label);

/** Renews a select's `[value, text]` pairs. What was chosen stays among them. */
function offer(select, any, pairs, chosen = select.value) {
  const all = [["", any], ...pairs.map(([value, text]) => [value || NAMELESS, text])];
  if (!all.some(([value]) => value === chosen)) all.push([chosen, chosen]);
  redraw(select, all, () => options(all));
  select.value = chosen;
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

function askForName(run, renamed) {
  const { dialog, body } = openDialog("Rename the run");
  const name = h("input", { type: "text", maxlength: 60, value: run.name });
  const trouble = h("p", { class: "pn-trouble", role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      if (name.value !== run.name) await post(`scores/${run.id}/name`, { name: name.value });
      dialog.close();
      renamed();
    } catch (error) {
      trouble.textContent = error.message;
    }
  }
  const label = "Its name. Photos that came in no folder take it as their row.";
  const save = h("div", {}, h("button", { class: "pn-button primary" }, "Save"));
  fill(body, h("form", { class: "pn-stack pn-score-form", onsubmit }, field(label, name), trouble, save));
  name.select();
}

export class RunView {
  #filters = {
    having: choice("Decision or reason", []),
    folder: choice("Folder", []),
    day: choice("Date", []),
  };
  #title = h("h2", { class: "pn-grow" });
  #totals = h("span", { class: "pn-faint" });
  #notes = h("div", { class: "pn-score-notes" });
  #trust = h("div", { class: "pn-score-trust", role: "status" });
  #checked = h("p");
  #wall = new Wall(() => this.#record());
  #videos = new VideoButtons();
  #doubts = h("a", { class: "pn-button", hidden: true });
  #check = h("a", { class: "pn-button" }, "Check this site");
  #counts = h("div", { class: "pn-stack pn-score-counts" });
  #trouble = h("div");
  #modes = ["Photos", "Counts"].map((mode) => button(mode, () => this.#switchTo(mode)));
  #links = { table: may("reviewer") && link("Download table"), report: link("Download report") };
  #mode = "Photos";
  #policy;
  #run;
  #outdated = false;
  #request;

  /** `renamed` is called once the run has a new name. */
  constructor(policy, renamed) {
    this.#policy = policy;
    const rename = may("reviewer") && button("Rename", () => askForName(this.#run, renamed));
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
      h("div", { class: "pn-row" }, this.#title, rename, Object.values(this.#links)),
      h(
        "div",
        { class: "pn-panel pn-row pn-score-standing" },
        h("div", { class: "pn-grow" }, this.#trust, this.#totals, this.#checked, this.#notes),
        h("div", { class: "pn-row" }, this.#check, this.#doubts),
      ),
      this.#videos.element,
      h("div", { class: "pn-row" }, this.#modes, h("div", { class: "pn-row" }, filters, legend)),
      [this.#wall.element, this.#counts, this.#trouble],
    );
    for (const one of filters) one.addEventListener("change", () => this.#guarded(this.#browse()));
    this.#switchTo(this.#mode);
  }

  /** The next `show` asks again, as people may have ruled on its fruit, and follows `request`. */
  outdate(request) {
    [this.#outdated, this.#request] = [true, request];
  }

  close() {
    this.#wall.close();
    this.#videos.close();
  }

  async show(run) {
    const [before, request] = [this.#run, this.#request];
    [this.#run, this.#request] = [run, undefined];
    this.#title.textContent = run.name;
    if (before?.id !== run.id || request) {
      await this.#open(run, request ?? {});
    } else if (this.#outdated || this.#trouble.hasChildNodes()) {
      await this.reload();
    } else if (JSON.stringify(before) !== JSON.stringify(run)) {
      await this.#guarded(Promise.all([this.#wall.grew(), this.#sum()]));
    }
  }

  async #open(run, request) {
    for (const [name, select] of Object.entries(this.#filters)) {
      offer(select, ANY[name], [], String(request[name] ?? ""));
    }
    fill(this.#totals);
    fill(this.#checked);
    this.#doubts.hidden = true;
    this.#check.href = addressOf("check", { run: run.id });
    this.#check.hidden = !("detector" in run.models);
    for (const part of [this.#trust, this.#notes, this.#counts]) redraw(part, null, () => []);
    const policy = String(request.policy ?? run.policy);
    // The menu may not have listed the saved policies yet.
    if (![...this.#policy.options].some(({ value }) => value === policy)) {
      this.#policy.append(h("option", { value: policy }, `Policy: ${policy}`));
    }
    this.#policy.value = policy;
    this.#mode = request.view === "counts" ? "Counts" : "Photos";
    await this.reload(request.photo);
  }

  #record() {
    if (!this.#run) return;
    const policy = this.#policy.value === this.#run.policy ? null : this.#policy.value;
    const filters = Object.entries(this.#filters).map(([name, { value }]) => [name, value]);
    const [view, photo] = [this.#mode === "Counts" ? "counts" : null, this.#wall.viewing];
    const address = { run: this.#run.id, policy, view, ...Object.fromEntries(filters), photo };
    if (!this.#request) setAddress(address, this.element);
  }

  /** `photo` is the position of one to open. */
  async reload(photo) {
    if (!this.#run) return;
    this.#outdated = false;
    const query = new URLSearchParams({ policy: this.#policy.value });
    for (const [name, one] of Object.entries(this.#links)) {
      if (one) one.href = `/api/scores/${this.#run.id}/${name}?${query}`;
    }
    // The photos first, since counting a whole season under a new policy takes longer.
    await this.#guarded(this.#browse(photo).then(() => this.#sum()));
  }

  async #browse(photo) {
    const asked = { policy: this.#policy.value };
    for (const [name, { value }] of Object.entries(this.#filters)) {
      if (value) asked[name] = value === NAMELESS ? "" : value;
    }
    await this.#wall.show(this.#run.id, asked);
    if (Number.isInteger(photo)) await this.#wall.open(photo);
    this.#switchTo(this.#mode);
  }

  async #sum() {
    const [{ id }, policy] = [this.#run, this.#policy.value];
    await this.#videos.show(id, policy, (position) => this.#wall.open(position));
    const kind = this.#videos.element.hidden ? "photo" : "picture";
    let summary;
    // More each time, so that it ends even where nothing can be cached.
    for (let effort = 1; !summary; effort += 1) {
      const totals = await get(`scores/${id}/summary`, { policy, effort });
      if (id !== this.#run.id || policy !== this.#policy.value) return;
      ({ summary } = totals);
      if (!summary) fill(this.#totals, `Counting: ${count(totals.uncounted, "photo")} to go…`);
    }
    const { total, warnings, problems } = summary;
    fill(
      this.#totals,
      h("b", {}, `${number(total.harvest)} to harvest`),
      ` of ${number(total.fruit)} fruit in ${count(total.photos, kind)}, under ${policy}.`,
    );
    redraw(this.#trust, [id, summary.trust], () => summary.trust.map((text) => h("p", {}, text)));
    redraw(this.#notes, [id, warnings, problems], () => notes(warnings, problems));
    const { having, folder, day } = this.#filters;
    const counted = (key, text) => [key, `${text} (${number(total[key] ?? 0)})`];
    const reasons = summary.reasons.filter((one) => total[one] || one === having.value);
    offer(having, ANY.having, [
      counted("harvest", "Harvest"),
      counted("skip", "Skip"),
      ...reasons.map((one) => counted(one, `Skip: ${reasonName(one)}`)),
    ]);
    const named = (groups, nameOf) =>
      Object.keys(groups)
        .slice(0, MOST_GROUPS)
        .map((name) => [name, nameOf(name)]);
    offer(folder, ANY.folder, named(summary.by_folder, folderName));
    offer(day, ANY.day, named(summary.by_day, dayName));
    redraw(this.#counts, summary, () => countTables(summary, (only) => this.#showOnly(only)));
    if (may("reviewer")) await this.#countDoubts(id);
    if (!this.#check.hidden) await this.#showCheck(id);
  }

  async #showCheck(run) {
    const { figures, photos } = await get(`sites/checks/${run}`);
    if (run !== this.#run.id) return;
    fill(this.#checked, figures?.words);
    fill(this.#check, figures ? "See the check" : photos.length ? "Finish the check" : "Check this site");
  }

  async #countDoubts(run) {
    const open = await get("review/count", { run });
    if (run !== this.#run.id) return;
    Object.assign(this.#doubts, { href: addressOf("review", { run }), hidden: !open });
    fill(this.#doubts, `Review ${count(open, "doubt")}`);
  }

  #showOnly(only) {
    for (const [name, select] of Object.entries(this.#filters)) {
      select.value = name in only ? only[name] || NAMELESS : "";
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
    this.#record();
  }
}
