// Charts in the page's colours.

import { h } from "./dom.js";
import { compact } from "./format.js";

export const PALETTE = ["#6570f0", "#18a999", "#eba03b", "#e5617a", "#3fa7e8", "#a677e0", "#7fb341", "#8a93a8"];

/** A CSS colour variable as a canvas needs it. */
export function colour(name) {
  const probe = document.body.appendChild(h("i"));
  probe.style.color = `var(--${name})`;
  const value = getComputedStyle(probe).color;
  probe.remove();
  return value;
}

export function theme() {
  const [text, muted, line] = ["text", "muted", "line"].map(colour);
  const axis = {
    axisLine: { lineStyle: { color: line } },
    axisTick: { show: false },
    axisLabel: { color: muted },
    nameTextStyle: { color: muted },
    splitLine: { lineStyle: { color: line } },
  };
  return {
    color: PALETTE,
    textStyle: { color: muted, fontFamily: getComputedStyle(document.body).fontFamily },
    title: { textStyle: { color: text } },
    legend: { textStyle: { color: muted } },
    visualMap: { textStyle: { color: muted } },
    tooltip: { backgroundColor: colour("card"), borderColor: line, textStyle: { color: text } },
    categoryAxis: { ...axis, splitLine: { show: false } },
    valueAxis: axis,
    logAxis: axis,
  };
}

const drawn = new Set();

/** An element whose `draw(option)` sets its chart. */
export function chart(description, size = "", onclick = undefined) {
  const element = h(`div.chart.${size}`, { role: "img", ariaLabel: description });
  let instance, option;
  const paint = () => {
    if (!option || !element.clientWidth) return;
    if (!instance || instance.isDisposed()) {
      sweep();
      drawn.add((instance = echarts.init(element, theme())));
      if (onclick) instance.on("click", onclick);
    }
    instance.resize();
    // Tooltips are drawn on the canvas, so a name in one is never read as HTML.
    const tooltip = { ...option.tooltip, renderMode: "richText", confine: true };
    instance.setOption({ animation: false, ...option, tooltip }, { replaceMerge: "series" });
  };
  new ResizeObserver(paint).observe(element);
  element.draw = (next) => {
    option = next;
    paint();
    return element;
  };
  return element;
}

/** Frees the charts that have left the page. */
function sweep() {
  for (const instance of drawn) {
    if (!instance.getDom().isConnected && drawn.delete(instance)) instance.dispose();
  }
}

export const GRID = { left: 4, right: 12, top: 28, bottom: 4, outerBoundsMode: "same" };
export const countAxis = (more) => ({ type: "value", minInterval: 1, axisLabel: { formatter: compact }, ...more });
export const titled = (name) => ({ name, nameLocation: "middle", nameGap: 26 });
