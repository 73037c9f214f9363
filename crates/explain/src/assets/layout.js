// Where everything is, in pixels. A row is as high as its lines of source and of code.

const LINE = 20;
const NUMBER_WIDTH = 44;
const PRESSURE_WIDTH = 52;
const CODE_PADDING = 18;
const CODE_WIDTHS = [400, 640];
const COLUMN_WIDTHS = [13, 64];
const CHART_MARGIN = 8;
const MIN_COLUMNS_IN_VIEW = 4;
const MAX_LOOP_BARS = 8;
const NOTE_CHARACTERS = 23; // Kept free beside a block's label, for its frequency.

const layout = {
  /** The widths of a character, of all that is left of the chart, and of a column in the chart. */
  character: 0,
  listing: 0,
  column: 0,
  /** Whether the code scrolls sideways with the chart, which it would otherwise cover. */
  isNarrow: false,
  /** How many characters fit in a line of code, and in a line of source. */
  codeCharacters: 0,
  sourceCharacters: 0,
  /** By row: where it starts, and how many lines of source stand above its code. */
  tops: null,
  leads: null,
};

const codeWidthOf = (row) => layout.codeCharacters - (row.kind === "block" ? NOTE_CHARACTERS : 0);
const codeLines = (row) => wrap(tokensOf(row), codeWidthOf(row));
const sourceText = (line) => `${sourcePosition(line)}  ${state.report.lines[line] ?? ""}`;
const sourceLines = (line) => wrap(plainTokens(sourceText(line)), layout.sourceCharacters);

/** Shares the width of the window between the code and the chart, and stacks the rows. */
function layOut() {
  const { rows, banks, blocks, columns } = state.report;
  const sample = $("rows").appendChild(html("span", "sample", "0".repeat(100)));
  layout.character = sample.getBoundingClientRect().width / 100;
  sample.remove();

  const depth = blocks.reduce((most, block) => Math.max(most, block.depth), 0);
  const loops = 4 + 5 * Math.min(depth, MAX_LOOP_BARS);
  const fixed = loops + NUMBER_WIDTH + banks.length * PRESSURE_WIDTH;
  const free = $("view").clientWidth - fixed - 2 * CHART_MARGIN;
  const longest = rows.reduce((most, row) => Math.max(most, widthBound(row)), 0);
  const wanted = Math.min(longest * layout.character + CODE_PADDING + 1, free - columns * (COLUMN_WIDTHS[0] + 2));
  const code = Math.floor(clamp(wanted, ...CODE_WIDTHS));
  layout.column = clamp(Math.floor((free - code) / columns), ...COLUMN_WIDTHS);
  layout.listing = fixed + code;
  layout.codeCharacters = Math.floor((code - CODE_PADDING) / layout.character);
  layout.sourceCharacters = Math.floor((code + banks.length * PRESSURE_WIDTH - CODE_PADDING) / layout.character);
  stackRows();

  const main = document.querySelector("main");
  const lengths = { character: layout.character, loops, code, listing: layout.listing };
  for (const name in lengths) main.style.setProperty(`--${name}`, `${lengths[name]}px`);
  layout.isNarrow = free - code < Math.min(columns, MIN_COLUMNS_IN_VIEW) * layout.column;
  main.classList.toggle("narrow", layout.isNarrow);
  $("sheet").style.height = `${layout.tops[rows.length] + LINE}px`;
  $("sheet").style.width = `${layout.listing + chartWidth()}px`;
  $("banks").replaceChildren(...banks.map((name) => html("span", "pressure", `${name} live`)));
}

function stackRows() {
  const { rows } = state.report;
  const [tops, leads] = [new Uint32Array(rows.length + 1), new Uint8Array(rows.length)];
  const [showsSource, heights] = [$("source").checked, new Map()];
  let line;
  rows.forEach((row, number) => {
    if (row.kind === "block") line = undefined;
    if (showsSource && row.line && row.line !== line) {
      line = row.line;
      if (!heights.has(line)) heights.set(line, sourceLines(line).length);
      leads[number] = heights.get(line);
    }
    const lines = widthBound(row) <= codeWidthOf(row) ? 1 : codeLines(row).length;
    tops[number + 1] = tops[number] + (leads[number] + lines) * LINE;
  });
  Object.assign(layout, { tops, leads });
}

const chartWidth = () => state.report.columns * layout.column + 2 * CHART_MARGIN;
const columnLeft = (column) => CHART_MARGIN + column * layout.column;

/** The row at `y`, or the nearest. */
const rowAt = (y) => partitionPoint(state.report.rows.length - 1, (row) => layout.tops[row + 1] <= y);

/** The pixel of a height in the chart: a whole number is the top of a row, and a half its first line of code. */
function pixelOf(height) {
  const row = Math.floor(height);
  return layout.tops[row] + (height > row ? (layout.leads[row] + 0.5) * LINE : 0);
}

/** The rows and the columns in view, each up to but without its `end`. */
function frameInView() {
  const { scrollTop, scrollLeft, clientHeight, clientWidth } = $("view");
  const left = layout.isNarrow ? scrollLeft - layout.listing : scrollLeft;
  const right = scrollLeft + clientWidth - layout.listing;
  const columnAt = (x) => clamp((x - CHART_MARGIN) / layout.column, 0, state.report.columns);
  return {
    top: scrollTop,
    bottom: scrollTop + clientHeight,
    first: rowAt(scrollTop),
    end: rowAt(scrollTop + clientHeight - 1) + 1,
    firstColumn: Math.floor(columnAt(left)),
    endColumn: Math.ceil(columnAt(right)),
  };
}

/** What is in view, in a form that outlasts a change of layout. */
function viewpoint() {
  const { scrollTop, scrollLeft } = $("view");
  const row = rowAt(scrollTop);
  return { row, offset: scrollTop - layout.tops[row], scrollLeft, cursor: state.cursor };
}

function returnTo({ row, offset, scrollLeft, cursor }) {
  state.cursor = state.report.rows[cursor] ? cursor : null;
  $("view").scrollTo(scrollLeft, layout.tops[row] + offset);
}

/** Brings a row into view. One that is `near` comes just inside the edge, and any other a third down. */
function scrollToRow(row, near = false) {
  const view = $("view");
  const [top, bottom] = [layout.tops[row], layout.tops[row + 1]];
  const margin = near ? 0 : 2 * LINE;
  if (top >= view.scrollTop + margin && bottom <= view.scrollTop + view.clientHeight - margin) return;
  view.scrollTop = near ? Math.min(top, Math.max(view.scrollTop, bottom - view.clientHeight)) : top - view.clientHeight / 3;
}

function scrollToColumn(column) {
  const view = $("view");
  if (layout.isNarrow) return;
  const least = layout.listing + columnLeft(column + 1) + CHART_MARGIN - view.clientWidth;
  view.scrollLeft = clamp(view.scrollLeft, least, columnLeft(column) - CHART_MARGIN);
}
