// Where each city's people go: the sections of `geosim places`, for the live window.

import { ask } from "./api.js";
import { colour, theme } from "./charts.js";
import { field, fill, h, heading } from "./dom.js";
import { loaded } from "./live.js";

export default function cities() {
  const known = h("datalist", { id: "cities" });
  const city = h("input", { placeholder: "the one with most records" });
  city.setAttribute("list", known.id);
  const [visits, records] = [20, 1000].map((value) => h("input", { type: "number", min: 1, required: true, value }));

  const report = loaded(async () => {
    const limits = { min_visits: visits.valueAsNumber, min_records: records.valueAsNumber };
    const found = await ask("places", { city: city.value || null, ...limits, sections: true });
    fill(known, found.localness.map((origin) => h("option", { value: origin.city })));
    for (const { chart } of found.sections) {
      if (!chart?.geo) continue;
      chart.geo.itemStyle = { areaColor: colour("raised"), borderColor: colour("muted"), borderWidth: 0.4 };
      chart.legend = { ...chart.legend, backgroundColor: colour("card") };
    }
    const holder = h("div.columns.wide");
    // A chart takes its size from the page, so it is drawn once its holder is there.
    setTimeout(() => holder.isConnected && drawSections(holder, found.sections, theme()));
    return holder;
  });

  function onsubmit(event) {
    event.preventDefault();
    fill(report).reload();
  }

  return [
    heading("Cities", "Where each city's people go. A pair of cities that few devices link is never shown."),
    h("form.card", { onsubmit }, h("div.row",
      field("Origin", [city, known], "grow"),
      field("Visits a device, at least", visits),
      field("Records an origin, at least", records),
      h("button.primary", "Show"),
    )),
    report,
  ];
}
