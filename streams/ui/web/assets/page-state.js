// What is stored, what was erased, and who asked what.

import { badge, card, empty, figure, h, heading, table } from "./dom.js";
import { erasing } from "./erasing.js";
import { age, bytes, count, moment, sum } from "./format.js";
import { shardsOf } from "./health.js";
import { Feed, forAdmins, live, overview } from "./live.js";

function stored(answer) {
  const total = (name) => sum(shardsOf(answer), (shard) => shard[name]);
  const rows = answer.workers
    .flatMap(({ worker, shards, standbys }) =>
      [...shards, ...standbys].map((shard) => ({ ...shard, worker, isStandby: standbys.includes(shard) })))
    .sort((a, b) => a.shard - b.shard || a.isStandby - b.isStandby)
    .map((one) => [
      one.shard, h("code", one.worker), one.isStandby ? "Standby" : "Owner",
      one.recovering ? badge("Recovering", "warn") : badge("Ready", "good"), count(one.devices),
      count(one.stored_rows), count(one.unsaved_rows), bytes(one.disk_bytes), count(one.behind), age(answer.now - one.saved_at),
    ]);
  return [
    h("div.figures",
      figure("On disk", bytes(total("disk_bytes"))),
      figure("Rows on disk", count(total("stored_rows"))),
      figure("Rows since the checkpoints", count(total("unsaved_rows"))),
      figure("Window", answer.window),
    ),
    table(["Shard", "Worker", "Role", "State", "#Devices", "#On disk", "#In memory", "#Size", "#Batches behind", "#Checkpoint age"], rows),
  ];
}

function audit(entries) {
  if (!entries.length) return empty("Nobody has looked up, exported or erased anything here.");
  return table(["Time", "Call", "Role", "Campaign", "Keys"], entries.map(({ time, call, role, allowed, campaign = "", keys = [] }) =>
    [moment(time), h("code", call), allowed ? role : badge(`${role}, refused`, "bad"), campaign, h("code", keys.join(" "))]));
}

export default (session, _parameters, signal) => [
  heading("State and privacy", "The store holds keyed hashes and counts, and never an id or an address."),
  card("Shards", "", live(overview, signal, stored)),
  card("Erasures", "A forgotten device is gone from every answer at once, and its later events are dropped.",
    live(overview, signal, ({ forgotten, retracted }) =>
      h("div.figures", figure("Keys forgotten on request", count(forgotten)), figure("Retracted by an opt-out", count(retracted)))),
    session.isAdmin && erasing(),
  ),
  card("Audit log", "The latest calls to this process. Each worker keeps its own audit.log in its data folder.",
    session.isAdmin ? live(new Feed("audit", 3000), signal, audit) : forAdmins("Reading the log")),
];
