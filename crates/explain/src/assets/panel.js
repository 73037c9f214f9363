// The panel beside the listing, and what happens when a function or a value is selected.

const SHORT_LIST = 10;
const KINDS = { spill: "spill", reload: "reload", move: "move", remat: "rebuild" };

const index = JSON.parse($("index").textContent);
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const frequencyOf = (row) => state.report.blocks[row.block].frequency;
const labelOf = (row) => state.report.rows[state.report.blocks[row.block].row].text.split("(")[0];

/** `2 spills, 1 reload`, for some inserted rows. */
function tally(rows) {
  const counts = Object.entries(KINDS).map(([kind, noun]) => [rows.filter((row) => row.kind === kind).length, noun]);
  return counts.filter(([n]) => n).map(([n, noun]) => counted(n, noun));
}

/** The first few of `items`, with a button for the rest. */
function list(items, drawItem, tag = "div") {
  const node = html(tag, "", ...items.slice(0, SHORT_LIST).map(drawItem));
  const showAll = () => {
    node.replaceChildren();
    items.forEach((item) => node.append(drawItem(item)));
  };
  if (items.length > SHORT_LIST) node.append(button("", showAll, `Show all ${items.length}`));
  return node;
}

function entry(className, onclick, name, detail, runs) {
  const parts = [html("span", "name", name), html("span", "detail", detail), html("span", "figure", `${figure(runs)}×`)];
  return Object.assign(button(`entry ${className}`, onclick, ...parts), { title: detail });
}

function drawCostliest() {
  const { costliest, variables, rows } = state.report;
  const drawItem = (id) => {
    const { name, inserted, traffic } = variables[id];
    const detail = tally(inserted.map((row) => rows[row])).join(", ");
    return entry(id === state.chosen ? "chosen" : "", () => reveal(id), name, detail, traffic);
  };
  const hint = costliest.length ? "By the spills and reloads that run per call." : "Nothing was spilled.";
  $("costliest").replaceChildren(html("h2", "", "Costliest spills"), html("p", "hint", hint), list(costliest, drawItem));
}

function drawStory() {
  const variable = state.report.variables[state.chosen];
  if (!variable) {
    $("story").replaceChildren(html("p", "hint", "Select a value in the code, the chart or this list to read its story."));
    return;
  }
  const { name, values, summary, story, inserted } = variable;
  const others = values.filter((value) => value !== name).slice(0, SHORT_LIST);
  if (values.length > 1 + SHORT_LIST) others.push(`and ${values.length - 1 - SHORT_LIST} more`);
  const drawInserted = (number) => {
    const row = state.report.rows[number];
    return entry(row.kind, () => visit(number), KINDS[row.kind], `in ${labelOf(row)}`, frequencyOf(row));
  };
  $("story").replaceChildren(
    html("h3", "", name),
    html("p", "", summary),
    html("p", "hint", others.length ? `Coalesced with ${others.join(", ")}.` : ""),
    html("h2", "", "What happened"),
    list(story, (sentence) => html("li", "", ...sentence.map(drawPhrase)), "ol"),
    ...(inserted.length ? [html("h2", "", "Inserted code"), list(inserted, drawInserted)] : []),
  );
}

function drawPhrase(phrase) {
  if (typeof phrase === "string") return phrase;
  if ("variable" in phrase) return button("", () => reveal(phrase.variable), state.report.variables[phrase.variable].name);
  if ("row" in phrase) return button("", () => visit(phrase.row), phrase.text);
  const spans = state.report.variables[state.chosen].parts[phrase.part];
  const node = button("", () => spans.length && visit(Math.floor(spans[0][0])), phrase.text);
  const outline = (part) => () => {
    state.part = part;
    draw();
  };
  node.onmouseenter = node.onfocus = outline(spans);
  node.onmouseleave = node.onblur = outline(null);
  return node;
}

/** Selects a variable, or none. The address then leads back to this view. */
function choose(id) {
  Object.assign(state, { chosen: id, part: null, visited: null });
  const address = new URLSearchParams({ function: state.report.name });
  if (id !== null) address.set("value", state.report.variables[id].name);
  history.replaceState(null, "", `#${address}`);
  drawStory();
  drawCostliest();
  document.querySelector("aside").scrollTop = 0;
  draw();
}

/** Selects a variable, and scrolls to its hottest inserted instruction, or else to its start. */
function reveal(id) {
  const { inserted, bars, lane } = state.report.variables[id];
  const view = $("view");
  const right = state.listing + (lane + 2) * state.lane;
  view.scrollLeft = Math.max(0, right - view.clientWidth);
  scrollToRow(inserted[0] ?? bars[0]?.from ?? 0);
  choose(id);
}

function visit(row) {
  state.visited = row;
  scrollToRow(row);
  draw();
}

function scrollToRow(row) {
  const view = $("view");
  const offset = row * ROW - view.scrollTop;
  if (offset < 0 || offset > view.clientHeight - 4 * ROW) view.scrollTop = row * ROW - view.clientHeight / 3;
}

function find(text) {
  const { byValue, blocks, rows } = state.report;
  const variable = byValue.get(text) ?? byValue.get(`%${text}`);
  const block = blocks.find((block) => labelOf(rows[block.row]) === text);
  if (variable !== undefined) reveal(variable);
  else if (block) visit(block.row);
  $("find").classList.toggle("missing", text !== "" && variable === undefined && !block);
}

function openFunction(number) {
  const report = JSON.parse(document.querySelectorAll("script.report")[number].textContent);
  report.byValue = new Map(report.variables.flatMap(({ values }, id) => values.map((value) => [value, id])));
  state.report = report;
  document.title = `${report.name} · regsplit explain`;
  $("name").textContent = $("name").title = report.name;
  $("functions").value = number;
  const instructions = counted(report.rows.filter((row) => "inst" in row).length, "instruction");
  $("totals").replaceChildren(...[instructions, ...tally(report.rows)].map((text) => html("span", "", text)));
  layOut();
  $("view").scrollTo(0, 0);
  choose(null);
}

function openAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  openFunction(Math.max(0, index.findIndex(({ name }) => name === address.get("function"))));
  find(address.get("value") ?? "");
}

index.forEach(({ name, traffic }, number) => $("functions").add(new Option(`${name} (${figure(traffic)}×)`, number)));
$("functions").hidden = index.length === 1;
$("functions").onchange = (event) => openFunction(Number(event.target.value));
$("find").oninput = (event) => find(event.target.value.trim());
$("view").onscroll = draw;
window.onresize = () => {
  layOut();
  draw();
};
window.onkeydown = (event) => event.key === "Escape" && choose(null);
window.onhashchange = openAddress;
openAddress();
