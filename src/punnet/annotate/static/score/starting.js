// The ways to start a run: dropped or picked files, the project's own photos, a server's folder.

import { get, may, post } from "../api.js";
import { fill, h } from "../dom.js";
import { acceptDrops, pickButtons } from "../parts/picking.js";
import { action, field, openDialog, section } from "../parts/pieces.js";
import { upload } from "../parts/upload.js";
import { count, number } from "../parts/words.js";
import { goTo } from "../shell.js";

const NO_DETECTOR = "No model finds fruit yet. Box the fruit in a few photos, then train.";

/** `policy` and `site` are the controls to read, and `follow` gets each new job's id. */
export function startingPanel(root, policy, site, follow) {
  const again = h("input", { type: "checkbox" });
  const crops = h("input", { type: "checkbox" });
  const apart = h("input", { type: "checkbox" });
  const about = { "aria-label": "Name of the run", placeholder: "Name, if you like", maxlength: 60 };
  const name = h("input", { type: "text", ...about });
  const settings = () => ({
    name: name.value.trim() || null,
    site: site.input.value.trim() || null,
    policy: policy.value,
    rescore: again.checked,
    crops: crops.checked || null,
    walk: apart.checked ? false : null,
  });

  function started(job) {
    name.value = "";
    follow(job);
  }

  // Better said before a long upload than after it.
  async function ready() {
    const status = await get("gallery/status");
    if (status.models.detector || status.crops > 0 || crops.checked) return true;
    const train = action("Train the models", () => goTo("models"), "primary");
    fill(openDialog("Score photos").body, h("p", {}, NO_DETECTOR), h("div", {}, train));
    return false;
  }

  async function scoreFiles(files) {
    if (!(await ready())) return;
    const sheet = openDialog("Score photos");
    const job = await upload(sheet, files, "score", settings());
    if (!job) return;
    sheet.dialog.close();
    started(job);
  }

  async function scoreOwn() {
    if (await ready()) started(await post("scores/unlabelled", settings()));
  }

  async function askForFolder() {
    if (!(await ready())) return;
    const { dialog, body } = openDialog("Score a folder on the server");
    const path = h("input", { type: "text", required: true, placeholder: "/data/season" });
    const watch = h("input", { type: "checkbox" });
    const trouble = h("p", { class: "pn-trouble", role: "alert" });
    async function onsubmit(event) {
      event.preventDefault();
      const asked = { ...settings(), folder: path.value, watch: watch.checked };
      try {
        started(await post("scores/folder", asked));
        dialog.close();
      } catch (error) {
        trouble.textContent = error.message;
      }
    }
    const form = h(
      "form",
      { class: "pn-stack pn-score-form", onsubmit },
      field("The folder's whole path. Its photos stay where they are.", path),
      h("label", { class: "pn-row" }, watch, "Keep watching it for new photos"),
      trouble,
      h("div", {}, h("button", { class: "pn-button primary" }, "Score")),
    );
    fill(body, form);
    path.focus();
  }

  acceptDrops(root, scoreFiles);
  return section(
    "Score photos or videos",
    site.element,
    name,
    h("p", { class: "pn-faint" }, "Drop them here, or pick:"),
    h("div", { class: "pn-row" }, pickButtons(scoreFiles, "primary")),
    may("admin") && action("A folder on the server…", askForFolder),
    h(
      "details",
      { class: "pn-score-more" },
      h("summary", {}, "More options"),
      action("The unlabelled photos", scoreOwn),
      h("label", { class: "pn-row" }, crops, "Each picture is one fruit"),
      h("label", { class: "pn-row" }, apart, "Count each photo by itself"),
      h("label", { class: "pn-row" }, again, "Redo photos scored before"),
    ),
  );
}

/** How a scoring job ended. */
export function ending({ state, result, error }) {
  if (state !== "done") {
    const why = error ?? "Stopped. What was scored is kept, and will be skipped the next time.";
    return h("p", { class: error ? "pn-trouble" : "pn-faint" }, why);
  }
  const { photos, skipped, problems, problem_count: total } = result;
  const [videos, folders] = [true, false].map((is) => (result.walks ?? []).filter(({ video }) => video === is));
  const stills = videos.reduce((left, { frames }) => left - frames, photos);
  const said = [
    (stills > 0 || !videos.length) && count(stills, "photo"),
    videos.length > 0 && count(videos.length, "video"),
    skipped > 0 && `${videos.length ? (skipped < photos ? "some" : "all") : number(skipped)} scored before`,
  ];
  const merged = folders.map(({ name }) => name).join(", ");
  const listed = problems.map(({ source, cause }) => h("p", {}, h("b", {}, source), ` ${cause}`));
  return h(
    "div",
    {},
    h("p", {}, `✓ ${said.filter(Boolean).join(", ")}.`),
    folders.length > 0 && h("p", {}, `Overlapping frames, whose fruit are counted once: ${merged}.`),
    total > 0 &&
      h("details", {}, h("summary", { class: "pn-trouble" }, count(total, "problem")), listed),
  );
}
