// Getting going again after the server was down, or the person was signed out.
//
// A browser never fetches a module again once that has failed, whether it is ours or Gradio's, so
// only a reload mends it. Edits that are waiting to be sent outlive one, and the server sends
// whoever is signed out on to sign in.

import { notify } from "../dom.js";
import { currentView } from "./address.js";

const RETRY_MS = 2000;
const WAITING = "Waiting for the server. This screen opens by itself once it answers.";

/** The screens that were first opened while all was well. They are never broken into. */
const working = new Set();
let recovering = false;

/**
 * Resolves to whether all was well when this screen was first opened. If not, it will be reloaded.
 * @param {string} name
 */
export async function checkOpening(name) {
  if (working.has(name) || ((await askServer())?.ok && !recovering)) working.add(name);
  else recover();
  return working.has(name);
}

/**
 * For a screen that failed to start. The server may have gone just after its opening was checked.
 * @param {string} name
 */
export function checkAgain(name) {
  working.delete(name);
  return checkOpening(name);
}

/** For when the page can't even learn who is here. It never resolves. */
export async function startAgain() {
  await nextTry();
  await recover();
  return new Promise(() => {});
}

async function recover() {
  notify(WAITING, { lasting: true });
  if (recovering) return;
  recovering = true;
  while (!(await canReload())) await nextTry();
  location.reload();
}

async function canReload() {
  const response = await askServer();
  return (response?.ok || response?.status === 401) && !working.has(currentView().name);
}

const askServer = () => fetch("/api/session", { cache: "no-store" }).catch(() => null);

const nextTry = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));
