// Draws the listing. Only the rows in view exist, so a function of any length opens at once.

const HOT_FREQUENCY = 4;

/** The rows in view, by number. Scrolling keeps them, so that selected text stays selected. */
const drawnRows = new Map();

/** Draws each distinct thing once, and then copies it, which spares parsing its style. */
function copying(drawOne) {
  const models = new Map();
  return (...values) => {
    const key = values.join();
    if (!models.has(key)) models.set(key, drawOne(...values));
    return models.get(key).cloneNode(true);
  };
}

const drawLoops = copying((depth) => Object.assign(html("span", "loops"), { style: `--depth: ${depth}` }));

const drawPlace = copying((place) => {
  const style = `width: calc(${badgeWidth(place)} * var(--character) - 2px); background: ${colour(place)}`;
  return Object.assign(html("span", "place", place), { style });
});

const drawPressure = copying((live, available, isAcross) =>
  Object.assign(html("span", live > available ? "pressure over" : "pressure", `${live}/${available}`), {
    style: `--share: ${(100 * live) / Math.max(available, 1)}%`,
    title: isAcross
      ? `${live} live across this instruction, which leaves ${available} registers intact`
      : `${live} live here, for ${available} registers`,
  }));

/** Draws everything anew. */
function draw() {
  drawnRows.clear();
  $("rows").replaceChildren();
  drawScrolled();
}

/** Draws what has come into view. */
function drawScrolled() {
  const frame = frameInView();
  for (const [number, node] of drawnRows) {
    if (number >= frame.first && number < frame.end) continue;
    node.remove();
    drawnRows.delete(number);
  }
  for (let number = frame.end - 1; number >= frame.first; number--) {
    if (drawnRows.has(number)) continue;
    drawnRows.set(number, $("rows").insertBefore(drawRow(number), drawnRows.get(number + 1) ?? null));
  }
  $("window").style.top = `${layout.tops[frame.first]}px`;
  $("view").setAttribute("aria-activedescendant", drawnRows.get(state.cursor)?.id ?? "");
  drawChart(frame);
  drawDirections(frame);
}

function drawRow(number) {
  const row = state.report.rows[number];
  const block = state.report.blocks[row.block];
  const tokens = tokensOf(row);
  const active = number === state.cursor ? tokens.filter(isLink)[state.link] : undefined;
  if (active) active.isActive = true;
  const code = html("span", "code");
  fill(code, drawLines(wrap(tokens, codeWidthOf(row)), row.text));
  if (row.kind === "block") code.firstChild.append(drawNote(block));
  const classes = [
    "own", row.kind, isInserted(row) && "inserted", row.operands?.some((operand) => operand.variable === state.chosen) && "chosen",
    number === state.cursor && "cursor", number === state.pointed?.row && "pointed",
  ].filter(Boolean);
  const pressure = (row.pressure ?? []).map(({ live, available, is_across }) => drawPressure(live, available, is_across));
  const own = html("div", classes.join(" "), html("span", "number", row.inst ?? ""), code, ...pressure);
  const source = layout.leads[number] ? [html("div", "source", ...drawLines(sourceLines(row.line), sourceText(row.line)))] : [];
  const node = html("div", "row", drawLoops(block.depth), html("div", "body", ...source, own));
  node.style.height = `${layout.tops[number + 1] - layout.tops[number]}px`;
  node.dataset.number = number;
  return Object.assign(node, { id: `row${number}`, role: "option" });
}

function drawLines(lines, text) {
  const matches = state.search ? [...text.matchAll(state.search.pattern)] : [];
  const isMatch = ({ at, text, place }) =>
    matches.some((match) => match.index < at + text.length && at < match.index + match[0].length) ||
    (state.search && place && namesPlace(place, state.search.text));
  return lines.map((line) => {
    // Neighbouring strings become one text node.
    const parts = [];
    for (const token of line) {
      const part = drawToken(token, isMatch(token));
      parts.push(typeof part === "string" && typeof parts.at(-1) === "string" ? parts.pop() + part : part);
    }
    return html("div", "line", ...parts);
  });
}

function drawToken(token, isMatch) {
  const { text, variable, row, place, isMark, isActive } = token;
  if (!isLink(token) && !isMark && !isMatch) return text;
  const classes = [
    variable !== undefined && "value", row !== undefined && "target", isMark && "marks", isMatch && "match",
    isActive && "active", variable === state.chosen && "chosen", variable !== undefined && variable === state.pointed?.variable && "pointed",
  ].filter(Boolean);
  const node = html("span", classes.join(" "), text);
  if (variable !== undefined) node.dataset.variable = variable;
  if (row !== undefined) node.dataset.row = row;
  if (place) node.append(drawPlace(place));
  return node;
}

/** Whether `text` is the register or the slot of `place`, or an end of its tuple. */
const namesPlace = (place, text) => place.split(/ of |–/).includes(text);

function drawNote({ frequency, depth, is_cold, is_header }) {
  const notes = [is_cold && "cold", is_header && `loop, depth ${depth}`, `${figure(frequency)}×`];
  return html("span", frequency >= HOT_FREQUENCY ? "note hot" : "note", notes.filter(Boolean).join(" · "));
}

/** Says which way to scroll for what the panel points at, and for the rest of the chart. */
function drawDirections({ first, end, firstColumn, endColumn }) {
  const { variables, columns } = state.report;
  const { id, spans } = pointedSpans();
  const row = state.pointed?.row;
  const targets = state.pointed?.spans ?? (row === undefined ? [] : [[row, row + 1]]);
  const isInView = targets.some(([from, to]) => to > first && from < end);
  const above = isInView ? undefined : targets.findLast(([, to]) => to <= first);
  const below = isInView ? undefined : targets.find(([from]) => from >= end);
  const say = (where, text) => Object.assign($(where), { hidden: !text, textContent: text || "" });
  const way = (arrow, rows, word, row) => `${arrow} ${counted(rows, "row")} ${word}, in ${blockOf(row).name}`;
  say("above", above && way("↑", first - Math.ceil(above[1]) + 1, "up", Math.ceil(above[1]) - 1));
  say("below", below && way("↓", Math.floor(below[0]) - end + 1, "down", Math.floor(below[0])));
  const { column, name } = spans.length ? variables[id] : {};
  say("beside", (column < firstColumn && `← ${name}`) || (column >= endColumn && `${name} →`));
  const more = [firstColumn > 0 && `← ${firstColumn} more`, endColumn < columns && `${columns - endColumn} more →`];
  $("extent").textContent = more.filter(Boolean).join("   ");
}
