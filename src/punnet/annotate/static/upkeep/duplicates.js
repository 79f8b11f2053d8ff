// Groups of photos that show one scene, the leaks among them, and the way out of a wrong group.

import { get, pictureUrl, post } from "../api.js";
import { button, h, notify } from "../dom.js";
import { action, openDialog, redraw, section } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";

const GROUPS_A_PAGE = 4;
const FIRST_SHOWN = 8;
const TIES = {
  look: "the same picture",
  overlap: "overlaps another",
  burst: "taken seconds apart",
  video: "frames of one video",
};

function summary({ group_count: groups, grouped_photos: photos, ...report }) {
  const found = groups
    ? `${count(photos, "photo")} in ${count(groups, "group")}. A group shows one scene, so it ` +
      "belongs in one split."
    : "No near copies, bursts or video frames found. Each import is checked.";
  const exact = ` ${count(report.exact_copies, "exact copy", "exact copies")} not stored again.`;
  const leaks =
    `⚠ ${count(report.leaked_photos, "held-out photo")} left out of the figures, because the ` +
    "same scene is in another split. Hold out photos of other plants to make up for them.";
  return [
    h("p", { class: "pn-faint" }, found, report.exact_copies > 0 && exact),
    report.leaked_photos > 0 && h("p", { class: "pn-trouble" }, leaks),
  ];
}

function enlarge(photo) {
  const { body } = openDialog(photo.name);
  body.append(h("img", { src: pictureUrl(photo.id, 1200), alt: photo.name }));
}

function tile(photo, onchange) {
  const picture = h("img", { src: pictureUrl(photo.id, 256), alt: photo.name, loading: "lazy" });
  const tick = h("input", { type: "checkbox", value: photo.id, onchange });
  const place = `${photo.split ?? "pool"}${photo.leaked ? " · leaked" : ""}`;
  return h(
    "div",
    { class: "pn-copy", title: photo.name },
    h("button", { type: "button", onclick: () => enlarge(photo) }, picture),
    h(
      "label",
      { class: "pn-row" },
      tick,
      h("span", { class: photo.leaked && "pn-trouble" }, place),
      h("small", { class: "pn-faint" }, photo.name.split("/").at(-1)),
    ),
  );
}

function groupView({ size, splits, photos }, changed) {
  const tiles = h("div", { class: "pn-copies" });
  const ticked = () => [...tiles.querySelectorAll(":checked")].map((one) => Number(one.value));
  const separate = action("Separate the ticked photos", async () => {
    await post("duplicates/separate", { photos: ticked() });
    notify(`Separated ${count(ticked().length, "photo")}.`);
    await changed();
  });
  const offer = () => (separate.hidden = ticked().length === 0);
  const show = (some) => tiles.append(...some.map((photo) => tile(photo, offer)));
  const more = button(`Show ${number(photos.length - FIRST_SHOWN)} more`, () => {
    show(photos.slice(FIRST_SHOWN));
    more.hidden = true;
  });
  show(photos.slice(0, FIRST_SHOWN));
  offer();
  const ties = new Set(photos.map((photo) => TIES[photo.joined_by]).filter(Boolean));
  const places = Object.entries(splits).map(([split, n]) => `${number(n)} in ${split}`);
  const facts = [places.join(", "), ...ties].join(" · ");
  return h(
    "div",
    { class: "pn-copy-group" },
    h(
      "div",
      { class: "pn-row" },
      h("b", {}, count(size, "photo")),
      h("span", { class: "pn-faint pn-grow" }, facts),
      separate,
      photos.length > FIRST_SHOWN && more,
    ),
    tiles,
  );
}

export function duplicatesPanel() {
  const body = h("div", { class: "pn-section" });
  let offset = 0;

  function pager(total) {
    const turn = (label, to) =>
      to >= 0 && to < total && action(label, () => ((offset = to), refresh()));
    const last = Math.min(offset + GROUPS_A_PAGE, total);
    return h(
      "div",
      { class: "pn-row" },
      h("span", { class: "pn-faint pn-grow" }, "Tick any photos that don't belong in their group."),
      total > GROUPS_A_PAGE && [
        `Groups ${number(offset + 1)}–${number(last)} of ${number(total)}`,
        turn("Previous", offset - GROUPS_A_PAGE),
        turn("Next", last),
      ],
    );
  }

  async function refresh() {
    const report = await get("duplicates", { offset, limit: GROUPS_A_PAGE });
    if (offset > 0 && report.groups.length === 0) {
      offset = 0;
      return refresh();
    }
    redraw(body, [offset, report], () => [
      summary(report),
      report.group_count > 0 && pager(report.group_count),
      report.groups.map((group) => groupView(group, refresh)),
    ]);
  }

  return { element: section("Copies and leaks", body), refresh };
}
