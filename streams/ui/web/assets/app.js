// Signing in, the navigation, and which page shows.

import { ask, token } from "./api.js";
import { card, field, fill, h, notice } from "./dom.js";
import { showHealth } from "./health.js";
import { form } from "./live.js";
import campaigns from "./page-campaigns.js";
import cities from "./page-cities.js";
import drops from "./page-drops.js";
import graph from "./page-graph.js";
import neighbours from "./page-neighbours.js";
import overview from "./page-overview.js";
import state from "./page-state.js";

// Each page is a function of the session, the address's parameters, and a signal that aborts when it is left.
const PAGES = {
  overview: ["Overview", overview, "M3 12h4l3-8 4 16 3-8h4"],
  campaigns: ["Campaigns", campaigns, "M4 10v4h4l9 5V5l-9 5zM20 10v4"],
  neighbours: ["Neighbours", neighbours, "M4 12a3 3 0 1 0 6 0 3 3 0 1 0-6 0M10 10l9-5M10 14l9 5M10 12h10"],
  drops: ["Drops", drops, "M3 5h18l-7 8v6l-4-2v-4z"],
  graph: ["Graph health", graph, "M5 20V5M10 20V10M15 20v-6M20 20v-3"],
  state: ["State and privacy", state, "M12 3l8 3v6c0 4-3 7-8 9-5-2-8-5-8-9V6z"],
  cities: ["Cities", cities, "M3 20h18M6 20V9h5v11M11 20V4h7v16"],
};
const RETRY_MS = 2000;

const [main, nav, footer, health] = ["main", "nav", "footer", "#health"].map((name) => document.querySelector(name));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let session, visit, signedIn;

function icon(outline) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", outline);
  return fill(svg, path);
}

function show() {
  if (!session) return;
  const [asked, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(PAGES, asked) ? asked : "overview";
  const links = Object.entries(PAGES).map(([page, [title, , outline]]) =>
    h("a", { href: `#${page}`, ariaCurrent: page === name ? "page" : null }, icon(outline), title));
  fill(nav, links);
  document.title = `${PAGES[name][0]} · geosim`;
  visit?.abort();
  visit = new AbortController();
  fill(main, PAGES[name][1](session, new URLSearchParams(query), visit.signal));
}

function switchTheme() {
  const isDark = (document.documentElement.dataset.theme ?? (prefersDark.matches ? "dark" : "light")) === "dark";
  localStorage.theme = document.documentElement.dataset.theme = isDark ? "light" : "dark";
  show();
}

function signIn() {
  session = undefined;
  for (const scope of [visit, signedIn]) scope?.abort();
  token.set(null);
  for (const part of [nav, footer, health]) fill(part);
  const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  const submit = async () => {
    token.set(input.value.trim());
    enter(await ask("session").catch((error) => {
      throw error.status === 401 ? new Error("That is neither of this instance's tokens.") : error;
    }));
  };
  const entry = form(submit, field("Token", input), h("button.primary", "Sign in"));
  fill(main, h("div.sign-in", card("Sign in", "Give the admin or the read-only token. This tab alone keeps it.", entry)));
  input.focus();
}

function enter(answer) {
  session = { ...answer, isAdmin: answer.role !== "read-only" };
  signedIn = new AbortController();
  showHealth(health, signedIn.signal, signIn);
  fill(footer,
    h("span", session.demo ? "Generated traffic" : `Access: ${session.role}`),
    h("button", { onclick: switchTheme }, "Switch theme"),
    session.role !== "local" && h("button", { onclick: signIn }, "Sign out"),
  );
  show();
}

function start() {
  ask("session").then(enter, (error) => {
    if (error.status === 401) return signIn();
    fill(main, notice(`${error.message} Trying again.`, "bad"));
    return setTimeout(start, RETRY_MS);
  });
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
addEventListener("hashchange", () => {
  show();
  scrollTo(0, 0);
});
prefersDark.addEventListener("change", show);
start();
