// One device's neighbourhood, with each link explained.

import { ask, choices } from "./api.js";
import { card, choice, deviceLink, empty, field, fill, h, heading, link, notice, table } from "./dom.js";
import { count, percent, plural, strength } from "./format.js";
import { forAdmins, form, loaded } from "./live.js";
import { neighbourhood } from "./neighbourhood.js";

const TOPS = ["10", "25", "50"];
const [KEY, RAW] = ["Key", "Raw id"];

const go = (query) => location.assign(link("neighbours", query).href);

async function lookUp(query) {
  const device = h("input", { required: true, value: query.key ?? "", autocomplete: "off", spellcheck: false });
  const kind = choice([KEY, RAW], KEY, { required: true });
  const selects = { metric: await choices("metric"), timing: await choices("timing"), top: TOPS };
  const inputs = Object.entries(selects).map(([name, values]) =>
    choice(values, query[name], { name, onchange: () => device.value && device.form.requestSubmit() }));
  // Some raw ids look like keys, and taking one for a key would put it in a URL: the reader has to say.
  device.oninput = () => (kind.value = /^\s*[0-9a-f]{16}\s*$/i.test(device.value) ? "" : RAW);

  async function submit() {
    // A raw id goes in a body, and only its key reaches the address bar.
    const text = device.value.trim();
    const isKey = kind.value === KEY;
    if (isKey && !/^[0-9a-f]{16}$/i.test(text)) throw new Error("A key is 16 hex digits.");
    const [key] = isKey ? [text.toLowerCase()] : await ask("keys", { ids: [text] });
    go({ key, ...Object.fromEntries(inputs.map(({ name, value }) => [name, value])) });
  }

  return form(submit, h("div.row",
    field("Device", device, "grow"),
    field("Given as", kind),
    ["Metric", "Timing", "Top"].map((title, at) => field(title, inputs[at])),
    h("button.primary", "Look up"),
  ));
}

function explanation({ other, metric, timing, strength: value, locations }, query) {
  const timed = timing !== "any";
  const header = ["Location", ...(timed ? ["#Period"] : []), "#Devices", "#Weight", "#Visits", "#Share"];
  const rows = locations.map((one) => [
    h("code", one.location),
    ...(timed ? [one.period] : []),
    count(one.devices),
    one.weight.toFixed(2),
    `${count(one.count)} and ${count(one.other_count)}`,
    percent(one.share, 1),
  ]);
  return [
    h("p", deviceLink(other, { metric, timing, top: query.top }), ` shares ${plural(locations.length, "location")}, for a `, h("code", metric), ` of ${strength(value ?? 0)}.`),
    table(header, rows),
    h("p.muted", "The fewer devices a location has, the more it weighs. Visits are this device's and the neighbour's."),
  ];
}

async function show(query) {
  const { key, metric, timing } = query;
  const found = await ask(`devices/${encodeURIComponent(key)}/neighbours?${new URLSearchParams({ metric, timing, top: query.top })}`);
  if (!found.neighbours.length) {
    return h("section.card", empty("This device has no neighbours: it is not in the window, or shares no usable location."));
  }
  const links = await Promise.all(found.neighbours.map(({ device }) => ask("explain", { keys: [key, device], metric, timing })));
  const [ranked, why] = [h("div"), h("div.stack", { id: "why" })];
  const drawing = neighbourhood(found, links, select);

  function select(at) {
    fill(why, explanation(links[at], query));
    fill(ranked, table(["Neighbour", "Kind", "#Strength", "#Shared", "Link"], found.neighbours.map((one, row) => ({
      className: row === at ? "chosen" : "",
      cells: [h("code", one.device), one.kind ?? "", strength(one.strength), count(one.shared), h("button.small", { onclick: () => select(row) }, "Explain")],
    }))));
    drawing.highlight(at);
  }

  select(0);
  return h("div.columns.wide",
    card("Neighbourhood", "Click a neighbour to see what links it.", drawing),
    h("div.stack",
      card("Why they are linked", "", why),
      card("Ranking", "", ranked, found.tied > 0 && notice(`${plural(found.tied, "more device")} as strong as the last.`)),
    ),
  );
}

async function suggestions() {
  const [campaign] = await ask("campaigns");
  const seeds = campaign ? await ask("campaigns/seeds", { campaign: campaign.campaign }) : [];
  if (!seeds.length) return empty("Give a device's key or raw id to draw its neighbourhood.");
  return [h("p.muted", `Or start from a seed of ${campaign.campaign}:`), h("div.row", seeds.map(({ seed }) => deviceLink(seed)))];
}

export default function neighbours(session, parameters) {
  const query = { metric: "match", timing: "any", top: TOPS[0], ...Object.fromEntries(parameters) };
  if (!TOPS.includes(query.top)) [query.top] = TOPS;
  const title = heading("Neighbours", "Who shares locations with a device. Every look-up goes to the audit log.");
  if (!session.isAdmin) return [title, h("section.card", forAdmins("Looking up a device"))];
  return [title, h("section.card", loaded(() => lookUp(query)), !query.key && loaded(suggestions)), query.key && loaded(() => show(query))];
}
