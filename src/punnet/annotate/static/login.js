// Gives the login page the app's theme before it is first drawn.

const chosen = localStorage.getItem("punnet:theme");
const dark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
document.body.classList.toggle("dark", dark);
