"use strict";

/** Replaces the content of `parent` with sections (streams/reports/page.py). Needs echarts.min.js and sections.css. */
function drawSections(parent, sections, theme) {
  const add = (holder, tag, text) => {
    const child = holder.appendChild(document.createElement(tag));
    if (text !== undefined) child.textContent = text;
    return child;
  };

  function drawTable(holder, header, rows) {
    const frame = add(holder, "div");
    frame.className = "report-table";
    frame.tabIndex = 0;
    const table = add(frame, "table");
    const numbers = (rows[0] ?? []).map((_, at) => rows.map((row) => row[at]).filter((cell) => typeof cell === "number"));
    // JSON does not tell 1.0 from 1, so a small whole number gets decimals if its column has them.
    const fractional = numbers.map((column) => column.some((cell) => !Number.isInteger(cell)));
    const written = (cell, at) => {
      if (typeof cell !== "number") return cell ?? "–";
      const digits = !Number.isInteger(cell) || (fractional[at] && Math.abs(cell) < 100) ? 4 : 0;
      return cell.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
    };
    const line = (part, tag, cells) => {
      const row = add(part, "tr");
      cells.forEach((cell, at) => add(row, tag, written(cell, at)).classList.toggle("number", numbers[at]?.length > 0));
    };
    if (header.length) line(add(table, "thead"), "th", header);
    const body = add(table, "tbody");
    for (const row of rows) line(body, "td", row);
  }

  function drawChart(holder, { pageHeight, ...option }, maps) {
    for (const [name, shapes] of Object.entries(maps)) echarts.registerMap(name, shapes);
    const frame = add(holder, "div");
    frame.className = "report-chart";
    if (pageHeight) frame.style.height = `${pageHeight}px`;
    const chart = echarts.init(frame, theme);
    // Tooltips are drawn on the canvas, so a name in one is never read as HTML.
    const tooltip = { ...option.tooltip, renderMode: "richText", confine: true };
    chart.setOption({ animation: false, aria: { enabled: true }, ...option, tooltip });
    new ResizeObserver(() => chart.isDisposed() || !frame.clientWidth || chart.resize()).observe(frame);
  }

  for (const frame of parent.querySelectorAll(".report-chart")) echarts.dispose(frame);
  parent.replaceChildren();
  for (const { title, text = "", header = [], rows = [], chart = null, maps = {} } of sections) {
    const section = add(parent, "section");
    section.className = "report-section";
    add(section, "h2", title);
    if (text) add(section, "p", text);
    if (chart) drawChart(section, chart, maps);
    if (rows.length) drawTable(section, header, rows);
  }
}
