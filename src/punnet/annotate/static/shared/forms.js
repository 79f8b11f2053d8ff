// The little that Gradio's forms need done in the browser.

import { get, session } from "../api.js";
import { fill, notify } from "../dom.js";
import { currentView } from "../frame/address.js";
import { JobView } from "../jobs/view.js";
import { setAddress } from "../shell.js";
import { JobLine } from "./follow-job.js";

const NOTICE = "punnet:notice";

/**
 * @param {object} component What Gradio hands to the script of a `gr.HTML`.
 * @param {HTMLElement} component.element
 * @param {{value: string}} component.props
 * @param {(prop: string, changed: () => unknown) => void} component.watch
 * @param {(event: string) => void} component.trigger
 * @param {{kind: string, outcome: boolean, recall: boolean}} options
 */
export function followJobs({ element, props, watch, trigger }, { kind, outcome, recall }) {
  let shown = 0;
  const view = new JobView((/** @type {number | null} */ id) => line.watch(id ?? shown), {
    brief: true,
  });
  /** @type {JobLine} */
  const line = new JobLine(kind, {
    recall: () => recall,
    ended: () => trigger("stop"),
    describe(job) {
      shown = job.id;
      view.show(job);
      return outcome && view.element;
    },
  });
  fill(element.querySelector(".pn"), line.element);
  watch("value", () => line.watch(Number(props.value)));
  new ResizeObserver(() => (element.offsetParent ? line.watch() : line.stop())).observe(element);
}

/** @param {string} key */
export const askedFor = (key) => String(currentView().request?.[key] ?? "");

/**
 * @param {string} screen
 * @param {Record<string, string>} request
 */
export const record = (screen, request) =>
  setAddress(request, document.getElementById(`tab-${screen}`));

/**
 * Screens read the levels and the gate once, as they start.
 *
 * @param {string} message
 */
export function reloadSaying(message) {
  sessionStorage.setItem(NOTICE, message);
  location.reload();
}

/** An admin may have changed their own role, or signed themselves out. */
export async function reloadIfRoleChanged() {
  const now = await get("session").catch(() => null);
  if (now?.role !== session.role) location.reload();
}

const notice = sessionStorage.getItem(NOTICE);
sessionStorage.removeItem(NOTICE);
if (notice) notify(notice);
