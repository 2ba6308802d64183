// One campaign: its audience's size against the minimum strength, its export, and its seeds.

import { ask, download } from "./api.js";
import { chart, countAxis, GRID, titled } from "./charts.js";
import { card, deviceLink, empty, field, figure, h, notice, table } from "./dom.js";
import { count, strength } from "./format.js";
import { form, loaded } from "./live.js";

function curve({ preview, plan }, onPick) {
  if (!preview.length) return empty("No seed has a neighbour yet.");
  const marked = plan.min_strength ? [{ xAxis: plan.min_strength }] : [];
  return chart("Audience size against minimum strength", "", ({ value }) => Array.isArray(value) && onPick(value[0])).draw({
    grid: GRID,
    tooltip: { trigger: "axis", formatter: ([{ value }]) => `${count(value[1])} members at ${strength(value[0])} or more` },
    xAxis: { type: "value", ...titled(`Minimum strength (${plan.metric})`) },
    yAxis: countAxis({ name: "Members" }),
    series: [{
      type: "line",
      data: preview.map((point) => [point.min_strength, point.audience]),
      symbolSize: 8,
      areaStyle: { opacity: 0.12 },
      markLine: { symbol: "none", silent: true, label: { show: false }, data: marked },
    }],
  });
}

async function seeds({ campaign, plan }) {
  const found = await ask("campaigns/seeds", { campaign });
  const query = { metric: plan.metric, timing: plan.timing };
  if (!found.length) return empty("It has no seeds.");
  return table(["Seed", "#Neighbours"], found.slice(0, 8).map(({ seed, size }) => [deviceLink(seed, query), count(size)]));
}

export function details(session, campaign, onDeleted) {
  async function exportOrDelete(button) {
    if (button.name === "export") {
      const file = await ask("campaigns/audience.csv", { campaign });
      download(file, `${campaign}-audience.csv`);
      return notice(`${count((await file.text()).split("\n").length - 2)} members were exported, as keys.`, "good");
    }
    if (!confirm(`Delete ${campaign}, with its seeds and its audience?`)) return null;
    await ask("campaigns/delete", { campaign });
    return onDeleted();
  }

  const element = loaded(async () => {
    const report = await ask("campaigns/show", { campaign });
    const floor = h("input", { type: "number", min: 0, step: "any", required: true, value: report.plan.min_strength });
    const apply = () => ask("campaigns/seed", { campaign, min_strength: floor.valueAsNumber }).then(element.reload);
    const names = { audience: "Audience", added_reach: "Added reach", seeds: "Seeds", seen: "Seen", linked: "With neighbours" };
    const pick = (value) => (floor.value = Math.floor(value * 1000) / 1000);
    return [
      card(campaign, "",
        h("div.figures", { id: "reach" }, Object.entries(names).map(([name, title]) => figure(title, count(report[name])))),
        session.isAdmin && form(exportOrDelete, h("div.row",
          h("button.primary", { name: "export" }, "Export the audience"),
          h("button.danger", "Delete"),
        )),
      ),
      h("div.columns.wide",
        card("Size against threshold", "A higher minimum gives a smaller and surer audience.",
          curve(report, pick),
          session.isAdmin && form(apply, h("div.row", field("Minimum strength", floor), h("button", "Apply"))),
        ),
        session.isAdmin && card("Well-linked seeds", "Open one to see its neighbourhood.", loaded(() => seeds(report))),
      ),
    ];
  });
  return element;
}
