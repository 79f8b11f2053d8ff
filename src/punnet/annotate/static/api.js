// Calls to the server.

import { startAgain } from "./frame/recovery.js";

/** Its message is for people. `status` is 0 when no whole answer came. */
export class ServerError extends Error {
  constructor(message = "Can't reach the server", status = 0) {
    super(message);
    this.status = status;
  }
}

function unreachable() {
  throw new ServerError();
}

async function call(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(unreachable);
  if (response.ok) return response.json().catch(unreachable);
  const { detail } = await response.json().catch(() => ({}));
  const message = typeof detail === "string" ? detail : `The server answered ${response.status}`;
  throw new ServerError(message, response.status);
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function query(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    [value ?? []].flat().map((one) => [name, one]),
  );
  return new URLSearchParams(pairs);
}

export const get = (path, parameters = {}) => call(`${path}?${query(parameters)}`);

export const post = (path, body = {}, options = {}) =>
  call(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    ...options,
  });

/** Who is here, and the project's questions and gate. */
export const session = await get("session").catch(startAgain);

const ROLES = ["annotator", "reviewer", "admin"];

/** Only for leaving out what would be refused. The server checks for itself. */
export const may = (role) => ROLES.indexOf(session.role) >= ROLES.indexOf(role);

/** The start of every localStorage key, so that people and projects never share one. */
export const storagePrefix = `punnet:${session.project}:${encodeURIComponent(session.name)}:`;

/** A photo, or its part at `box`, no longer than `side`. */
export const pictureUrl = (photo, side, box) =>
  `/api/photos/${photo}/picture?${query({ side, box, v: session.pictures })}`;

/** A padded square around a fruit. */
export const cropUrl = (photo, side, box, expansion = 1.4) =>
  `/api/photos/${photo}/crop?${query({ side, box, expansion, v: session.pictures })}`;
