// The audience's size against the minimum strength. It is a step function, and is drawn as one.

import { chart, countAxis, GRID, titled } from "./charts.js";
import { empty, field, h } from "./dom.js";
import { count, plural } from "./format.js";
import { form } from "./live.js";

const stepAt = ({ steps }, minimum) => steps.find((step) => step.min_strength >= minimum);
const sizeAt = (report, minimum) => stepAt(report, minimum)?.audience ?? report.members_at_any_strength;

/** The shortest decimal on the same step as a minimum, so that typing what is shown gives the size that is shown. */
function shortest(report, minimum) {
  const step = stepAt(report, minimum);
  const candidates = Array.from({ length: 8 }, (_, at) => 10 ** (at + 2))
    .flatMap((scale) => [Math.round(minimum * scale) / scale, Math.floor(minimum * scale) / scale]);
  return candidates.find((value) => value >= 0 && stepAt(report, value) === step) ?? minimum;
}

/** Both corners of every step. A size holds up to and including its strength, and drops just after. */
function corners(report) {
  const { steps, plan, members_at_any_strength: always } = report;
  const end = 1.05 * Math.max(steps.at(-1).min_strength, plan.min_strength) || 1;
  const drops = steps.flatMap((step, at) =>
    [[step.min_strength, step.audience], [step.min_strength, steps[at + 1]?.audience ?? always]]);
  return [[0, steps[0].audience], ...drops, [end, always]];
}

/** An element whose `show(report)` follows new figures, and leaves what is being typed. `apply` is for admins. */
export function threshold(first, apply) {
  let report = first;
  const input = h("input", { type: "number", min: 0, step: "any", required: true, value: first.plan.min_strength });
  const [forecast, coarse] = [h("p.muted", { id: "forecast" }), h("p.muted")];
  const about = () => (report.strengths > report.steps.length ? "about " : "");
  const tell = () => {
    const isNumber = input.valueAsNumber >= 0;
    forecast.textContent = isNumber ? `That gives ${about()}${plural(sizeAt(report, input.valueAsNumber), "member")}.` : "";
  };
  input.oninput = tell;

  const picture = chart("Audience size against minimum strength");
  const none = empty("No seed has a neighbour yet.");
  let pointed;
  picture.onclick = () => {
    if (pointed === undefined) return;
    input.value = pointed;
    tell();
  };
  function tooltip([{ axisValue }]) {
    pointed = shortest(report, Math.max(0, axisValue));
    return `A minimum of ${pointed} gives ${plural(sizeAt(report, pointed), "member")}`;
  }

  const element = h("div.stack", picture, none, coarse,
    apply && form(() => apply(input.valueAsNumber), h("div.row", field("Minimum strength", input), h("button", "Apply")), forecast));
  element.show = (latest) => {
    report = latest;
    const { steps, strengths, plan } = report;
    [picture.hidden, none.hidden, coarse.hidden] = [!steps.length, steps.length > 0, !about()];
    coarse.textContent = `${count(steps.length)} of its ${count(strengths)} steps are drawn, and sizes are exact at those.`;
    tell();
    if (!steps.length) return element;
    const marked = plan.min_strength ? [{ xAxis: plan.min_strength }] : [];
    picture.draw({
      grid: GRID,
      tooltip: { trigger: "axis", formatter: tooltip },
      xAxis: { type: "value", ...titled(`Minimum strength (${plan.metric})`) },
      yAxis: countAxis({ name: "Members" }),
      series: [{
        type: "line",
        data: corners(report),
        showSymbol: false,
        areaStyle: { opacity: 0.12 },
        markLine: { symbol: "none", silent: true, label: { formatter: "now" }, data: marked },
      }],
    });
    return element;
  };
  return element.show(first);
}
