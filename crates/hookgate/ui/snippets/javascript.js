import { lines, TOLERANCE_SECONDS } from "./plan.js";

/** @import { Piece, Place, Plan } from "./plan.js" */

/** @param {string} text */
const quote = (text) => JSON.stringify(text);

const SENT_AT = {
  seconds: "Number(timestamp) * 1000",
  milliseconds: "Number(timestamp)",
  rfc3339: "Date.parse(timestamp)",
};

/** @param {Place} place */
function read({ place, name }) {
  if (place === "header") return `headers.get(${quote(name)})`;
  if (place === "signature")
    return `entries.find((entry) => entry.startsWith(${quote(name)}))?.slice(${name.length})`;
  if (place === "form") return `new URLSearchParams(body.toString()).get(${quote(name)})`;
  return `json${name
    .split(".")
    .map((step) => `?.[${quote(step)}]`)
    .join("")}?.toString()`;
}

/** @param {Piece} piece */
function textOf(piece) {
  if ("text" in piece) return quote(piece.text);
  if ("header" in piece) return `headers.get(${quote(piece.header)}) ?? ""`;
  return piece.variable;
}

/** @param {Plan} plan */
const checkMac = ({ hash, prefix, encoding }) => [
  `  const mac = crypto.createHmac("${hash}", key).update(signed).digest("${encoding}");`,
  `  const expected = Buffer.from(${prefix && `${quote(prefix)} + `}mac);`,
  "  return entries",
  "    .map((entry) => Buffer.from(entry))",
  "    .some((given) => given.length === expected.length && crypto.timingSafeEqual(given, expected));",
];

/** @param {Plan} plan */
const checkWithPublicKey = ({ algorithm, prefix, encoding }) => [
  ...(algorithm === "ed25519"
    ? ['  const jwk = { kty: "OKP", crv: "Ed25519", x: key.toString("base64url") };']
    : [
        '  const [x, y] = [key.subarray(1, 33), key.subarray(33)].map((part) => part.toString("base64url"));',
        '  const jwk = { kty: "EC", crv: "P-256", x, y };',
      ]),
  '  const verifier = crypto.createPublicKey({ key: jwk, format: "jwk" });',
  "  return entries",
  `    .map((entry) => Buffer.from(entry.slice(${prefix.length}), "${encoding}"))`,
  `    .some((signature) => crypto.verify(${algorithm === "ed25519" ? "null" : '"sha256"'}, signed, verifier, signature));`,
];

/** @param {Plan} plan */
export function javascript(plan) {
  const { header, separator, hash, keyPrefix, keyEncoding, values, timeFormat, pieces } = plan;
  const given = hash ? "secret" : "publicKey";
  const bare = keyPrefix ? `${given}.replace(/^${keyPrefix}/, "")` : given;
  const signature = `headers.get(${quote(header)}) ?? ""`;
  return lines(
    'import crypto from "node:crypto";',
    "",
    `// In Express, behind express.raw({ type: "*/*" }): verify(${given}, req.headers, req.body)`,
    `export function verify(${given}, requestHeaders, body) {`,
    "  const headers = new Headers(requestHeaders);",
    `  const entries = ${separator ? `(${signature}).split(${quote(separator)})` : `[${signature}]`};`,
    values.some(([, { place }]) => place === "body") && [
      "  let json;",
      "  try {",
      "    json = JSON.parse(body);",
      "  } catch {",
      "    return false;",
      "  }",
    ],
    values.map(([name, place]) => `  const ${name} = ${read(place)} ?? "";`),
    timeFormat &&
      `  if (!(Math.abs(Date.now() - ${SENT_AT[timeFormat]}) <= ${TOLERANCE_SECONDS} * 1000)) return false;`,
    pieces.length > 1
      ? `  const signed = Buffer.concat([${pieces.map(textOf).join(", ")}].map((part) => Buffer.from(part)));`
      : "  const signed = Buffer.from(body);",
    `  const key = Buffer.from(${bare}${keyEncoding ? `, "${keyEncoding}"` : ""});`,
    hash ? checkMac(plan) : checkWithPublicKey(plan),
    "}",
  );
}
