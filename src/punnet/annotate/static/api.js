// Calls to the server.

async function call(path, options) {
  const response = await fetch(`/api/${path}`, options);
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  const detail = typeof body.detail === "string" ? body.detail : response.statusText;
  throw Object.assign(new Error(detail), { status: response.status });
}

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
export const session = await get("session");

/** The start of every localStorage key, so that people and projects never share one. */
export const storagePrefix = `punnet:${session.project}:${encodeURIComponent(session.name)}:`;

/** A photo, or its part at `box`, no longer than `side`. */
export const pictureUrl = (photo, side, box) =>
  `/api/photos/${photo}/picture?${query({ side, box, v: session.project })}`;

/** A padded square around a fruit. */
export const cropUrl = (photo, side, box, expansion = 1.4) =>
  `/api/photos/${photo}/crop?${query({ side, box, expansion, v: session.project })}`;
