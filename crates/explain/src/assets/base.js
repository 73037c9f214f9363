// What all the scripts share. Text from the input only ever becomes text nodes.

const state = {
  /** The function on show, and its position in the page's index. */
  report: null,
  number: null,
  /** The selected variable. */
  chosen: null,
  /** The row that the keys move, and which of its links Enter follows. */
  cursor: null,
  link: 0,
  /** The link in the panel that has the mouse or the focus. */
  pointed: null,
  /** What Find looks for, and the view from which it set out. */
  search: null,
  origin: null,
};

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const NUMBERS = new Intl.NumberFormat("en");
const figure = (n) => (n >= 100 ? NUMBERS.format(Math.round(n)) : String(+n.toPrecision(2)));
const counted = (n, noun) => `${NUMBERS.format(n)} ${noun}${n === 1 ? "" : "s"}`;
const isInserted = (row) => !["block", "inst", "deleted"].includes(row.kind);
const blockOf = (number) => state.report.blocks[state.report.rows[number].block];
const sourcePosition = (line) => `${state.report.source ? `${state.report.source}:` : "line "}${line}`;

function html(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) node.setAttribute(name, attributes[name]);
  node.append(...children);
  return node;
}

/** Like `append`, for more nodes than a call takes arguments. */
function fill(parent, nodes) {
  nodes.forEach((node) => parent.append(node));
  return parent;
}

/** How many positions, from 0 up to `length`, come before the first for which `isBefore` fails. */
function partitionPoint(length, isBefore) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Each register has a hue, far from those of its neighbours. A tuple has its first's, and slots are grey. */
function colour(place) {
  const [, bank, number] = /^([a-z])(\d+)/.exec(place.split(" of ").pop()) ?? [];
  if (!bank) return "#dfe2e8";
  return `hsl(${210 + number * 137.5 + "xvz".indexOf(bank) * 50} 72% ${number % 3 ? 83 : 78}%)`;
}
