// Every label entry and revision of a photo's fruit.

import { cropUrl, get, session } from "../api.js";
import { fill, h } from "../dom.js";
import { levelName, titleOf } from "../levels.js";
import { openDialog, table } from "../parts/pieces.js";
import { when } from "../parts/words.js";

const CROP = 192;
const HEADINGS = ["What", "Value", "Suggested", "Who", "Source", "When"];
const STATES = { rejected: "not a fruit" };
const SOURCES = { accepted: "accepted suggestion", afterthought: "after the dispute" };

function valueText(subject, value) {
  if (subject === "box") return value.map(Math.round).join(", ");
  if (subject === "mask") return value ? "outlined" : "removed";
  if (subject === "complete" || subject === "removed") return value ? "yes" : "no";
  if (subject === "state") return STATES[value] ?? value;
  if (value === null) return "taken back";
  return subject in session.questions ? levelName(subject, value) : value;
}

function row({ subject, value, suggested, author, by_model: byModel, source, time, note }) {
  return [
    titleOf(subject),
    [valueText(subject, value), note && h("div", { class: "pn-faint" }, note)],
    suggested && valueText(subject, suggested),
    byModel ? `${author} (model)` : author,
    SOURCES[source] ?? source,
    when(time),
  ];
}

function block(title, picture, events, withheld = []) {
  const names = withheld.map(titleOf).join(", ");
  const blind =
    names && `${names}: other people's answers are hidden until a blind answer is in.`;
  return h(
    "div",
    { class: "pn-fruit-history" },
    h("div", {}, h("h3", {}, title), picture),
    h("div", {}, table(HEADINGS, events.map(row)), blind && h("p", { class: "pn-faint" }, blind)),
  );
}

export async function showHistory(photo) {
  const { body } = openDialog(`History of ${photo.name}`, "pn-history");
  try {
    const { events, fruit } = await get(`gallery/${photo.id}/history`);
    const crop = ({ xyxy }) =>
      h("img", { src: cropUrl(photo.id, CROP, xyxy), alt: "", loading: "lazy" });
    fill(
      body,
      !events.length && !fruit.length && "Nothing has been labelled in this photo yet.",
      events.length > 0 && block("The photo", null, events),
      fruit.map((one) => block(`Fruit ${one.id}`, crop(one), one.events, one.withheld)),
    );
  } catch (error) {
    fill(body, error.message);
  }
}
