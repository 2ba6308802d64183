// Every change to a campaign is tried first. Its effect is shown, and then it is made for the version that was tried.

import { ask } from "./api.js";
import { fill, h, notice, table } from "./dom.js";
import { count, moment, plural, words } from "./format.js";

const SIZES = { listed_seeds: "Listed seeds", rules: "Rules", seeds: "Seeds in all", excluded: "Excluded", audience: "Audience" };

function settingText(name, value) {
  if (name === "expires") return value ? moment(value) : "never";
  if (typeof value === "boolean") return value ? "on" : "off";
  return Array.isArray(value) ? value.join(", ") || "any" : String(value);
}

/** A sentence for each thing that a change takes away. */
export function losses({ before, after, seeds_removed: seeds, rules_removed: rules, members_staying: staying, ends_holdout: holdout }) {
  const members = before?.audience - staying;
  return [
    before && !after && "The campaign will be deleted.",
    seeds > 0 && `${plural(seeds, "seed")} will go.`,
    rules > 0 && `${plural(rules, "rule")} will go.`,
    staying !== null && members > 0 && `${plural(members, "member")} will leave the audience.`,
    holdout && "Its holdout will end, and an undo does not bring that back.",
  ].filter(Boolean);
}

function effectTable({ before, after, settings }) {
  const size = (side, name) => (!side ? "–" : side[name] === null ? "too large" : count(side[name]));
  const sizes = Object.entries(SIZES).map(([name, title]) => [title, size(before, name), size(after, name)]);
  const changed = Object.entries(settings).map(([name, values]) => [words(name), ...values.map((one) => settingText(name, one))]);
  return table(["", "#Now", "#After"], [...sizes, ...changed]);
}

/** Asks before `confirm()` is run. What that resolves to, or its failure, takes the question's place. */
export function question(children, confirm, label = "Confirm") {
  const element = h("div.stack.review", { role: "group", ariaLabel: "Review the change" });
  async function run({ target }) {
    target.disabled = true;
    fill(element, await confirm().catch((error) => notice(error.message, "bad")));
  }
  return fill(element, h("h2", "Nothing has changed yet"), children, h("div.row",
    h("button.primary", { type: "button", onclick: run }, label),
    h("button", { type: "button", onclick: () => element.remove() }, "Cancel"),
  ));
}

/** The effect in a dry run's answer, with a question. `make(version)` makes the change. */
export function review(tried, make, more = []) {
  const lost = losses(tried.effect);
  const warnings = [...(lost.length ? [lost.join(" ")] : []), ...(tried.notes ?? [])];
  return question([more, warnings.map((text) => notice(text, "warn")), effectTable(tried.effect)], () => make(tried.version));
}

/** Tries a call, and asks. After the change, `onChanged(answer)` gives what to show. */
export async function reviewed(path, body, onChanged) {
  const tried = await ask(path, { ...body, dry_run: true });
  return review(tried, (version) => ask(path, { ...body, if_version: version }).then(onChanged));
}

/** An edit makes the form's open question stale, so it takes the question away. */
export function withdrawing(form) {
  form.addEventListener("input", () => form.querySelector(".review")?.remove());
  return form;
}
