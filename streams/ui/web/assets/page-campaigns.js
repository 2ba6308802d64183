// The list of campaigns, and the form that turns a customer list into one.

import { ask, base64, choices, download } from "./api.js";
import { details } from "./campaign.js";
import { badge, card, choice, empty, field, figure, fill, h, heading, link, notice, table } from "./dom.js";
import { count, moment } from "./format.js";
import { forAdmins, form, loaded } from "./live.js";

const SAMPLE = "demo/customers.csv";
const KEEP = "default or unchanged";

function receipt(answer) {
  const names = { read: "Rows read", invalid: "Invalid", duplicate: "Repeated", seen: "Seen in the window", linked: "With neighbours" };
  return [
    h("h2", "Receipt"),
    h("div.figures", { id: "receipt" }, Object.entries(names).map(([name, title]) => figure(title, count(answer[name])))),
    answer.invalid > 0 && h("p.muted", `The first invalid lines: ${answer.invalid_lines.join(", ")}.`),
    !answer.seen && notice("No seed has been seen in the window. They are kept, and will be scored if they appear.", "warn"),
  ];
}

async function upload(session, chosen, onSeeded) {
  const name = h("input", { required: true, maxLength: 100, value: chosen ?? "", placeholder: "spring-sale" });
  const file = h("input", { type: "file", required: true });
  const selects = { preset: ["lookalikes", "household"], metric: await choices("metric"), timing: await choices("timing") };
  const inputs = Object.entries(selects).map(([setting, values]) => choice([KEEP, ...values], KEEP, { name: setting }));
  const top = h("input", { type: "number", min: 0, placeholder: "10" });
  const replace = choice(["add to them", "replace them"]);

  async function submit() {
    const settings = Object.fromEntries(inputs.filter(({ value }) => value !== KEEP).map((one) => [one.name, one.value]));
    const seed = { ...settings, campaign: name.value, top: top.value ? top.valueAsNumber : null, replace: replace.selectedIndex === 1 };
    const answer = await ask("campaigns/upload", { seed, file: await base64(file.files[0]) });
    await onSeeded(answer.campaign);
    return receipt(answer);
  }

  async function useSample() {
    const files = new DataTransfer();
    files.items.add(new File([await ask(SAMPLE)], "customers.csv"));
    file.files = files.files;
    name.value ||= "customers";
    file.form.requestSubmit();
  }

  return form(submit,
    h("div.row", field("Customer list: CSV, JSON or one device id a line", file, "grow"), field("Campaign", name, "grow")),
    h("div.row",
      ["Preset", "Metric", "Timing"].map((title, at) => field(title, inputs[at])),
      field("Top per seed", top),
      field("If it has seeds", replace),
    ),
    h("div.row",
      h("button.primary", "Upload seeds"),
      session.demo && [
        h("button", { type: "button", onclick: useSample }, "Use the sample list"),
        h("button", { type: "button", onclick: async () => download(await ask(SAMPLE), "customers.csv") }, "Download the sample"),
      ],
    ),
  );
}

export default function campaigns(session, parameters) {
  let chosen = parameters.get("name");
  const detail = h("div.stack");
  const row = ({ campaign, plan, listed_seeds: seeds, expired, holdout }) => ({
    className: campaign === chosen ? "chosen" : "",
    cells: [
      link("campaigns", { name: campaign }, campaign),
      expired ? badge("Expired") : badge(holdout ? "Live, with a holdout" : "Live", "good"),
      count(seeds),
      count(plan.publishers.length + plan.places.length),
      h("code", plan.metric),
      plan.top ? count(plan.top) : "all",
      plan.expires ? moment(plan.expires) : "never",
    ],
  });
  const list = loaded(async () => {
    const found = await ask("campaigns");
    if (!found.length) return empty("There are no campaigns. A customer list makes the first.");
    return table(["Campaign", "State", "#Listed seeds", "#Rules", "Metric", "#Top", "Expires"], found.map(row));
  });

  async function select(name) {
    chosen = name;
    history.replaceState(null, "", link("campaigns", name ? { name } : {}).href);
    const shown = name && details(session, name, () => select(null));
    fill(detail, shown);
    await Promise.all([list.reload(), shown?.ready]);
    shown?.firstChild.scrollIntoView({ block: "center" });
  }

  if (chosen) fill(detail, details(session, chosen, () => select(null)));
  const about = "The ids are turned into keys as they arrive, and the file is not kept.";
  const seeding = card("Seed a campaign", about, session.isAdmin ? loaded(() => upload(session, chosen, select)) : forAdmins("Seeding"));
  return [
    heading("Campaigns", "A campaign's seeds are your customers' devices. Its audience is their neighbours."),
    h("section.card", list),
    chosen ? [detail, seeding] : [seeding, detail],
  ];
}
