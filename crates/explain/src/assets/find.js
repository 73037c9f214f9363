// Searches the whole listing: code, labels, registers, source lines, and `#` with an instruction's number.

/** Starts a search, or ends it for an empty text. What was typed on the way there leaves no trace. */
function search(text) {
  if (text) returnTo(state.origin);
  state.search = text ? newSearch(text) : null;
  if (state.search?.rows.length) showMatch(state.search.at);
  else draw();
  drawFound();
}

function newSearch(text) {
  const { rows, byValue, byBlock, variables } = state.report;
  const [variable, block] = [byValue.get(text), byBlock.get(text.replace(/^%/, ""))];
  // A whole name finds only itself, so that `%9` does not find `%90`.
  const literal = (block && variable === undefined ? block.name : text).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const [before, after] = ["(?<![\\p{L}\\p{N}_.$])", "(?![\\p{L}\\p{N}_$]|\\.\\d)"];
  const isName = variable !== undefined || block || /^([a-z]|slot)\d+$/.test(text);
  const pattern = isName ? new RegExp(before + literal + after, "gu") : new RegExp(literal, "giu");
  const isMatch = (row, number) =>
    row.text.search(pattern) >= 0 ||
    (row.inst !== undefined && `#${row.inst}` === text) ||
    row.operands?.some((operand) => operand.value === text || (operand.place && namesPlace(operand.place, text))) ||
    (layout.leads[number] > 0 && sourceText(row.line).search(pattern) >= 0);
  const found = [];
  rows.forEach((row, number) => isMatch(row, number) && found.push(number));

  const isDefinition = (number) => rows[number].operands?.some((operand) => operand.value === text && operand.writes);
  const start = variable === undefined ? (block?.row ?? state.cursor ?? frameInView().first) : (found.find(isDefinition) ?? 0);
  const at = Math.max(0, found.findIndex((number) => number >= start));
  return { text, pattern, variable, rows: found, at, column: variables[variable]?.column };
}

function showMatch(at) {
  const { rows, column } = state.search;
  state.search.at = (at + rows.length) % rows.length;
  Object.assign(state, { cursor: rows[state.search.at], link: 0 });
  scrollToRow(state.cursor);
  if (column !== undefined) scrollToColumn(column);
  draw();
  drawFound();
}

/** Goes to the match after the cursor, or before it, and round at the ends. */
function stepSearch(step) {
  const { rows = [] } = state.search ?? {};
  if (!rows.length) return;
  const before = partitionPoint(rows.length, (n) => rows[n] < state.cursor);
  showMatch(step < 0 ? before - 1 : before + (rows[before] === state.cursor));
}

function drawFound() {
  const { rows, at } = state.search ?? {};
  $("found").textContent = !rows ? "" : rows.length ? `${NUMBERS.format(at + 1)} of ${NUMBERS.format(rows.length)}` : "No match";
  $("find").classList.toggle("missing", rows?.length === 0);
  $("previous").disabled = $("next").disabled = !rows?.length;
}
