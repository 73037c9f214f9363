// Cuts the text of a row into tokens, and those into lines. The font has one width, so the height of
// every row is known without drawing it.

const TOKEN = /[%@]?[\p{L}\p{N}_.$]+| +|./gsu;
const WIDE_CHARACTER = /[\u1100-\u115f\u2e80-\uffff]/g;
const INDENT = 4; // Of a continued line, in characters.

const textWidth = (text) => text.length + (text.match(WIDE_CHARACTER)?.length ?? 0);
/** In characters of the listing; a badge is set smaller. */
const badgeWidth = (badge) => Math.ceil(badge.length * 0.85 + 0.9);
const placeWidth = (operand) => (operand.place ? badgeWidth(operand.place) : 0);
const tokenWidth = (token) => textWidth(token.text) + placeWidth(token);
const isLink = (token) => "variable" in token || "row" in token;

const plainTokens = (text) => Array.from(text.matchAll(TOKEN), (match) => ({ text: match[0], at: match.index }));

/** No less than the width of a row on one line, and quick. A modified operand is written twice. */
const widthBound = ({ text, operands = [] }) =>
  operands.reduce((sum, operand) => sum + placeWidth(operand) * (operand.reads && operand.writes ? 2 : 1), textWidth(text));

/** The tokens of a row. One that names a value has its `variable` and `place`, and one that names a block its `row`. */
function tokensOf({ kind, text, operands = [] }) {
  const { byValue, byBlock } = state.report;
  const [resultsEnd, edgesStart, marksStart] = [text.indexOf(" = "), text.indexOf("-> "), text.search(/ ![a-z]/)];
  const results = Map.groupBy(operands.filter((operand) => operand.writes), (operand) => operand.value);
  const inputs = Map.groupBy(operands.filter((operand) => operand.reads || !operand.writes), (operand) => operand.value);
  // Operands come in the order of the text. The last of a name also serves any further appearances.
  const take = (queue) => (queue?.length > 1 ? queue.shift() : queue?.[0]);
  const tokens = plainTokens(text);
  for (const token of tokens) {
    token.isMark = marksStart >= 0 && token.at >= marksStart;
    const name = [token.text, token.text.split(".")[0]].find((name) => byValue.has(name));
    if (name) {
      const [own, other] = token.at < resultsEnd ? [results, inputs] : [inputs, results];
      const operand = take(own.get(name)) ?? take(other.get(name));
      // A fixed register is in the text already.
      const isSpelled = text.startsWith(`[${operand?.place}]`, token.at + token.text.length);
      token.variable = operand?.variable ?? byValue.get(name);
      if (!isSpelled) token.place = operand?.place;
    } else if (kind !== "block" && (token.text[0] === "%" || (edgesStart >= 0 && token.at > edgesStart && !token.isMark))) {
      const block = byBlock.get(token.text.replace("%", ""));
      if (block) token.row = block.row;
    }
  }
  return tokens;
}

/** Lines of at most `width` characters, broken at spaces where that is possible. */
function wrap(tokens, width) {
  const lines = [[]];
  let used = 0;
  const breakLine = () => {
    lines.push([]);
    used = INDENT;
  };
  const isSpace = (token) => token.text[0] === " ";
  tokens.forEach((token, position) => {
    if (position > 0 && isSpace(tokens[position - 1])) {
      let word = 0;
      for (let next = position; next < tokens.length && !isSpace(tokens[next]); next++) word += tokenWidth(tokens[next]);
      if (used + word > width && word <= width - INDENT) breakLine();
    }
    for (const piece of tokenWidth(token) > width - INDENT ? shred(token) : [token]) {
      if (used + tokenWidth(piece) > width && !isSpace(piece)) breakLine();
      used += tokenWidth(piece);
      if (used <= width || !isSpace(piece)) lines.at(-1).push(piece);
    }
  });
  return lines;
}

/** A token for each character of one that is longer than a line. The last keeps the badge. */
function shred(token) {
  const { place, ...bare } = token;
  let at = token.at;
  return [...token.text].map((text, n, all) => {
    at += text.length;
    return { ...(n + 1 < all.length ? bare : token), text, at: at - text.length };
  });
}
