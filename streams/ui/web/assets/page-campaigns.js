// The list of campaigns, the chosen one, and the form for lists.

import { ask } from "./api.js";
import { details } from "./campaign.js";
import { uploadForm } from "./campaign-upload.js";
import { badge, card, empty, fill, h, heading, link, notice, table } from "./dom.js";
import { count, moment } from "./format.js";
import { forAdmins, form, loaded } from "./live.js";

export default function campaigns(session, parameters) {
  let chosen = parameters.get("name");
  const detail = h("div.stack");
  const row = ({ campaign, plan, listed_seeds: seeds, expired, holdout }) => ({
    className: campaign === chosen ? "chosen" : "",
    cells: [
      link("campaigns", { name: campaign }, campaign),
      count(seeds),
      expired ? badge("Expired") : badge(holdout ? "Live, with a holdout" : "Live", "good"),
      count(plan.publishers.length + plan.places.length),
      h("code", plan.metric),
      plan.top ? count(plan.top) : "all",
      plan.expires ? moment(plan.expires) : "never",
    ],
  });
  const list = loaded(async () => {
    const found = await ask("campaigns");
    if (!found.length) return empty("There are no campaigns. A customer list makes the first.");
    return table(["Campaign", "#Listed seeds", "State", "#Rules", "Metric", "#Top", "Expires"], found.map(row));
  });

  function deleted(campaign) {
    const undo = () => ask("campaigns/undo", { campaign, if_version: 0 }).then(onChanged);
    return h("section.card", form(undo, notice(`${campaign} was deleted.`), h("div", h("button", "Undo the deletion"))));
  }

  async function onChanged({ campaign, version }) {
    const next = version ? campaign : null;
    const isSame = next === chosen;
    chosen = next;
    history.replaceState(null, "", link("campaigns", chosen ? { name: chosen } : {}).href);
    if (!isSame) fill(detail, chosen ? details(session, chosen, onChanged) : deleted(campaign));
    const shown = detail.firstChild;
    await Promise.all([list.reload(), isSame ? shown.reload() : shown.ready]);
    shown.firstChild.scrollIntoView({ block: isSame ? "nearest" : "center" });
  }

  if (chosen) fill(detail, details(session, chosen, onChanged));
  const about = "The ids are turned into keys as they arrive, and the file is not kept.";
  const seeding = card("Seed a campaign", about, session.isAdmin ? loaded(() => uploadForm(session, chosen, onChanged)) : forAdmins("Seeding"));
  return [
    heading("Campaigns", "A campaign's seeds are your customers' devices. Its audience is their neighbours."),
    h("section.card", list),
    chosen ? [detail, seeding] : [seeding, detail],
  ];
}
