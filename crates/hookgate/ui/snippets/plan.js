// What a receiver must do to verify an endpoint's webhooks, in no particular language. Every format is first
// put in the terms of a `custom` description, so that the snippets need to know only those.

/** Where a value is: in a header, an entry of the signature's header, the JSON body or a form. @typedef {{ place: string, name: string }} Place */
/** A part of the signed string: text, or the name of a variable, or a header. @typedef {{ text: string } | { variable: string } | { header: string }} Piece */
/** @typedef {ReturnType<typeof planOf>} Plan */

export const TOLERANCE_SECONDS = 300;

/** @param {Endpoint} endpoint @param {string} headerPrefix @returns {Partial<Scheme> & { keyPrefix?: string }} */
function describe({ format, custom, public_key }, headerPrefix) {
  if (format === "custom") return custom ?? {};
  if (format === "nextpdf")
    return {
      header: `${headerPrefix}-Signature`,
      prefix: "sha256=",
      timestamp: `header:${headerPrefix}-Timestamp`,
      signed_string: "{timestamp}.{body}",
    };
  const family = format === "svix" ? "svix" : "webhook";
  return {
    header: `${family}-signature`,
    separator: " ",
    encoding: "base64",
    secret_encoding: "base64",
    id: `header:${family}-id`,
    timestamp: `header:${family}-timestamp`,
    signed_string: "{id}.{timestamp}.{body}",
    ...(public_key
      ? { prefix: "v1a,", algorithm: "ed25519", keyPrefix: "whpk_" }
      : { prefix: "v1,", keyPrefix: "whsec_" }),
  };
}

/** @param {string} location @returns {Place} */
function placeOf(location) {
  const [place, name] = location.split(/:(.*)/s);
  return { place, name: place === "header" ? name.toLowerCase() : name };
}

/** @param {string} template @param {string} url @returns {Piece[]} */
function piecesOf(template, url) {
  /** @type {Record<string, string>} */
  const constants = { url, method: "POST" };
  return template.split(/\{([^}]*)\}/).flatMap(
    /** @returns {Piece[]} */ (part, at) => {
      if (at % 2 === 0) return part ? [{ text: part }] : [];
      if (part in constants) return [{ text: constants[part] }];
      return [part.startsWith("header:") ? { header: placeOf(part).name } : { variable: part }];
    },
  );
}

/** @param {Endpoint} endpoint @param {string} headerPrefix */
export function planOf(endpoint, headerPrefix) {
  const scheme = describe(endpoint, headerPrefix);
  const signed = scheme.signed_string ?? "{body}";
  const algorithm = scheme.algorithm ?? "hmac-sha256";
  /** The values to read from the request, by the names of their variables. @type {[string, Place][]} */
  const values = [];
  if (signed.includes("{id}")) values.push(["id", placeOf(`${scheme.id}`)]);
  if (scheme.timestamp) values.push(["timestamp", placeOf(scheme.timestamp)]);
  return {
    header: (scheme.header ?? "").toLowerCase(),
    separator: scheme.separator,
    prefix: scheme.prefix ?? "",
    encoding: scheme.encoding ?? "hex",
    algorithm,
    /** The HMAC's hash function, or nothing for a public key. */
    hash: /^hmac-(.*)/.exec(algorithm)?.[1],
    keyPrefix: scheme.keyPrefix,
    keyEncoding: scheme.secret_encoding,
    values,
    timeFormat: scheme.timestamp ? (scheme.timestamp_format ?? "seconds") : null,
    pieces: piecesOf(signed, endpoint.url ?? ""),
  };
}

/** Joins lines, and leaves out those that do not apply. @param {...(string | false | null | undefined | string[])} parts */
export const lines = (...parts) =>
  `${parts
    .flat()
    .filter((part) => typeof part === "string")
    .join("\n")}\n`;
