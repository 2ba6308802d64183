// The three stages, the live tail and the workers.

import { chart, PALETTE } from "./charts.js";
import { badge, card, deviceLink, empty, figure, fill, h, heading, link, notice, table } from "./dom.js";
import { clock, count, percent, plural, rate, strength, sum } from "./format.js";
import { history, rateOf } from "./health.js";
import { Feed, forAdmins, live, overview, status } from "./live.js";

const STAGES = [
  ["wall", "1 · Wall", "Checks consent, and hashes ids.", "events", (one) => Object.keys(one.lags).length],
  ["aggregation", "2 · Aggregation", "Counts visits by device and location.", "rows", (one) => one.shards.length],
  ["scoring", "3 · Scoring", "Publishes each seed's neighbours.", "updates", (one) => one.shards.length],
];

function stage([name, title, about, unit, hasWork], at, signal) {
  const [now, totals] = [h("p.rate", h("b", "–")), h("p.muted", "Loading")];
  const spark = chart(`${unit} a second in the last minute`, "spark");
  overview.listen(signal, (answer) => {
    if (!answer) return;
    const { workers } = answer;
    const [seconds, working] = [history(workers, name), workers.length > 1 ? workers.filter(hasWork).length : 1];
    fill(now, h("b", rate(rateOf(workers, name))), h("span.muted", `${unit}/s`));
    fill(totals, `${count(sum(workers, (one) => one.totals[name] ?? 0))} since the start, on ${plural(working, "worker")}`);
    spark.draw({
      grid: { left: 0, right: 0, top: 2, bottom: 2 },
      tooltip: { trigger: "axis" },
      xAxis: { type: "category", show: false, data: seconds.map((_, ago) => `${seconds.length - ago} s ago`) },
      yAxis: { type: "value", show: false },
      series: [{ type: "line", data: seconds, symbol: "none", color: PALETTE[at], areaStyle: { opacity: 0.15 } }],
    });
  });
  return card(title, about, now, spark, totals);
}

function network(answer) {
  const loading = ["Nothing has come in yet. Send bid requests to the workers' input topic, or load files with ", h("code", "geosim ingest"), "."];
  return [
    answer.notices.map((text) => notice(text, "warn")),
    !answer.read && !answer.devices && notice(loading),
    h("div.figures",
      ["devices", "locations", "edges", "visits", "seeds"].map((name) => figure(name[0].toUpperCase() + name.slice(1), count(answer[name]))),
      figure("Accepted", percent(answer.accepted, answer.read)),
      figure("Window", answer.window),
    ),
  ];
}

function tail(signal) {
  const pause = h("button.small", { onclick: () => fill(pause, (paused = !paused) ? "Resume" : "Pause") }, "Pause");
  let [paused, shown, seen] = [false, undefined, Infinity];
  const row = ({ campaign, seed, metric, as_of: time, size, strongest }) => ({
    className: time > seen ? "fresh" : "",
    cells: [
      clock(time),
      link("campaigns", { name: campaign }, campaign),
      deviceLink(seed, { metric }),
      count(size),
      h("div.pairs", strongest.map((one) => h("span", deviceLink(one.device, { metric }), h("small", strength(one.strength))))),
    ],
  });
  const body = live(new Feed("updates", 1500), signal, (latest) => {
    if (!paused || !shown) shown = latest;
    if (!shown.length) return empty("No updates yet. They come once a ", link("campaigns", {}, "campaign"), " has seeds.");
    const drawn = table(["Time", "Campaign", "Seed", "#Neighbours", "Strongest"], shown.map(row));
    seen = shown[0].as_of;
    return drawn;
  });
  return h("section.card", { id: "tail" }, h("div.spread", h("h2", "Live neighbour updates"), pause), body);
}

function workerTable({ workers }) {
  const state = ({ problem, shards }) =>
    problem ? badge("Degraded", "bad") : shards.some((one) => one.recovering) ? badge("Recovering", "warn") : badge("Working", "good");
  return table(["Worker", "State", "#Shards", "#Events/s", "#Rows/s", "#Updates/s", "#Input lag"], workers.map((one) => [
    h("code", one.worker),
    state(one),
    count(one.shards.length),
    ...STAGES.map(([name]) => rate(rateOf([one], name))),
    count(sum(Object.values(one.lags))),
  ]));
}

export default (session, _, signal) => [
  h("div.spread",
    heading("Overview", "From bid requests to each seed's neighbours."),
    session.demo && link("campaigns", {}, "Turn a customer list into an audience →"),
  ),
  h("div.columns", STAGES.map((one, at) => stage(one, at, signal))),
  h("section.card", live(status, signal, network)),
  session.isAdmin ? tail(signal) : card("Live neighbour updates", "", forAdmins("Watching updates")),
  card("Workers", "", live(overview, signal, workerTable)),
];
