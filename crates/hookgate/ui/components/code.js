// Payloads, replies, commands and secrets: text to read and copy.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { indentedText } from "../lib/json.js";
import { copyButton } from "./button.js";

/** A body may have 25 MiB, and laying that out would freeze the tab. */
export const MAX_SHOWN = 50_000;
const JSON_STRING = /("(?:[^"\\]|\\.)*":?)/;

/** @param {string} text @param {Child} shown */
export const code = (text, shown = text) => h("div.code", h("pre", { tabindex: 0 }, shown), copyButton(text));

/** A body, indented if it is JSON. Copying gives the text as it was sent. @param {string} text */
export function body(text) {
  if (text.length <= MAX_SHOWN) return code(text, highlighted(text));
  const note = `The first ${number(MAX_SHOWN)} of ${number(text.length)} characters. Copy takes them all.`;
  return [code(text, text.slice(0, MAX_SHOWN)), h("p.hint", note)];
}

/** @param {string} text */
function highlighted(text) {
  try {
    JSON.parse(text);
    const pieces = indentedText(text).split(JSON_STRING);
    return pieces.map((piece, at) =>
      at % 2 ? h(piece.endsWith(":") ? "span.name" : "span.string", piece) : piece,
    );
  } catch {
    return text;
  }
}

/** The fields of a form or a query, decoded, in the order sent. @param {string} text */
export const formFields = (text) => namedLines([...new URLSearchParams(text.slice(0, MAX_SHOWN))]);

/** @param {Record<string, string>} headers @param {string} [firstLine] */
export const headerLines = (headers, firstLine) => namedLines(Object.entries(headers), firstLine);

/** @param {[string, string][]} pairs @param {string} [firstLine] */
function namedLines(pairs, firstLine) {
  const lines = pairs.map(([name, value]) => [h("span.name", `${name}: `), value, "\n"]);
  return h("div.code", h("pre", { tabindex: 0 }, firstLine && h("strong", firstLine, "\n"), lines));
}
