// Draws a device on the left, its neighbours on the right, and the locations that link them in between.

import { chart, colour, PALETTE } from "./charts.js";
import { count, plural, strength, sum } from "./format.js";

const LOCATIONS_A_LINK = 5;
const SIDE = 400;

/** `links` has each neighbour's explanation. The element's `highlight(at)` brings out one neighbour's links. */
export function neighbourhood({ device, neighbours }, links, onSelect) {
  const via = links.map((link) => [...new Set(link.locations.map((one) => one.location))].slice(0, LOCATIONS_A_LINK));
  const sizes = new Map(links.flatMap((link) => link.locations.map((one) => [one.location, one.devices])));
  // Locations are in the order of their neighbours' mean rank, so that few links cross.
  const ranks = (place) => via.flatMap((some, at) => (some.includes(place) ? [at] : []));
  const middle = (place) => sum(ranks(place)) / ranks(place).length;
  const places = [...new Set(via.flat())].sort((a, b) => middle(a) - middle(b));
  const height = (at, all) => (SIDE * (at + 0.5)) / all.length;
  const largest = Math.min(26, SIDE / neighbours.length);
  const label = (position, show = true) => ({ show, position, color: colour("text"), backgroundColor: colour("card"), padding: 1 });
  const nodes = [
    { id: "seed", name: device.slice(0, 6), x: 0, y: SIDE / 2, category: 0, symbolSize: 36, label: label("bottom"), tip: device },
    ...places.map((place, at) => ({
      id: place, name: `${count(sizes.get(place))} devices`, x: SIDE / 2, y: height(at, places), category: 1,
      symbolSize: 18, label: label("bottom", places.length <= 10), tip: `location ${place}\n${count(sizes.get(place))} devices`,
    })),
    ...neighbours.map((one, at) => ({
      id: `n${at}`, at, name: one.device.slice(0, 6), x: SIDE, y: height(at, neighbours), category: 2,
      symbolSize: largest * (0.45 + (0.55 * one.strength) / (neighbours[0].strength || 1)), label: label("right", neighbours.length <= 25),
      tip: `${one.device}\nstrength ${strength(one.strength)}, ${plural(one.shared, "shared location")}`,
    })),
    // Two unseen corners fix the scale, however few nodes there are.
    ...[0, SIDE].map((corner) => ({ id: `corner${corner}`, x: corner, y: corner, symbolSize: 0 })),
  ];
  const element = chart("The device, its shared locations and its neighbours", "tall", ({ data }) => data.at >= 0 && onSelect(data.at));
  element.highlight = (chosen) => {
    const style = (lit) => (lit ? { color: PALETTE[0], width: 2.5, opacity: 1 } : { color: colour("muted"), width: 1, opacity: 0.5 });
    element.draw({
      color: [PALETTE[0], PALETTE[2], PALETTE[1]],
      tooltip: { formatter: ({ data }) => data.tip ?? "" },
      legend: { bottom: 0, selectedMode: false },
      series: [{
        type: "graph", top: 4, bottom: 36, left: 30, right: 70, preserveAspect: true, data: nodes,
        categories: [{ name: "This device" }, { name: "Shared location", symbol: "diamond" }, { name: "Neighbour" }],
        links: [
          ...places.map((place) => ({ source: "seed", target: place, lineStyle: style(via[chosen].includes(place)) })),
          ...via.flatMap((some, at) => some.map((place) => ({ source: place, target: `n${at}`, at, lineStyle: style(at === chosen) }))),
        ],
      }],
    });
  };
  return element;
}
