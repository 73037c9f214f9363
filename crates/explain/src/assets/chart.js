// Draws the intervals beside the rows in view.

const SMALL_CHARACTER = 6.4; // The width of one in a label.
const WIDE_COLUMN = 46; // From this width on, labels lie flat.

function drawChart({ first, end, top, bottom, firstColumn, endColumn }) {
  const { rows, variables } = state.report;
  const origin = layout.tops[first];
  const height = layout.tops[end] - origin;
  const y = (at) => clamp(pixelOf(at) - origin, -LINE, height + LINE);
  const frame = { first, end, y, top: top - origin, bottom: bottom - origin };
  const marks = new Map();
  for (let number = first; number < end; number++) {
    for (const { variable, writes, is_state } of rows[number].operands ?? []) {
      if (!marks.has(variable)) marks.set(variable, []);
      marks.get(variable).push({ y: y(number + 0.5), row: rows[number], writes: Boolean(writes), is_state });
    }
  }
  const nodes = [
    svg("pattern", { id: "stripes", width: 6, height: 6, patternUnits: "userSpaceOnUse" },
      svg("path", { d: "M0 0h6v6h-6z", fill: "#eceef2" }),
      svg("path", { d: "M-1 1l2-2M0 6l6-6M5 7l2-2", stroke: "#cdd1d9", "stroke-width": 1.5 })),
  ];
  for (const [row, name] of [[state.cursor, "cursor"], [state.pointed?.row, "pointed"]]) {
    if (row === null || !(row >= first && row < end)) continue;
    const from = y(row + 0.5) - LINE / 2;
    nodes.push(svg("rect", { class: `band ${name}`, width: "100%", y: from, height: y(row + 1) - from }));
  }
  const isInView = (bar) => bar.to > first && bar.from < end;
  variables.forEach(({ column, bars }, id) => {
    if (column < firstColumn || column >= endColumn || !(marks.has(id) || bars.some(isInView))) return;
    nodes.push(drawVariable(id, bars.filter(isInView), marks.get(id) ?? [], frame));
  });
  const chart = $("chart");
  chart.setAttribute("width", chartWidth());
  chart.setAttribute("height", height);
  chart.classList.toggle("has-choice", state.chosen !== null);
  chart.replaceChildren();
  fill(chart, nodes);
}

/** The variable that the panel points at, and the stretches of it that are meant. */
function pointedSpans() {
  const { variable, spans } = state.pointed ?? {};
  if (variable === undefined) return { id: state.chosen, spans: spans ?? [] };
  return { id: variable, spans: spans ?? state.report.variables[variable].bars.map((bar) => [bar.from, bar.to]) };
}

function drawVariable(id, bars, marks, frame) {
  const { name, column, tethers = [], cuts = [] } = state.report.variables[id];
  const width = layout.column - (layout.column < WIDE_COLUMN ? 2 : 6);
  const x = columnLeft(column);
  const middle = x + width / 2;
  const box = (from, to) => ({ x, width, rx: 3, y: frame.y(from), height: frame.y(to) - frame.y(from) });
  const line = (from, to) => `M${middle} ${frame.y(from)}V${frame.y(to)}`;
  const isInView = ([from, to]) => to > frame.first && from < frame.end;
  const group = svg("g", { class: id === state.chosen ? "chosen" : "", "data-variable": id, transform: "translate(.5 .5)" });
  for (const { from, to, place } of bars) {
    const tip = svg("title", {}, place ? `${name}: ${place}` : `${name}: rematerialised`);
    group.append(place
      ? svg("rect", { ...box(from, to), fill: place === "stack" ? "url(#stripes)" : colour(place) }, tip)
      : svg("path", { class: "rematerialised", d: line(from, to) }, tip));
  }
  fill(group, tethers.filter(isInView).map((span) => svg("path", { class: "tether", d: line(...span) })));
  const diamonds = cuts.filter((at) => at >= frame.first && at <= frame.end).map(frame.y);
  const taken = [...marks.map((mark) => mark.y), ...diamonds];
  fill(group, bars.flatMap((bar) => drawLabel(name, bar, taken, middle, frame)));
  for (const { y, row, writes, is_state } of marks.sort((a, b) => a.writes - b.writes)) {
    if (isInserted(row)) group.append(svg("path", { class: `tick ${row.kind}`, d: `M${x} ${y}h${width}` }));
    else if (is_state) group.append(svg("path", { class: "state", d: `M${middle - 3} ${y - 3}h6v6h-6z` }));
    else group.append(svg("circle", { class: writes ? "write" : "", cx: middle, cy: y, r: 3 }));
  }
  fill(group, diamonds.map((y) => svg("path", { class: "cut", d: `M${middle} ${y - 6}l6 6l-6 6l-6-6z` })));
  if (id === (state.pointed?.variable ?? state.chosen)) {
    fill(group, pointedSpans().spans.filter(isInView).map((span) => svg("rect", { class: "pointed", ...box(...span) })));
  }
  return group;
}

/** Names the variable and its place, in the first stretch of the bar that has room between marks. */
function drawLabel(name, { from, to, place }, taken, middle, frame) {
  if (!place) return [];
  const [top, bottom] = [Math.max(frame.y(from), frame.top), Math.min(frame.y(to), frame.bottom)];
  const stops = [top, ...taken.filter((y) => y > top && y < bottom), bottom].sort((a, b) => a - b);
  const room = Math.floor((layout.column - 8) / SMALL_CHARACTER);
  const isFlat = layout.column >= WIDE_COLUMN && place.length <= room;
  const short = isFlat && name.length > room ? `${name.slice(0, room - 1)}…` : name;
  for (const words of [[short, place], [place]]) {
    const length = isFlat ? 12 * words.length + 8 : SMALL_CHARACTER * words.join(" ").length + 14;
    const start = stops.find((y, n) => stops[n + 1] - y >= length);
    if (start === undefined) continue;
    return isFlat
      ? words.map((word, n) => svg("text", { x: middle, y: start + 14 + 12 * n, "text-anchor": "middle" }, word))
      : [svg("text", { transform: `translate(${middle - 3.5} ${start + 8}) rotate(90)` }, words.join(" "))];
  }
  return [];
}
