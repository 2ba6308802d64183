// A campaign's settings: what they mean, and the form that changes them without a file.

import { choices } from "./api.js";
import { reviewed, withdrawing } from "./campaign-review.js";
import { choice, field, h } from "./dom.js";
import { form } from "./live.js";

const MEASURES = {
  count: "how many locations two devices share",
  bool: "1 for any shared location",
  freq_min: "shared visits, by the device with fewer",
  freq_max: "shared visits, by the device with more",
  freq_avg: "shared visits, by the mean of the two",
  cosine: "how alike two devices' visit counts are, from 0 to 1",
  jaccard: "the share of their locations that two devices have in common, from 0 to 1",
  jaccard_freq: "the share of their visits that two devices have in common, from 0 to 1",
  match: "the chance that two devices are one person's or one home's, from 0 to 1",
};

export const ABOUT_PRESETS =
  "The preset lookalikes is wide: each seed's 50 strongest neighbours. The preset household is narrow: the few devices that share a seed's home.";

export function aboutMetric(metric) {
  const measure = MEASURES[metric.replace(/_w$/, "")];
  return measure ? `${metric} is ${measure}${metric.endsWith("_w") ? ", with a home counting for more than a busy place" : ""}.` : "";
}

export async function settingsForm({ campaign, plan, version }, onChanged) {
  const check = (name) => h("input", { type: "checkbox", checked: plan[name] });
  const inputs = {
    metric: choice(await choices("metric"), plan.metric),
    timing: choice(await choices("timing"), plan.timing),
    top: h("input", { type: "number", min: 0, required: true, value: plan.top }),
    min_strength: h("input", { type: "number", min: 0, step: "any", required: true, value: plan.min_strength }),
    strict: check("strict"),
    include_seeds: check("include_seeds"),
  };
  const about = h("p.muted", aboutMetric(plan.metric));
  inputs.metric.onchange = () => {
    const isOld = inputs.metric.value === plan.metric;
    const usual = inputs.metric.value === "match" ? 0.5 : 0;
    inputs.min_strength.value = isOld ? plan.min_strength : usual;
    const reset = !isOld && plan.min_strength !== usual ? ` Each metric has its own scale, so the threshold goes back to ${usual}.` : "";
    about.textContent = aboutMetric(inputs.metric.value) + reset;
  };

  const valueOf = (input) => ({ checkbox: input.checked, number: input.valueAsNumber })[input.type] ?? input.value;
  function submit() {
    const settings = Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, valueOf(input)]));
    return reviewed("campaigns/seed", { campaign, if_version: version, ...settings }, onChanged);
  }

  return withdrawing(form(submit,
    h("div.row",
      field("Strength is", inputs.metric),
      field("Visits match within", inputs.timing),
      field("Neighbours a seed", inputs.top),
      field("Threshold", inputs.min_strength),
    ),
    about,
    h("label.check", inputs.strict, "Strict: drop neighbours that tie for the last place"),
    h("label.check", inputs.include_seeds, "Make the seeds members too"),
    h("div", h("button", "Preview the change")),
  ));
}
