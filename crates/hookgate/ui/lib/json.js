/**
 * Parses JSON. A number that is kept stays raw, and `JSON.stringify` writes it back as it came.
 * @param {string} text @param {(value: number) => boolean} keep
 */
function parse(text, keep) {
  return JSON.parse(
    text,
    (/** @type {string} */ _key, /** @type {unknown} */ value, /** @type {{source?: string}=} */ context) =>
      typeof value === "number" && keep(value) && context?.source ? JSON.rawJSON(context.source) : value,
  );
}

/** For replies to compute with. Only 64-bit ids stay raw, since they would be rounded. @param {string} text */
export const parseJson = (text) => parse(text, (value) => Math.abs(value) > Number.MAX_SAFE_INTEGER);

/** For payloads, in which `1.10` must not become `1.1`. @param {string} text */
export const parsePayload = (text) => parse(text, () => true);

/** @param {unknown} value */
export const indented = (value) => JSON.stringify(value, null, 2);

/** The punctuation of JSON text that lies outside its strings, with its place. @param {string} text */
function* punctuation(text) {
  let inString = false;
  for (const { 0: mark, index } of text.matchAll(/\\.|["{}[\],:]/g)) {
    if (mark === '"') inString = !inString;
    else if (!inString) yield { mark, index };
  }
}

/** Indents JSON as text, since parsing would reorder keys that are numbers and drop repeated ones. @param {string} text */
export function indentedText(text) {
  let [result, from, depth, justOpened] = ["", 0, 0, false];
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 40))}`;
  for (const { mark, index } of punctuation(text)) {
    const value = text.slice(from, index).trim();
    const [opens, closes] = ["{[".includes(mark), "}]".includes(mark)];
    const isEmpty = justOpened && closes && !value;
    if (justOpened && !isEmpty) result += newLine();
    depth += Number(opens) - Number(closes);
    result += value + (closes && !isEmpty ? newLine() : "") + mark;
    result += mark === "," ? newLine() : mark === ":" ? " " : "";
    [from, justOpened] = [index + 1, opens];
  }
  return result + text.slice(from).trim();
}

/** The text of one member of a JSON object, exactly as it is written. @param {string} text @param {string} name */
export function memberText(text, name) {
  let [depth, from, found] = [0, 0, false];
  for (const { mark, index } of punctuation(text)) {
    if (depth === 1 && found && ",}".includes(mark)) return text.slice(from, index);
    if (depth === 1 && mark === ":") found = text.slice(from, index).trim() === JSON.stringify(name);
    if (!found || (mark === ":" && depth === 1)) from = index + 1;
    depth += Number("{[".includes(mark)) - Number("}]".includes(mark));
  }
  return "";
}
