// A campaign's holdout, and the lift that is measured against it.

import { ask, base64 } from "./api.js";
import { question, withdrawing } from "./campaign-review.js";
import { card, field, figure, h, notice, table } from "./dom.js";
import { count, moment, percent } from "./format.js";
import { form } from "./live.js";

const GROUPS = { pairs: "Pairs of seeds", treated_devices: "Treated devices", control_devices: "Control devices", crossing_devices: "Linked to both sides" };
const CONVERSIONS = { exposures: "Exposures", conversions: "Conversions", direct: "Direct", through_neighbour: "Through a neighbour", unattributed: "Unattributed" };

const figures = (titles, values) => h("div.figures", Object.entries(titles).map(([name, title]) => figure(title, count(values[name]))));
const signed = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}%`;

function drawing(campaign, onChanged) {
  const share = h("input", { type: "number", min: 1, max: 50, step: "any", required: true, value: 20 });
  async function submit() {
    const [random] = crypto.getRandomValues(new Uint32Array(1));
    const draw = { campaign, share: share.valueAsNumber / 100, random_seed: random };
    const { holdout } = await ask("campaigns/holdout", { ...draw, dry_run: true });
    const about = notice("The control devices will leave the audience until the holdout ends.", "warn");
    return question([about, figures(GROUPS, holdout)], () => ask("campaigns/holdout", draw).then(onChanged));
  }
  return withdrawing(form(submit, h("div.row", field("Percent of seeds to hold out", share), h("button", "Preview the holdout"))));
}

function ending(campaign, onChanged) {
  const about = "The controls will rejoin the audience, and lift can no longer be measured. This cannot be undone.";
  const end = () => ask("campaigns/holdout", { campaign, share: 0 }).then(onChanged);
  return form(async () => question(notice(about, "warn"), end), h("div", h("button.danger", "End the holdout")));
}

function finding({ lift, treated }) {
  if (!lift) return treated && notice("No control device converted, so there is no lift to give.", "warn");
  const interval = `The lift is ${signed(lift.value)}, with a 95% interval from ${signed(lift.low)} to ${signed(lift.high)}.`;
  if (lift.low <= 0 && lift.high >= 0) return notice(`${interval} That includes 0, so no effect is shown.`, "warn");
  return notice(interval, lift.low > 0 ? "good" : "bad");
}

function measurement(answer) {
  const side = (name, { devices, exposed, converted }) => [name, count(devices), count(exposed), count(converted), percent(converted, devices)];
  return [
    finding(answer),
    figures({ ...CONVERSIONS, ...(answer.through_household ? { through_household: "Through the household" } : {}) }, answer),
    answer.treated && table(["Group", "#Devices", "#Exposed", "#Converted", "#Rate"], [side("Treated", answer.treated), side("Control", answer.control)]),
    answer.notes.map((note) => notice(note, "warn")),
  ];
}

function measuring(campaign) {
  const [exposures, conversions] = [0, 1].map(() => h("input", { type: "file", required: true }));
  const days = h("input", { type: "number", min: 1, max: 3650, required: true, value: 30 });
  const submit = async () => measurement(await ask("campaigns/measure/upload", {
    campaign,
    exposures: await base64(exposures.files[0]),
    conversions: await base64(conversions.files[0]),
    attribution_days: days.valueAsNumber,
  }));
  return form(submit,
    h("div.row", field("Ads shown", exposures, "grow"), field("Conversions", conversions, "grow")),
    h("div.row", field("Days to attribute", days), h("button", "Measure")),
  );
}

export function experiment(session, { campaign, holdout }, onChanged) {
  const about = "Similar seeds are paired, and one of each pair is withheld with its neighbours, as a control.";
  return h("div.columns.wide",
    card("Holdout", about,
      holdout ? [figures(GROUPS, holdout), h("p.muted", `Drawn at ${moment(holdout.at)}.`)] : h("p", "Nobody is held out."),
      session.isAdmin && (holdout ? ending : drawing)(campaign, onChanged),
    ),
    session.isAdmin && card("Lift", "Each file needs a device id and a time in every row. Neither is kept.", measuring(campaign)),
  );
}
