// Takes the set-up page on to the project's app, which starts at the same address.

const RETRY_MS = 300;

export async function openApp() {
  const answer = await fetch("/login").catch(() => null);
  if (answer?.ok) location.replace("/");
  else setTimeout(openApp, RETRY_MS);
}
