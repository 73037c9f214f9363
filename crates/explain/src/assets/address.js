// The part of the address after `#`, which holds a selection: `function=f&value=sum&row=12`.

const index = JSON.parse($("index").textContent);

function addressOf({ variable = null, row = null }) {
  const { name, variables } = state.report;
  const fields = { function: name, value: variables[variable]?.name.replace(/^%/, ""), row };
  const given = Object.entries(fields).filter(([, value]) => value !== null && value !== undefined);
  return `#${given.map(([key, value]) => `${key}=${encodeURIComponent(value)}`).join("&")}`;
}

/** The fields of the address, as they are written. */
function addressFields() {
  return Object.fromEntries(location.hash.slice(1).split("&").map((field) => field.split(/=(.*)/s, 2)));
}

function unescaped(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function functionNamed(field) {
  const names = [unescaped(field), field, unescaped(field).replace(/^@/, "")];
  return names.map((name) => index.findIndex((entry) => entry.name === name)).find((number) => number >= 0);
}

/**
 * A value may be written as the page spells it, or without its `%`. So `%256` is the value of that
 * name, and never an escaped `%6`; but `%25sum` is an escaped `%sum`.
 */
function variableNamed(field) {
  const plain = unescaped(field);
  const names = /^%\d+$/.test(field) ? [field] : [field[0] + unescaped(field.slice(1)), plain, `%${plain}`];
  return names.map((name) => state.report.byValue.get(name)).find((id) => id !== undefined);
}
