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
