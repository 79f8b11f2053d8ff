// A view's address: `#name?key=value…`.

/** @typedef {Record<string, string | number>} Request */

/**
 * Values that are absent or empty are left out.
 * @param {string} name
 * @param {Record<string, unknown>} [request]
 */
export function addressOf(name, request) {
  const given = Object.entries(request ?? {}).filter(([, value]) => (value ?? "") !== "");
  const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  return given.length ? `#${name}?${query}` : `#${name}`;
}

/** @returns {{name: string, request: Request | undefined}} */
export function currentView() {
  const [name, ...query] = location.hash.slice(1).split("?");
  const pairs = [...new URLSearchParams(query.join("?"))].map(([key, text]) => [key, typed(text)]);
  return { name, request: pairs.length ? Object.fromEntries(pairs) : undefined };
}

/**
 * Text becomes a number only if nothing is lost, so a search for "007" stays one.
 * @param {string} text
 */
function typed(text) {
  const number = Number(text);
  return Number.isFinite(number) && String(number) === text ? number : text;
}
