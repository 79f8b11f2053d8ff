// Sends files to the server, a few at a time, and starts the job that reads them.

import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { action, bar } from "./pieces.js";
import { count, size } from "./words.js";

const AT_ONCE = 3;

export const limits = await get("uploads/limits");

export const bytesOf = (files) => files.reduce((sum, { file }) => sum + file.size, 0);

function checkLimits(files) {
  const large = files.find(({ file }) => file.size > limits.file_bytes);
  if (large) {
    throw new Error(
      `${large.name} is over ${size(limits.file_bytes)}. ` +
        "If it is a zip, unpack it and drop the folder.",
    );
  }
  if (files.length > limits.files || bytesOf(files) > limits.bytes) {
    throw new Error(
      `One upload can hold ${count(limits.files, "file")} and ${size(limits.bytes)}. ` +
        "Send it in parts.",
    );
  }
}

// Unlike fetch, XMLHttpRequest tells how much of a large file has gone.
function send(token, { name, file }, signal, advance) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    let sent = 0;
    const query = new URLSearchParams({ name, saved: Math.max(0, file.lastModified / 1000) });
    request.open("POST", `/api/uploads/${token}/files?${query}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => {
      advance(loaded - sent);
      sent = loaded;
    };
    request.onloadend = () => {
      signal.removeEventListener("abort", abort);
      if (request.status === 200) return resolve();
      reject(new Error(request.response?.detail ?? `${name} could not be sent. Try again.`));
    };
    signal.addEventListener("abort", abort);
    request.send(file);
  });
}

/**
 * Uploads in a dialog from `openDialog`, then starts the job `verb` with `options`.
 * Resolves to the job's id, or to null if it failed or the dialog was closed.
 */
export async function upload({ dialog, body }, files, verb, options) {
  const [total, queue, stop] = [bytesOf(files), files.values(), new AbortController()];
  const progress = bar(0, "Uploaded");
  const stay = (event) => event.preventDefault();
  const line = h("p", {}, `Uploading ${count(files.length, "file")}, ${size(total)}…`);
  fill(
    body,
    line,
    progress,
    h(
      "div",
      {},
      action("Cancel", () => dialog.close()),
    ),
  );
  dialog.addEventListener("close", () => stop.abort());
  addEventListener("beforeunload", stay);
  dialog.ariaBusy = "true";
  let token;
  async function sendSome() {
    for (const one of queue) {
      stop.signal.throwIfAborted();
      await send(token, one, stop.signal, (bytes) => (progress.value += bytes / total));
    }
  }
  try {
    checkLimits(files);
    token = await post("uploads");
    await Promise.all(Array.from({ length: AT_ONCE }, sendSome));
    return await post(`uploads/${token}/${verb}`, options);
  } catch (error) {
    stop.abort();
    // Should this fail too, the server clears the files away in time.
    if (token) post(`uploads/${token}/abandon`).catch(() => {});
    fill(body, h("p", { class: "pn-trouble", role: "alert" }, error.message));
    return null;
  } finally {
    removeEventListener("beforeunload", stay);
    dialog.ariaBusy = null;
  }
}
