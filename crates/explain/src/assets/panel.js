// The panel beside the listing: the costliest spills, and the story of the selected value.
// Its links lead to a `target`: a `row`, a `variable`, some `spans` of one, or several of these.

const SHORT_LIST = 5;
const KINDS = ["spill", "reload", "move", "remat"];

/** The target of each link and entry. */
const targets = new WeakMap();
/** The lists that the user has opened. They stay open from one value to the next. */
const expanded = new Set();

/** `2 spills`, `1 reload`, for some rows. */
function tally(rows) {
  const counts = KINDS.map((kind) => [rows.filter((row) => row.kind === kind).length, kind]);
  return counts.filter(([n]) => n).map(([n, noun]) => counted(n, noun).replace(" ", "\u00a0"));
}

const tallyOf = (numbers = []) => tally(numbers.map((number) => state.report.rows[number])).join(", ");

function link(className, target, ...children) {
  const node = html("a", className, ...children);
  node.href = addressOf({ variable: target.variable ?? state.chosen, row: target.row });
  targets.set(node, target);
  return node;
}

function entry(className, target, name, detail, runs) {
  const cells = [html("span", "name", name), html("span", "detail", detail), html("span", "figure", runs ? `${figure(runs)}×` : "")];
  return link(`entry ${className}`, target, ...cells);
}

const drawSentence = (tag, className, sentence) =>
  html(tag, className, ...sentence.map((phrase) => (typeof phrase === "string" ? phrase : link("", phrase, phrase.text))));

/** A heading and the first few of `items`, with a button for the rest. */
function section(id, heading, items, drawItem, tag = "div") {
  if (!items?.length) return [];
  const list = Object.assign(html(tag, ""), { id });
  const toggle = html("button", "more");
  const drawItems = () => {
    const isOpen = expanded.has(id);
    list.replaceChildren();
    fill(list, (isOpen ? items : items.slice(0, SHORT_LIST)).map(drawItem));
    Object.assign(toggle, { textContent: isOpen ? "Show fewer" : `Show all ${NUMBERS.format(items.length)}`, ariaExpanded: isOpen });
  };
  toggle.onclick = () => {
    if (!expanded.delete(id)) expanded.add(id);
    drawItems();
  };
  drawItems();
  return [html("div", "heading", html("h2", "", heading), ...(items.length > SHORT_LIST ? [toggle] : [])), list];
}

function drawCostliest() {
  const { costliest, variables } = state.report;
  const drawItem = (variable) => {
    const { name, inserted, traffic, anchor } = variables[variable];
    const node = entry("", { variable, row: anchor }, name, tallyOf(inserted), traffic);
    return Object.assign(node, { role: "option", tabIndex: -1 });
  };
  const hadFocus = $("costliest").contains(document.activeElement);
  $("costliest-heading").textContent = costliest.length ? `Costliest spills (${NUMBERS.format(costliest.length)})` : "Nothing was spilled";
  $("costliest").replaceChildren();
  fill($("costliest"), costliest.map(drawItem)).scrollTop = 0;
  makeTabStop($("costliest").firstChild);
  if (hadFocus) ($("costliest").firstChild ?? $("view")).focus();
}

/** The list of spills is one stop for Tab, and the arrows move within it. */
function makeTabStop(node) {
  $("costliest").querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  node?.setAttribute("tabindex", 0);
}

function markCostliest() {
  $("costliest").querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  const node = $("costliest").children[state.report.costliest.indexOf(state.chosen)];
  if (!node) return;
  node.ariaSelected = true;
  node.scrollIntoView({ block: "nearest" });
  makeTabStop(node);
}

function drawStory() {
  const hadFocus = $("story").contains(document.activeElement);
  const variable = state.report.variables[state.chosen];
  $("story").replaceChildren(...(variable ? storyOf(variable) : help()));
  $("story").scrollTop = 0;
  if (hadFocus) ($("story").querySelector("h3") ?? $("view")).focus();
}

function storyOf({ name, values, cause, holders, summary, parts, inserted, decisions }) {
  const drawPart = ({ place, extent, spans, row, inserted, runs }) =>
    entry("part", { row, spans }, place, [extent, tallyOf(inserted)].filter(Boolean).join(": "), runs);
  const drawInserted = (row) => {
    const { kind, line } = state.report.rows[row];
    return entry(kind, { row }, kind, `in ${blockOf(row).name}${line ? `, ${sourcePosition(line)}` : ""}`, blockOf(row).frequency);
  };
  return [
    Object.assign(html("h3", "", name), { tabIndex: -1 }),
    ...(cause ? [Object.assign(drawSentence("p", "", cause), { id: "cause" })] : []),
    ...(holders ? [disclosure("holders", "Who held the registers", holders.map((holder) => drawSentence("li", "", holder)))] : []),
    Object.assign(drawSentence("p", cause ? "hint" : "", summary), { id: "summary" }),
    ...section("parts", "Parts, costliest first", parts, drawPart),
    ...section("inserted", "Inserted code, hottest first", inserted, drawInserted),
    ...section("decisions", "Decisions, in order", decisions, (sentence) => drawSentence("li", "", sentence), "ol"),
    ...section("coalesced", "Coalesced with", values.filter((value) => value !== name), (value) => `${value} `, "p"),
  ];
}

function disclosure(id, heading, items) {
  const node = html("details", "", html("summary", "", heading), fill(html("ul", ""), items));
  node.ontoggle = () => (node.open ? expanded.add(id) : expanded.delete(id));
  return Object.assign(node, { id, open: expanded.has(id) });
}

function help() {
  const keys = [
    ["/", "Find; Enter steps through the matches"],
    ["↑ ↓", "Move through the listing, or the list above"],
    ["← →", "Pick a value or a block in the row"],
    ["Enter", "Select it"],
    ["n p", "Next or previous row of the selected value"],
    ["Shift ← →", "Scroll the chart sideways"],
    ["Esc", "Select nothing"],
  ];
  return [
    html("p", "", "Select a value in the code, the chart or the list above to read its story."),
    html("dl", "hint", ...keys.flatMap(([key, effect]) => [html("dt", "", key), html("dd", "", effect)])),
  ];
}
