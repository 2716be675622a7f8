// Builds elements. Strings only ever become text nodes or attribute values, never markup.

const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";

function build(create, selector, parts) {
  const [tag, ...classes] = selector.split(".");
  const node = create(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(parts));
  return node;
}

const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

/** As in `el("a.badge", {href}, "text", [more, children])`. Null and false are left out. */
export const el = (selector, ...parts) =>
  build((tag) => document.createElement(tag), selector, parts);

export const svg = (selector, ...parts) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, parts);

/** Replaces a node's children, and leaves the keyboard's focus at the same place among them. */
export function fill(node, ...children) {
  const focusable = () => [...node.querySelectorAll(FOCUSABLE)];
  const place = focusable().indexOf(document.activeElement);
  node.replaceChildren(...present(children));
  focusable()[place]?.focus({ preventScroll: true });
  return node;
}

/** An element whose `update(data)` renders it afresh, unless the data is what it already shows. */
export function region(selector, render) {
  const node = el(selector);
  let shown;
  node.update = (...data) => {
    const json = JSON.stringify(data);
    if (json !== shown) fill(node, render(...data));
    shown = json;
  };
  return node;
}

export const address = (page, id) => `#/${page}/${encodeURIComponent(id)}`;
