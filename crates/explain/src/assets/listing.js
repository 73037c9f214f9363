// Draws the instructions and the chart beside them. Only the rows in view exist, so a function of
// any length opens at once. Text from the input only ever becomes text nodes.

const ROW = 20; // All lengths are in pixels.
const CHARACTER = 7.55; // The width of one in the listing,
const SMALL_CHARACTER = 6.4; // and in the chart.
const NUMBER_WIDTH = 42;
const PRESSURE_WIDTH = 64;
const WIDE_LANE = 46; // From this width on, labels lie flat.
const MAX_LOOP_BARS = 8;
const HOT_FREQUENCY = 4;

/** What is shown: the function's report, the selected variable, and what the story points at. */
const state = { report: null, chosen: null, part: null, visited: null, lane: 0, listing: 0 };

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const figure = (n) => (n >= 100 ? Math.round(n).toLocaleString("en") : String(+n.toPrecision(2)));

function html(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
  return node;
}

function button(className, onclick, ...children) {
  return Object.assign(html("button", className, ...children), { onclick });
}

/** Each register has a hue, far from those of its neighbours. Slots are grey. */
function colour(place) {
  const [, bank, number] = /^([xvz])(\d+)$/.exec(place) ?? [];
  if (!bank) return "#dfe2e8";
  return `hsl(${210 + number * 137.5 + "xvz".indexOf(bank) * 50} 72% ${number % 3 ? 81 : 74}%)`;
}

/** Shares the width of the window between the code and the lanes. */
function layOut() {
  const { rows, banks, blocks, lanes } = state.report;
  const depth = blocks.reduce((most, block) => Math.max(most, block.depth), 0);
  const loops = 6 + 6 * Math.min(depth, MAX_LOOP_BARS);
  const fixed = loops + NUMBER_WIDTH + banks.length * PRESSURE_WIDTH;
  const free = $("view").clientWidth - fixed - 30;
  const length = (row) => row.text.length + 3 * (row.operands?.length ?? 0);
  const longest = rows.reduce((most, row) => Math.max(most, length(row)), 0);
  const code = clamp(Math.min(longest * CHARACTER + 30, free - lanes * 18), 400, 620);
  state.lane = clamp(Math.floor((free - code) / lanes), 15, 64);
  state.listing = fixed + code;
  const lengths = { row: ROW, loops, code, listing: state.listing };
  Object.entries(lengths).forEach(([name, n]) => $("view").style.setProperty(`--${name}`, `${n}px`));
  $("sheet").style.height = `${(rows.length + 1) * ROW}px`;
  $("sheet").style.width = `${state.listing + lanes * state.lane + 10}px`;
  $("banks").replaceChildren(...banks.map((name) => html("span", "pressure", `${name} live`)));
}

function draw() {
  const { scrollTop, clientHeight } = $("view");
  const first = Math.floor(scrollTop / ROW);
  const end = Math.min(state.report.rows.length, first + Math.ceil(clientHeight / ROW) + 1);
  $("rows").style.top = $("chart").style.top = `${first * ROW}px`;
  $("rows").replaceChildren(...state.report.rows.slice(first, end).map(drawRow));
  drawChart(first, end);
}

function drawRow(row) {
  const block = state.report.blocks[row.block];
  const loops = html("span", "loops");
  loops.style.setProperty("--depth", block.depth);
  const code = html("span", "code", ...(row.kind === "block" ? heading(row, block) : linked(row)));
  code.title = row.text;
  const node = html("div", `row ${row.kind}`, loops, html("span", "number", row.inst ?? ""), code);
  node.append(...(row.pressure ?? []).map(drawPressure));
  node.classList.toggle("inserted", isInserted(row));
  node.classList.toggle("chosen", row.operands?.some((op) => op.variable === state.chosen) ?? false);
  node.classList.toggle("visited", row === state.report.rows[state.visited]);
  return node;
}

const isInserted = (row) => !["block", "inst", "deleted"].includes(row.kind);

function heading(row, { frequency, depth, is_cold, is_header }) {
  const notes = [is_cold && "cold", is_header && `loop, depth ${depth}`, `${figure(frequency)}×`];
  const note = html("span", "note", notes.filter(Boolean).join(" · "));
  note.classList.toggle("hot", frequency >= HOT_FREQUENCY);
  return [html("span", "name", ...linked(row), ":"), note];
}

/** The text of a row, in which each value is a button that also shows where the value is. */
function linked({ text, operands = [] }) {
  const unplaced = [...operands];
  const resultsEnd = text.indexOf(" = ");
  let offset = 0;
  return text.split(/(%[\p{L}\p{N}_.$]+| ![a-z].*)/u).map((word) => {
    const writes = (offset += word.length) <= resultsEnd;
    const name = [word, word.split(".")[0]].find((name) => state.report.byValue.has(name));
    if (!name) return word.startsWith(" !") ? html("span", "marks", word) : word;
    const variable = state.report.byValue.get(name);
    const node = button(variable === state.chosen ? "chosen" : "", () => choose(variable), word);
    const same = (operand) => operand.value === name;
    const operand = unplaced.find((op) => same(op) && op.writes === writes) ?? operands.find(same);
    if (unplaced.includes(operand)) unplaced.splice(unplaced.indexOf(operand), 1);
    // A fixed register is in the text already.
    if (operand?.place && !text.startsWith(`[${operand.place}]`, offset)) {
      node.append(html("span", "place", operand.place));
      node.lastChild.style.background = colour(operand.place);
    }
    return node;
  });
}

function drawPressure({ live, available, is_across }) {
  const node = html("span", live > available ? "pressure over" : "pressure", `${live} / ${available}`);
  node.style.setProperty("--share", `${(100 * live) / Math.max(available, 1)}%`);
  node.title = is_across
    ? `${live} live across this instruction, which leaves ${available} registers intact`
    : `${live} live here, for ${available} registers`;
  return node;
}

function drawChart(first, end) {
  const { rows, variables, lanes } = state.report;
  const frame = { first, end, y: (row) => (clamp(row, first - 1, end + 1) - first) * ROW };
  const marks = new Map();
  rows.slice(first, end).forEach((row, offset) => {
    for (const { variable, writes } of row.operands ?? []) {
      if (!marks.has(variable)) marks.set(variable, []);
      marks.get(variable).push({ at: first + offset + 0.5, row, writes });
    }
  });
  const groups = variables.flatMap((variable, id) => {
    const bars = variable.bars.filter((bar) => bar.to > first && bar.from < end);
    return bars.length || marks.has(id) ? [drawVariable(id, bars, marks.get(id) ?? [], frame)] : [];
  });
  const stripes = svg("pattern", { id: "stripes", width: 6, height: 6, patternUnits: "userSpaceOnUse" },
    svg("path", { d: "M0 0h6v6h-6z", fill: "#eceef2" }),
    svg("path", { d: "M-1 1l2-2M0 6l6-6M5 7l2-2", stroke: "#cdd1d9", "stroke-width": 1.5 }));
  $("chart").setAttribute("width", lanes * state.lane + 10);
  $("chart").setAttribute("height", (end - first) * ROW);
  $("chart").classList.toggle("has-choice", state.chosen !== null);
  $("chart").replaceChildren(stripes, ...groups);
}

function drawVariable(id, bars, marks, frame) {
  const variable = state.report.variables[id];
  const width = state.lane - (state.lane < WIDE_LANE ? 2 : 6);
  const x = 6 + variable.lane * state.lane;
  const middle = x + width / 2;
  const box = (from, to) => ({ x, width, rx: 3, y: frame.y(from), height: frame.y(to) - frame.y(from) });
  const group = svg("g", { class: id === state.chosen ? "chosen" : "", transform: "translate(.5 .5)" });
  group.onclick = () => choose(id);
  for (const { from, to, place } of bars) {
    const tip = svg("title", {}, place ? `${variable.name} in ${place}` : `${variable.name}, rebuilt`);
    const fill = place === "stack" ? "url(#stripes)" : colour(place);
    group.append(place
      ? svg("rect", { ...box(from, to), fill }, tip)
      : svg("path", { class: "rebuilt", d: `M${middle} ${frame.y(from)}V${frame.y(to)}` }, tip));
  }
  const tether = ([from, to]) => svg("path", { class: "tether", d: `M${middle} ${frame.y(from)}V${frame.y(to)}` });
  group.append(...variable.tethers.filter(([from, to]) => to > frame.first && from < frame.end).map(tether));
  const cuts = variable.cuts.filter((at) => at >= frame.first && at <= frame.end);
  const taken = [...marks.map((mark) => mark.at), ...cuts];
  group.append(...bars.flatMap((bar) => drawLabel(variable.name, bar, taken, middle, frame)));
  for (const { at, row, writes } of marks.sort((a, b) => a.writes - b.writes)) {
    group.append(isInserted(row)
      ? svg("path", { class: `tick ${row.kind}`, d: `M${x} ${frame.y(at)}h${width}` })
      : svg("circle", { class: writes ? "write" : "", cx: middle, cy: frame.y(at), r: 3 }));
  }
  const diamond = (at) => `M${middle} ${frame.y(at) - 6}l6 6l-6 6l-6-6z`;
  group.append(...cuts.map((at) => svg("path", { class: "cut", d: diamond(at) })));
  if (id === state.chosen) {
    group.append(...(state.part ?? []).map(([from, to]) => svg("rect", { class: "part", ...box(from, to) })));
  }
  return group;
}

/** Names the variable and its place, in the first stretch of the bar that has room between marks. */
function drawLabel(name, { from, to, place }, taken, middle, frame) {
  if (!place) return [];
  const [top, bottom] = [Math.max(from, frame.first + 0.6), Math.min(to, frame.end - 2)];
  const stops = [top, ...taken.filter((at) => at > top && at < bottom), bottom].sort((a, b) => a - b);
  const isFlat = state.lane >= WIDE_LANE;
  const room = Math.floor((state.lane - 8) / SMALL_CHARACTER);
  const short = isFlat && name.length > room ? `${name.slice(0, room - 1)}…` : name;
  for (const words of [[short, place], [place]]) {
    const length = isFlat ? 12 * words.length : SMALL_CHARACTER * words.join(" ").length;
    const start = stops.find((at, n) => (stops[n + 1] - at) * ROW >= length + (isFlat ? 8 : 14));
    if (start === undefined) continue;
    const y = frame.y(start) + 5;
    return isFlat
      ? words.map((word, n) => svg("text", { x: middle, y: y + 9 + 12 * n, "text-anchor": "middle" }, word))
      : [svg("text", { transform: `translate(${middle - 3.5} ${y + 3}) rotate(90)` }, words.join(" "))];
  }
  return [];
}
