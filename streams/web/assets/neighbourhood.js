// Draws a device in the middle, its neighbours in a ring, and the locations that link them in between.

import { chart, colour, PALETTE } from "./charts.js";
import { count, plural, strength } from "./format.js";

const LOCATIONS_A_LINK = 5;
const RADIUS = 200;

const polar = (radius, turn) => ({ x: radius * Math.sin(2 * Math.PI * turn), y: -radius * Math.cos(2 * Math.PI * turn) });

/** `links` has each neighbour's explanation. The element's `highlight(at)` brings out one neighbour's links. */
export function neighbourhood({ device, neighbours }, links, onSelect) {
  const via = links.map((link) => [...new Set(link.locations.map((one) => one.location))].slice(0, LOCATIONS_A_LINK));
  const sizes = new Map(links.flatMap((link) => link.locations.map((one) => [one.location, one.devices])));
  const places = [...new Set(via.flat())];
  // Neighbours of one location sit together, and each location lies towards its neighbours.
  const ring = neighbours.map((_, at) => at).sort((a, b) => places.indexOf(via[a][0]) - places.indexOf(via[b][0]));
  const middle = (place) => {
    const seats = ring.map((at, seat) => (via[at].includes(place) ? seat : -1)).filter((seat) => seat >= 0);
    return (seats[Math.floor(seats.length / 2)] + 0.25) / ring.length;
  };
  const turns = new Map();
  for (const place of places.sort((a, b) => middle(a) - middle(b))) {
    turns.set(place, Math.max(middle(place), ...[...turns.values()].map((turn) => turn + Math.min(0.07, 0.5 / places.length))));
  }
  const strongest = neighbours[0].strength || 1;
  const label = { show: true, position: "bottom", color: colour("text"), fontFamily: "monospace" };
  const nodes = [
    { id: "seed", name: device.slice(0, 6), x: 0, y: 0, category: 0, symbolSize: 38, label, tip: device },
    ...neighbours.map((one, at) => ({
      id: `n${at}`, at, name: one.device.slice(0, 6), ...polar(RADIUS, ring.indexOf(at) / ring.length), category: 1,
      symbolSize: 11 + (19 * one.strength) / strongest, label: { ...label, show: ring.length <= 25 },
      tip: `${one.device}\nstrength ${strength(one.strength)}, ${plural(one.shared, "shared location")}`,
    })),
    ...places.map((place) => ({
      id: place, ...polar(RADIUS / 2, turns.get(place)), category: 2, symbolSize: 18,
      tip: `location ${place}\n${count(sizes.get(place))} devices`,
    })),
    // The corners keep the ring round and centred, however few sit on it.
    ...[-RADIUS, RADIUS].map((corner) => ({ id: `corner${corner}`, x: corner, y: corner, symbolSize: 0 })),
  ];
  const element = chart("The device, its shared locations and its neighbours", "tall", ({ data }) => data.at >= 0 && onSelect(data.at));
  element.highlight = (chosen) => {
    const style = (lit) => (lit ? { color: PALETTE[0], width: 2.5, opacity: 1 } : { color: colour("muted"), width: 1, opacity: 0.45 });
    element.draw({
      tooltip: { formatter: ({ data }) => data.tip ?? "" },
      legend: { bottom: 0, selectedMode: false },
      series: [{
        type: "graph", top: 26, bottom: 72, left: 36, right: 36, preserveAspect: true, data: nodes,
        categories: [{ name: "This device" }, { name: "Neighbour" }, { name: "Shared location", symbol: "diamond" }],
        links: [
          ...places.map((place) => ({ source: "seed", target: place, lineStyle: style(via[chosen].includes(place)) })),
          ...via.flatMap((some, at) => some.map((place) => ({ source: place, target: `n${at}`, at, lineStyle: style(at === chosen) }))),
        ],
      }],
    });
  };
  return element;
}
