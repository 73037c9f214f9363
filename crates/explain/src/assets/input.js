// What the mouse and the keys do. This script comes last, and starts the page.

const SIDEWAYS_STEP = 120; // Pixels.

function point(target) {
  if (target === state.pointed) return;
  state.pointed = target;
  draw();
}

const targetOf = (node) => targets.get(node?.closest?.("a")) ?? null;
const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

/** Runs the action for the key of `event`, if there is one. Any other key is left to the browser. */
function onKey(event, actions) {
  const action = actions[event.shiftKey && event.key.length > 1 ? `Shift+${event.key}` : event.key];
  if (!action || hasModifier(event) || event.isComposing) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

/** Moves the cursor to the row that `to` gives for the present one. A cursor out of view starts over. */
function moveCursor(to) {
  const { first, end } = frameInView();
  const isInView = state.cursor !== null && state.cursor >= first && state.cursor < end;
  state.cursor = clamp(to(isInView ? state.cursor : first, Number(isInView)), 0, state.report.rows.length - 1);
  state.link = 0;
  scrollToRow(state.cursor, true);
  draw();
}

function turnPage(direction) {
  const distance = direction * ($("view").clientHeight - 2 * LINE);
  moveCursor((row) => {
    $("view").scrollTop += distance;
    return rowAt(layout.tops[row] + distance) + Number(direction > 0 && layout.tops[row + 1] - layout.tops[row] > distance);
  });
}

const linksAtCursor = () => (state.cursor === null ? [] : tokensOf(state.report.rows[state.cursor]).filter(isLink));

function moveLink(step) {
  if (state.cursor === null) return moveCursor((row) => row);
  state.link = clamp(state.link + step, 0, Math.max(0, linksAtCursor().length - 1));
  draw();
  $("rows").querySelector(".active")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** Follows a value or a block in the listing or the chart, which lies in the row `here`. */
function follow({ variable, row }, here) {
  if (row !== undefined) return navigate({ variable: state.chosen, row });
  navigate({ variable, row: here }, { scrolls: false });
  scrollToColumn(state.report.variables[variable].column);
}

/** Goes to the next or the previous row in which the selected variable is, and round at the ends. */
function stepVariable(step) {
  const { rows } = state.report;
  if (state.chosen === null) return;
  for (let distance = 1; distance <= rows.length; distance++) {
    const row = (state.cursor + step * distance + rows.length) % rows.length;
    if (rows[row].operands?.some((operand) => operand.variable === state.chosen)) return show({ variable: state.chosen, row });
  }
}

/** Lays the listing out again, with the same row at the top. */
function reflow() {
  const view = viewpoint();
  layOut();
  returnTo({ ...view, offset: 0 });
  if (state.search) state.search = newSearch(state.search.text);
  drawFound();
  draw();
}

$("view").onscroll = () => {
  $("headings").scrollLeft = layout.isNarrow ? $("view").scrollLeft : 0;
  drawScrolled();
};

$("view").onclick = (event) => {
  if (!getSelection().isCollapsed && $("view").contains(getSelection().anchorNode)) return;
  const here = rowAt(event.clientY - $("sheet").getBoundingClientRect().top);
  const { variable, row } = event.target.closest("[data-variable], [data-row]")?.dataset ?? {};
  if (variable) follow({ variable: Number(variable) }, here);
  else if (row) follow({ row: Number(row) }, here);
  // Drawing would replace the text between the clicks of a double click.
  else if (event.target.closest("#chart, .number")) moveCursor(() => here);
};

$("view").onkeydown = (event) =>
  onKey(event, {
    ArrowUp: () => moveCursor((row, step) => row - step),
    ArrowDown: () => moveCursor((row, step) => row + step),
    PageUp: () => turnPage(-1),
    PageDown: () => turnPage(1),
    Home: () => moveCursor(() => 0),
    End: () => moveCursor(() => Infinity),
    ArrowLeft: () => moveLink(-1),
    ArrowRight: () => moveLink(1),
    "Shift+ArrowLeft": () => $("view").scrollBy(-SIDEWAYS_STEP, 0),
    "Shift+ArrowRight": () => $("view").scrollBy(SIDEWAYS_STEP, 0),
    Enter: () => linksAtCursor()[state.link] && follow(linksAtCursor()[state.link], state.cursor),
  });

$("costliest").onkeydown = (event) => {
  const entries = [...$("costliest").children];
  const by = (step) => () => {
    const node = entries[clamp(entries.indexOf(document.activeElement) + step, 0, entries.length - 1)];
    makeTabStop(node);
    node.focus();
  };
  const [page, all] = [SHORT_LIST, entries.length];
  const moves = { ArrowUp: by(-1), ArrowDown: by(1), PageUp: by(-page), PageDown: by(page), Home: by(-all), End: by(all) };
  onKey(event, { ...moves, " ": () => document.activeElement.click() });
};

const panel = document.querySelector("aside");
panel.onclick = (event) => {
  const target = targetOf(event.target);
  if (!target || hasModifier(event) || event.shiftKey) return;
  event.preventDefault();
  state.pointed = null;
  navigate({ variable: target.variable ?? state.chosen, row: target.row });
};
panel.onmousemove = (event) => point(targetOf(event.target));
panel.onmouseleave = () => point(null);
panel.addEventListener("focusin", (event) => point(targetOf(event.target)));
panel.addEventListener("focusout", () => point(null));

$("find").onfocus = () => (state.origin = viewpoint());
$("find").oninput = () => search($("find").value.trim());
$("find").onkeydown = (event) =>
  onKey(event, {
    Enter: () => {
      const { variable = state.chosen } = state.search ?? {};
      if (variable === state.chosen) return stepSearch(1);
      navigate({ variable, row: state.search.rows[state.search.at] }, { from: state.origin });
      state.origin = viewpoint();
    },
    "Shift+Enter": () => stepSearch(-1),
    Escape: () => {
      search(($("find").value = ""));
      $("view").focus();
    },
  });
$("previous").onclick = () => stepSearch(-1);
$("next").onclick = () => stepSearch(1);
$("source").onchange = reflow;
$("functions").onchange = () => navigate({}, { number: Number($("functions").value) });

window.onkeydown = (event) => {
  // These take letters themselves.
  if (event.target === $("find") || (event.target === $("functions") && event.key !== "/")) return;
  onKey(event, {
    "/": () => {
      $("find").focus();
      $("find").select();
    },
    n: () => stepVariable(1),
    p: () => stepVariable(-1),
    Escape: () => state.chosen !== null && navigate({ row: state.cursor }, { scrolls: false }),
  });
};
window.onresize = reflow;
window.onpopstate = openAddress;

const describe = ({ name, traffic }) => `${name}: ${traffic ? `${figure(traffic)} spills and reloads per call` : "no spills"}`;
index.forEach((entry, number) => $("functions").add(new Option(describe(entry), number)));
$("functions").hidden = index.length === 1;
history.scrollRestoration = "manual";
openAddress();
$("view").focus();
