/**
 * Parses JSON without rounding 64-bit ids: they stay raw, and `JSON.stringify` writes them back as they came.
 * @param {string} text
 */
export function parseJson(text) {
  return JSON.parse(
    text,
    (/** @type {string} */ _key, /** @type {unknown} */ value, /** @type {{source?: string}=} */ context) => {
      const rounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
      return rounded && context?.source ? JSON.rawJSON(context.source) : value;
    },
  );
}

/** @param {unknown} value */
export const indented = (value) => JSON.stringify(value, null, 2);
