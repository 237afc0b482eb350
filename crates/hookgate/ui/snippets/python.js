import { lines, TOLERANCE_SECONDS } from "./plan.js";

/** @import { Piece, Place, Plan } from "./plan.js" */

/** A JSON string is also a Python string. @param {string} text */
const quote = (text) => JSON.stringify(text);

/** Python wants padding, and overlooks any that is too much. @type {Record<string, (text: string) => string>} */
const DECODE = {
  hex: (text) => `bytes.fromhex(${text})`,
  base64: (text) => `base64.b64decode(${text} + "==")`,
  base64url: (text) => `base64.urlsafe_b64decode(${text} + "==")`,
};
const ENCODED_MAC = {
  hex: "mac.hex().encode()",
  base64: "base64.b64encode(mac)",
  base64url: 'base64.urlsafe_b64encode(mac).rstrip(b"=")',
};
const SENT_AT = {
  seconds: "int(timestamp)",
  milliseconds: "int(timestamp) // 1000",
  rfc3339: "datetime.datetime.fromisoformat(timestamp).timestamp()",
};

/** @param {Place} place */
function read({ place, name }) {
  if (place === "header") return `headers[${quote(name)}]`;
  if (place === "signature")
    return `[e[${name.length}:] for e in entries if e.startswith(${quote(name)})][0]`;
  if (place === "form") return `urllib.parse.parse_qs(body.decode())[${quote(name)}][0]`;
  const steps = name.split(".").map((step) => `[${/^\d+$/.test(step) ? +step : quote(step)}]`);
  return `str(json.loads(body)${steps.join("")})`;
}

/** @param {string} name */
const variable = (name) => (name === "id" ? "webhook_id" : name);

/** @param {Piece} piece */
function bytesOf(piece) {
  if ("text" in piece)
    return /^[ -~]*$/.test(piece.text) ? `b${quote(piece.text)}` : `${quote(piece.text)}.encode()`;
  if ("header" in piece) return `headers[${quote(piece.header)}].encode()`;
  return piece.variable === "body" ? "body" : `${variable(piece.variable)}.encode()`;
}

/** @param {Plan} plan */
const checkMac = ({ hash, prefix, encoding }) => [
  `    mac = hmac.digest(key, signed, "${hash}")`,
  `    expected = ${prefix && `${bytesOf({ text: prefix })} + `}${ENCODED_MAC[encoding]}`,
  "    return any(hmac.compare_digest(entry.encode(), expected) for entry in entries)",
];

/** @param {Plan} plan */
const checkWithPublicKey = ({ algorithm, prefix, encoding }) => [
  algorithm === "ed25519"
    ? "    verifier = ed25519.Ed25519PublicKey.from_public_bytes(key)"
    : "    verifier = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), key)",
  "    for entry in entries:",
  "        try:",
  `            signature = ${DECODE[encoding](`entry.removeprefix(${quote(prefix)})`)}`,
  `            verifier.verify(signature, signed${algorithm === "ed25519" ? "" : ", ec.ECDSA(hashes.SHA256())"})`,
  "            return True",
  "        except (InvalidSignature, ValueError):",
  "            continue",
  "    return False",
];

/** @param {Plan} plan */
function imports({ hash, algorithm, encoding, keyEncoding, timeFormat, values }) {
  const needs = {
    base64: [encoding, keyEncoding].some((each) => each?.startsWith("base64")),
    datetime: timeFormat === "rfc3339",
    hmac: hash,
    json: values.some(([, { place }]) => place === "body"),
    time: timeFormat,
    "urllib.parse": values.some(([, { place }]) => place === "form"),
  };
  const standard = Object.entries(needs).flatMap(([name, isNeeded]) => (isNeeded ? `import ${name}` : []));
  if (hash) return standard;
  return [
    ...standard,
    "",
    "from cryptography.exceptions import InvalidSignature  # pip install cryptography",
    ...(algorithm === "ed25519" ? [] : ["from cryptography.hazmat.primitives import hashes"]),
    `from cryptography.hazmat.primitives.asymmetric import ${algorithm === "ed25519" ? "ed25519" : "ec"}`,
  ];
}

/** @param {Plan} plan */
export function python(plan) {
  const { header, separator, hash, keyPrefix, keyEncoding, values, timeFormat, pieces } = plan;
  const given = hash ? "secret" : "public_key";
  const bare = keyPrefix ? `${given}.removeprefix(${quote(keyPrefix)})` : given;
  const signature = `headers[${quote(header)}]`;
  return lines(
    imports(plan),
    "",
    "",
    `# In Flask: verify(${given}, request.headers, request.get_data())`,
    `def verify(${given}: str, headers, body: bytes) -> bool:`,
    "    headers = {name.lower(): value for name, value in headers.items()}",
    "    try:",
    `        entries = ${separator ? `${signature}.split(${quote(separator)})` : `[${signature}]`}`,
    values.map(([name, place]) => `        ${variable(name)} = ${read(place)}`),
    timeFormat && [
      `        if abs(int(time.time()) - ${SENT_AT[timeFormat]}) > ${TOLERANCE_SECONDS}:`,
      "            return False",
    ],
    `        signed = ${pieces.map(bytesOf).join(" + ")}`,
    "    except (LookupError, TypeError, ValueError):",
    "        return False",
    `    key = ${keyEncoding ? DECODE[keyEncoding](bare) : `${bare}.encode()`}`,
    hash ? checkMac(plan) : checkWithPublicKey(plan),
  );
}
