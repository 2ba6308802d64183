// Builds elements. A string always becomes a text node: nothing in the dashboard parses HTML.

/** `h("a.key", {href}, "text")`: a tag with classes, optional properties, and children. */
export function h(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (rest[0]?.constructor === Object) Object.assign(element, rest.shift());
  element.classList.add(...classes.filter(Boolean));
  return fill(element, rest);
}

/** Replaces an element's children. Arrays are flattened, and false, null and undefined are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => (child ?? false) !== false));
  return element;
}

export const heading = (title, about) => h("div", h("h1", title), h("p.muted", about));
export const card = (title, about, ...body) =>
  h("section.card", h("div", h("h2", title), about ? h("p.muted", about) : null), body);
export const figure = (name, value, tone = "") => h(`div.figure.${tone}`, h("span", name), h("b", value));
export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);
export const notice = (text, tone = "") => h(`p.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, text);
export const empty = (...text) => h("p.empty", text);
export const field = (name, input, more = "") => h(`label.${more}`, name, input);
export const choice = (values, chosen, properties = {}) =>
  h("select", properties, values.map((value) => h("option", { value, selected: value === chosen }, value)));

/** A column whose name starts with # holds numbers. A row is its cells, or `{cells, className}`. */
export function table(header, rows) {
  const kind = (at) => (header[at].startsWith("#") ? "number" : "");
  const line = ({ cells, className = "" }) => h("tr", { className }, cells.map((cell, at) => h(`td.${kind(at)}`, cell)));
  return h("div.scroll", h("table",
    h("thead", h("tr", header.map((name, at) => h(`th.${kind(at)}`, name.replace(/^#/, ""))))),
    h("tbody", rows.map((row) => line(Array.isArray(row) ? { cells: row } : row))),
  ));
}

/** Fills an element anew, unless the reader is selecting, clicking or tabbing there. Tables keep their place. */
export function refill(element, ...children) {
  const selection = getSelection();
  if (!selection.isCollapsed && element.contains(selection.anchorNode)) return;
  if (element.querySelector(":focus-visible, a:active")) return;
  const places = [...element.querySelectorAll(".scroll")].map((frame) => [frame.scrollLeft, frame.scrollTop]);
  fill(element, children);
  element.querySelectorAll(".scroll").forEach((frame, at) => frame.scrollTo(...(places[at] ?? [0, 0])));
}

export function link(page, parameters, text) {
  return h("a", { href: `#${page}?${new URLSearchParams(parameters)}` }, text);
}

export const deviceLink = (key, more = {}) => link("neighbours", { key, ...more }, h("code", key));
