// What was dropped, by reason and by exchange.

import { chart, countAxis, GRID } from "./charts.js";
import { card, empty, h, heading, table } from "./dom.js";
import { count, percent, sum, words } from "./format.js";
import { live, status } from "./live.js";

const REASONS = {
  malformed: "Not an event that can be read",
  opt_out: "A privacy signal forbids its use",
  no_device: "No usable device id",
  no_location: "No usable location",
  cellular: "A carrier's shared address",
  unroutable_ip: "A private or reserved address",
  truncated_ip: "An address with its end cut off",
  excluded: "Ruled out by your own settings",
  test: "Marked as a test",
  future: "Dated in the future",
  late: "Older than the window",
  forgotten: "From an erased device",
};
const EXCHANGES_DRAWN = 12;

const reasonsOf = ({ dropped }) => Object.keys(dropped).sort((a, b) => dropped[b] - dropped[a]);
const exchangesOf = ({ exchanges }) => Object.entries(exchanges)
  .map(([name, counts]) => ({ name: name || "(none)", counts, read: sum(Object.values(counts)) }))
  .sort((a, b) => b.read - a.read);
const nothing = ({ read }) => empty(read ? "Every event in the window was accepted." : "No events have been read in the window.");

function byReason(answer) {
  if (answer.read === answer.accepted) return nothing(answer);
  const row = (reason) => [h("code", reason), REASONS[reason] ?? "", count(answer.dropped[reason]), percent(answer.dropped[reason], answer.read)];
  return table(["Reason", "Meaning", "#Events", "#Of all"], reasonsOf(answer).map(row));
}

function byExchange(answer) {
  if (!answer.read) return nothing(answer);
  const reasons = reasonsOf(answer);
  return table(
    ["Exchange", "#Read", "#Accepted", ...reasons.map((reason) => `#${words(reason)}`)],
    exchangesOf(answer).map(({ name, counts, read }) =>
      [name, count(read), percent(counts.accept ?? 0, read), ...reasons.map((reason) => count(counts[reason] ?? 0))]),
  );
}

export default function drops(_session, _parameters, signal) {
  const bars = chart("Dropped events by exchange and reason");
  const drawn = (answer) => {
    if (answer.read === answer.accepted) return nothing(answer);
    const exchanges = exchangesOf(answer).slice(0, EXCHANGES_DRAWN);
    return bars.draw({
      grid: { ...GRID, top: 36 },
      legend: { top: 0, type: "scroll" },
      tooltip: { trigger: "axis" },
      xAxis: { type: "category", data: exchanges.map(({ name }) => name) },
      yAxis: countAxis(),
      series: reasonsOf(answer).map((reason) =>
        ({ name: words(reason), type: "bar", stack: "all", barMaxWidth: 44, data: exchanges.map(({ counts }) => counts[reason] ?? 0) })),
    });
  };
  return [
    heading("Drops", "Events in the window that were not used. Each has the first reason that applies."),
    h("div.columns.wide",
      card("By reason", "", live(status, signal, byReason)),
      card("At the busiest exchanges", "", live(status, signal, drawn)),
    ),
    card("By exchange", "One that stands out has usually changed its format or its consent signals.", live(status, signal, byExchange)),
  ];
}
