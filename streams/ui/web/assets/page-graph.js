// The shape of the network: its degree distributions and its crowded locations.

import { chart, countAxis, GRID, PALETTE, titled } from "./charts.js";
import { badge, card, empty, figure, h, heading, table } from "./dom.js";
import { compact, count, percent, sum } from "./format.js";
import { shardsOf } from "./health.js";
import { live, overview } from "./live.js";

const NOTHING = "The window holds no visits yet.";

function distribution(signal, field, [counted, partners], color) {
  const bars = chart(`${counted} by their number of ${partners.toLowerCase()}`);
  return live(overview, signal, (answer) => {
    const all = shardsOf(answer).map((shard) => shard[field]);
    const bins = Array.from({ length: Math.max(0, ...all.map((one) => one.length)) }, (_, at) => sum(all, (one) => one[at] ?? 0));
    if (!bins.length) return empty(NOTHING);
    return bars.draw({
      grid: GRID,
      tooltip: { trigger: "axis" },
      xAxis: { type: "category", ...titled(partners), data: bins.map((_, at) => (at ? `${compact(2 ** at)}–${compact(2 ** (at + 1) - 1)}` : "1")) },
      yAxis: countAxis({ type: "log", min: 0.1, startValue: 0.1, name: counted, axisLabel: { formatter: (value) => (value < 1 ? "" : compact(value)) } }),
      series: [{ type: "bar", name: counted, color, barMaxWidth: 44, data: bins.map((bin) => bin || null) }],
    });
  });
}

function totals(answer) {
  const total = (name) => sum(shardsOf(answer), (shard) => shard[name]);
  const mean = (name) => (total(name) ? (total("edges") / total(name)).toFixed(2) : "–");
  return h("div.figures",
    figure("Locations per device", mean("devices")),
    figure("Devices per location", mean("locations")),
    figure("Locations with one device", percent(sum(shardsOf(answer), (shard) => shard.location_degrees[0] ?? 0), total("locations"))),
    figure(`Crowded locations, over ${count(answer.max_location_devices)} devices`, count(total("crowded_locations"))),
    figure("Devices over their limits", count(total("over_limit_devices"))),
  );
}

function busiest(answer) {
  const limit = answer.max_location_devices;
  const found = shardsOf(answer).flatMap((shard) => Object.entries(shard.busiest)).sort((a, b) => b[1] - a[1]).slice(0, 10);
  if (!found.length) return empty(NOTHING);
  return table(["Location", "#Devices", "#Of the limit", "State"], found.map(([key, devices]) =>
    [h("code", key), count(devices), percent(devices, limit), devices > limit ? badge("Crowded: links nobody", "warn") : badge("Links devices", "good")]));
}

export default (_session, _parameters, signal) => [
  heading("Graph health", "The network's shape at the last recount."),
  h("section.card", live(overview, signal, totals)),
  h("div.columns.wide",
    card("Locations per device", "A long tail here means shared or invented ids.",
      distribution(signal, "device_degrees", ["Devices", "Locations"], PALETTE[0])),
    card("Devices per location", "Homes are on the left; hotspots, proxies and carriers on the right.",
      distribution(signal, "location_degrees", ["Locations", "Devices"], PALETTE[1])),
  ),
  card("Busiest locations", "Set the limit with --max-location-devices, or drop known ranges with --exclude-ranges.", live(overview, signal, busiest)),
];
