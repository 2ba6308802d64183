// One campaign: its figures, which follow live traffic, and everything that can be done to it.

import { ask, download } from "./api.js";
import { experiment } from "./campaign-experiment.js";
import { losses, reviewed } from "./campaign-review.js";
import { aboutMetric, settingsForm } from "./campaign-settings.js";
import { threshold } from "./campaign-threshold.js";
import { card, deviceLink, empty, figure, fill, h, notice, table } from "./dom.js";
import { clock, count, plural } from "./format.js";
import { form, loaded } from "./live.js";

const FIGURES = { audience: "Audience", added_reach: "Added reach", seeds: "Seeds", seen: "Seen", linked: "With neighbours", excluded: "Excluded" };
const ABOUT_FIGURES = "Added reach is the members who are not seeds. A seed is seen if it has visits in the window.";
const LEAST_REST_MS = 4000;
/** Each refresh scores the whole campaign, so the page rests this many times as long as one took. */
const REST_FACTOR = 10;

function whyEmpty({ audience, expired, seeds, seen, steps, plan }) {
  if (audience) return null;
  if (expired) return "The campaign has expired, so it has no audience.";
  if (!seeds) return "It has no seeds: upload a customer list below.";
  if (!seen) return "No seed has been seen in the window. They are kept, and will be scored if they appear.";
  if (steps.length) return `No link reaches the minimum strength of ${plan.min_strength}: the strongest is ${steps.at(-1).min_strength}.`;
  const narrowing = [plan.strict && "strict", plan.timing !== "any" && `the timing ${plan.timing}`].filter(Boolean);
  return `No seed has a neighbour that can be a member${narrowing.length ? `, under ${narrowing.join(" and ")}` : ""}.`;
}

async function seeds({ campaign, plan }) {
  const found = await ask("campaigns/seeds", { campaign });
  const query = { metric: plan.metric, timing: plan.timing };
  if (!found.length) return empty("It has no seeds.");
  return table(["Seed", "#Neighbours"], found.slice(0, 8).map(({ seed, size }) => [deviceLink(seed, query), count(size)]));
}

/** `onChanged(answer)` is called after any change, with an answer whose version is 0 if the campaign has gone. */
function actions({ campaign, version, can_undo: canUndo }, onChanged) {
  const seen = { campaign, if_version: version };
  const does = {
    async export() {
      const file = await ask("campaigns/audience.csv", { campaign });
      download(file, `${campaign}-audience.csv`);
      return notice(`${plural((await file.text()).split("\n").length - 2, "member")} were exported, as keys.`, "good");
    },
    undo: () => reviewed("campaigns/undo", seen, onChanged),
    async delete() {
      const { effect } = await ask("campaigns/delete", { ...seen, dry_run: true });
      return confirm(`Delete ${campaign}? ${losses(effect).slice(1).join(" ")}`) && ask("campaigns/delete", seen).then(onChanged);
    },
  };
  return form((button) => does[button.name](), h("div.row",
    h("button.primary", { name: "export" }, "Export the audience"),
    canUndo && h("button", { name: "undo" }, "Undo the last change"),
    h("button.danger", { name: "delete" }, "Delete"),
  ));
}

/** Calls `show(report, error)` again and again, for as long as the element is on the page. */
async function follow(element, campaign, tookMs, show) {
  for (let took = tookMs; ;) {
    await new Promise((resume) => setTimeout(resume, Math.max(LEAST_REST_MS, REST_FACTOR * took)));
    if (!element.isConnected) return;
    if (document.hidden) continue;
    const started = performance.now();
    await ask("campaigns/show", { campaign }).then(show, (error) => show(null, error));
    took = Math.min(performance.now() - started, 30_000);
  }
}

export function details(session, campaign, onChanged) {
  const element = loaded(async () => {
    const started = performance.now();
    const first = await ask("campaigns/show", { campaign });
    const { version, plan } = first;
    const apply = (value) => ask("campaigns/seed", { campaign, min_strength: value, if_version: version }).then(onChanged);
    const curve = threshold(first, session.isAdmin && apply);
    const [figures, remarks, asOf] = [h("div.figures", { id: "reach" }), h("div.stack.outcome"), h("p.muted")];
    const reload = h("div", h("button", { type: "button", onclick: () => element.reload() }, "Show it as it is now"));

    function show(report, error) {
      if (error) return fill(remarks, notice(`These figures are old. ${error.message}`, "warn"));
      // The forms hold the version that they were drawn from, so that they cannot overwrite a change unseen.
      if (report.version !== version) return fill(remarks, notice("The campaign has been changed elsewhere.", "warn"), reload);
      const drawn = Object.entries(FIGURES).map(([name, title]) => figure(title, count(report[name])));
      if (drawn.map((one) => one.textContent).join("") !== figures.textContent) fill(figures, drawn);
      asOf.textContent = `As of ${clock(Date.now())}. ${ABOUT_FIGURES}`;
      curve.show(report);
      return fill(remarks, whyEmpty(report) && notice(whyEmpty(report), "warn"));
    }

    show(first);
    follow(figures, campaign, performance.now() - started, show);
    return [
      card(campaign, "", figures, asOf, remarks, session.isAdmin && actions(first, onChanged)),
      h("div.columns.wide",
        card("Size against threshold", `A higher minimum gives a smaller and surer audience. ${aboutMetric(plan.metric)}`, curve),
        session.isAdmin && card("Settings", "", loaded(() => settingsForm(first, onChanged))),
      ),
      experiment(session, first, onChanged),
      session.isAdmin && card("Well-linked seeds", "Open one to see its neighbourhood.", loaded(() => seeds(first))),
    ];
  });
  return element;
}
