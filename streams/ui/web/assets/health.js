// The health line, and the cluster's figures from its workers'.

import { badge, figure, fill, notice } from "./dom.js";
import { age, count, plural, rate, sum } from "./format.js";
import { overview } from "./live.js";

const RATE_SECONDS = 5;
const BEHIND_RECORDS = 100_000;
const STALE_MS = 300_000;

export const shardsOf = ({ workers }) => workers.flatMap((worker) => worker.shards);

/** A stage's count in each recent second, over some workers. */
export function history(workers, stage) {
  const all = workers.map((worker) => worker.history[stage]).filter(Boolean);
  return (all[0] ?? []).map((_, at) => sum(all, (seconds) => seconds[at]));
}

export const rateOf = (workers, stage) => sum(history(workers, stage).slice(-RATE_SECONDS)) / RATE_SECONDS;

function line(answer) {
  const { now, workers, partitions } = answer;
  const shards = shardsOf(answer);
  const ready = shards.filter((shard) => !shard.recovering).length;
  const replaying = sum(shards, (shard) => shard.recovering && shard.behind);
  const [where, lag] = workers.flatMap((worker) => Object.entries(worker.lags)).sort((a, b) => b[1] - a[1])[0] ?? ["", 0];
  const readAt = Math.max(...workers.map((worker) => worker.read_at ?? 0));
  const newest = readAt || Math.max(0, ...shards.map((shard) => shard.newest ?? 0));
  const savedAt = Math.min(...shards.filter((shard) => shard.unsaved_rows).map((shard) => shard.saved_at));
  const [stale, unsaved] = [readAt > 0 && now - readAt > STALE_MS, now - savedAt > STALE_MS];
  const problems = workers.filter((worker) => worker.problem);
  const paused = sum(workers, (worker) => worker.paused);
  const [, ...state] = [
    [problems.length || paused, "Degraded", "bad"],
    [ready < partitions, "Recovering", "warn"],
    [lag > BEHIND_RECORDS, "Catching up", "warn"],
    [stale, "No recent input", "warn"],
    [unsaved, "Checkpoints are late", "warn"],
    [true, "Healthy", "good"],
  ].find(([applies]) => applies);
  const warn = (applies) => (applies ? "warn" : "");
  const progress = `${ready} of ${plural(partitions, "shard")} ready${replaying ? `, ${count(replaying)} batches to go` : ""}`;
  return [
    badge(...state),
    figure("Rate", `${rate(rateOf(workers, "wall"))} events/s`),
    figure(lag ? `Worst lag, ${where}` : "Worst lag", !lag && problems.length ? "unknown" : plural(lag, "record"), warn(lag > BEHIND_RECORDS)),
    figure("Data age", newest ? `${readAt ? "" : "up to "}${age(now - newest)}` : "unknown", warn(stale)),
    figure("Checkpoint age", savedAt < Infinity ? age(now - savedAt) : "all saved", warn(unsaved)),
    figure("Recovery", progress, warn(ready < partitions)),
    problems.map((worker) => notice(`${worker.worker}: ${worker.problem}`, "bad")),
    paused > 0 && notice(`${plural(paused, "input partition")} paused, with nothing but malformed records.`, "bad"),
  ];
}

export function showHealth(element, signal, onRefused) {
  fill(element, badge("Connecting"));
  overview.listen(signal, (answer, error) => {
    if (error?.status === 401) return onRefused();
    if (!error) return fill(element, line(answer));
    const since = answer ? ` The figures below are ${age(Date.now() - answer.now)} old.` : "";
    return fill(element, badge("Unreachable", "bad"), `${error.message} Trying again.${since}`);
  });
}
