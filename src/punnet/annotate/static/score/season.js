// Rows and weeks: every run's counts by site, row and date, under a chart of ripeness.

import { get } from "../api.js";
import { emptyState, h, options } from "../dom.js";
import { addressOf } from "../frame/address.js";
import { choice, redraw, section, table } from "../parts/pieces.js";
import { number } from "../parts/words.js";
import { setAddress } from "../shell.js";
import { countCells, countHeadings, legend, MOST_GROUPS } from "./counts.js";
import { dayName } from "./words.js";

/** @import { RowCounts, Season } from "routes" */

/** @type {Record<string, string>} */
const DATED_BY = { name: "from its name", file: "when saved" };

export class SeasonView {
  #site = choice("Site", []);
  #row = choice("Row", []);
  #links = { csv: "Download table", html: "Download report" };
  #downloads = h("div", { class: "pn-row" });
  #body = h("div", { class: "pn-stack pn-score-counts" });
  #policy;
  #asked = { site: "", row: "" };
  #turn = 0;
  element = h(
    "div",
    { class: "pn-score-run" },
    h(
      "div",
      { class: "pn-row" },
      h(
        "div",
        { class: "pn-grow" },
        h("h2", {}, "Rows and weeks"),
        h("span", { class: "pn-faint" }, "All runs. A photo that was scored again counts once."),
      ),
      this.#downloads,
    ),
    h("div", { class: "pn-row" }, this.#site, this.#row),
    this.#body,
  );

  /** @param {HTMLSelectElement} policy */
  constructor(policy) {
    this.#policy = policy;
    this.#site.onchange = () => this.show({ site: this.#site.value });
    this.#row.onchange = () => this.show({ site: this.#site.value, row: this.#row.value });
  }

  /** @param {{site?: string | number, row?: string | number}} [request] By default, the last. */
  async show(request = this.#asked) {
    this.#asked = { site: String(request.site ?? ""), row: String(request.row ?? "") };
    const turn = ++this.#turn;
    const given = Object.entries(this.#asked).filter(([, value]) => value);
    const query = { ...Object.fromEntries(given), policy: this.#policy.value };
    setAddress({ view: "rows", ...this.#asked }, this.element);
    redraw(this.#downloads, query, () =>
      Object.entries(this.#links).map(([format, label]) => {
        const href = `/api/scores/rows/file?${new URLSearchParams({ ...query, format })}`;
        return h("a", { class: "pn-button", download: true, href }, label);
      }),
    );
    try {
      const season = await get("scores/rows", query);
      if (turn === this.#turn) this.#draw(season);
    } catch (error) {
      const cause = error instanceof Error ? error.message : "";
      redraw(this.#body, cause, () => emptyState("These counts can't be shown", cause));
    }
  }

  /** @param {Season} season */
  #draw(season) {
    const { site, row } = this.#asked;
    const rows = site ? (season.known[site] ?? []) : Object.values(season.known).flat();
    offer(this.#site, "Every site", Object.keys(season.known), site);
    offer(this.#row, "Every row", rows, row);
    redraw(this.#body, season, () => [
      season.chart && panel("Ripeness over the weeks", svg(season.chart), legend(season.levels)),
      this.#table(season),
      season.notes.length > 0 && h("p", { class: "pn-faint" }, season.notes.join(" ")),
    ]);
  }

  /** @param {Season} season */
  #table({ rows, levels }) {
    /** @param {RowCounts} one */
    const cells = ({ site, row, date, dated_by: by, run, counts }) => [
      row
        ? h("button", { title: "Only this row", onclick: () => this.show({ site, row }) }, row)
        : "(no folder)",
      site,
      [
        h("a", { href: addressOf("score", { run, day: date }), title: "Its run" }, dayName(date)),
        by
          .split(";")
          .map((one) => DATED_BY[one] && h("small", { class: "pn-faint" }, ` ${DATED_BY[one]}`)),
      ],
      ...countCells(counts, levels),
    ];
    const latest = rows.toSorted((a, b) => b.date.localeCompare(a.date)).slice(0, MOST_GROUPS);
    const cut = `The latest ${MOST_GROUPS} of ${number(rows.length)}. The table has them all.`;
    return panel(
      "Each row, the latest date first",
      table(["Row", "Site", "Date", ...countHeadings(levels)], latest.map(cells)),
      rows.length > MOST_GROUPS && h("p", { class: "pn-faint" }, cut),
    );
  }
}

/**
 * @param {string} title
 * @param {unknown[]} children
 */
const panel = (title, ...children) => h("div", { class: "pn-panel" }, section(title, children));

/** @param {string} drawing The server's, in which names are escaped. */
const svg = (drawing) => new DOMParser().parseFromString(drawing, "image/svg+xml").documentElement;

/**
 * @param {HTMLSelectElement} select
 * @param {string} any
 * @param {string[]} names
 * @param {string} chosen
 */
function offer(select, any, names, chosen) {
  const pairs = [...new Set([...names, chosen])].filter(Boolean).map((name) => [name, name]);
  redraw(select, pairs, () => options([["", any], ...pairs]));
  select.value = chosen;
}
