// Changes what is selected, and keeps each selection in the browser's history.

function openFunction(number) {
  if (number === state.number) return;
  const report = JSON.parse(document.querySelectorAll("script.report")[number].textContent);
  const names = report.variables.flatMap(({ name, values }, id) => [name, ...values].map((value) => [value, id]));
  report.byValue = new Map(names);
  report.byBlock = new Map(report.blocks.map((block) => [block.name, block]));
  Object.assign(state, { report, number, chosen: null, cursor: null, pointed: null, search: null });
  document.title = `${report.name} · regsplit explain`;
  $("name").textContent = $("name").title = report.name;
  $("functions").value = number;
  const instructions = counted(report.rows.filter((row) => "inst" in row).length, "instruction");
  $("totals").replaceChildren(...[instructions, ...tally(report.rows)].map((text) => html("span", "", text)));
  $("source-switch").hidden = !report.rows.some((row) => row.line);
  $("find").value = "";
  drawFound();
  layOut();
  $("view").scrollTo(0, 0);
  state.origin = viewpoint();
  drawCostliest();
  drawStory();
}

/** Shows a selection. Without a `row`, a variable is shown where it costs most. */
function show({ variable = null, row = null }, scrolls = true) {
  const { variables, rows } = state.report;
  const isNew = variable !== state.chosen;
  const cursor = row ?? variables[variable]?.anchor ?? null;
  if (cursor !== state.cursor) {
    const links = cursor === null ? [] : tokensOf(rows[cursor]).filter(isLink);
    state.link = Math.max(0, links.findIndex((token) => token.variable === variable));
  }
  Object.assign(state, { chosen: variable, cursor });
  if (isNew) {
    drawStory();
    markCostliest();
    state.pointed = null;
  }
  if (scrolls && cursor !== null) scrollToRow(cursor);
  if (scrolls && variable !== null) scrollToColumn(variables[variable].column);
  $("notice").replaceChildren();
  draw();
}

/** Makes a selection, in the function with this `number`, as a step that Back undoes. That returns to the view `from`. */
function navigate(selection, { number = state.number, scrolls = true, from = viewpoint() } = {}) {
  history.replaceState(from, "");
  openFunction(number);
  show(selection, scrolls);
  const address = addressOf({ variable: state.chosen, row: state.cursor });
  if (address !== location.hash) history.pushState(null, "", address);
}

/** Shows what the address names, or says what of it is not on the page. */
function openAddress() {
  const fields = addressFields();
  const number = fields.function ? functionNamed(fields.function) : 0;
  openFunction(number ?? state.number ?? 0);
  const { name, rows } = state.report;
  const variable = fields.value ? variableNamed(fields.value) : null;
  const row = fields.row ? Number(fields.row) : null;
  const refuse = (what) => {
    show({});
    $("notice").textContent = $("notice").title = `There is no ${what}.`;
  };
  if (number === undefined) return refuse(`function ${unescaped(fields.function)} on this page`);
  if (variable === undefined) return refuse(`value ${fields.value.replace(/^%?/, "%")} in ${name}`);
  if (row !== null && !rows[row]) return refuse(`row ${fields.row} in ${name}`);
  show({ variable, row });

  // A step that was left for another also remembers what was in view.
  if (rows[history.state?.row]) returnTo(history.state);
  draw();
}
