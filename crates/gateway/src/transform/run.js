// This is evaluated once in each script's context, and gives the function that runs the script.
// It takes and returns text, which is far quicker than building objects from Rust.
(() => {
  const { parse, stringify, rawJSON } = JSON;
  // A number loses digits above 2^53, so such an integer becomes a BigInt, and is written as it came.
  /** @type {(key: string, value: unknown, context?: any) => unknown} */
  const exact = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  /** @type {any} */ (BigInt.prototype).toJSON = function () {
    return rawJSON(this.toString());
  };
  const ignore = () => {};
  /** @type {any} */ (globalThis).console = { log: ignore, info: ignore, warn: ignore, error: ignore, debug: ignore };

  /** @param {() => unknown} load @param {string} fields @param {string} payload @param {boolean} hasLongNumbers */
  return (load, fields, payload, hasLongNumbers) => {
    const handler = load();
    if (typeof handler !== "function") return ["it does not define a function named handler"];
    if (!fields) return [];
    const webhook = parse(fields);
    webhook.payload = parse(payload, hasLongNumbers ? exact : undefined);
    const result = handler(webhook);
    if (result instanceof Promise) return ["handler must not be async"];
    if (typeof result !== "object" || result === null || Array.isArray(result)) {
      return ["handler must return the webhook"];
    }
    const { method, url, headers, cancel } = result;
    const body = cancel === true ? "null" : stringify(result.payload);
    if (body === undefined) return ["the webhook that it returned has no payload"];
    return ["", stringify({ method, url, headers, cancel }), body];
  };
})();
