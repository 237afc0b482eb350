import { lines, TOLERANCE_SECONDS } from "./plan.js";

/** @import { Piece, Place, Plan } from "./plan.js" */

/** In single quotes, nothing is read as a variable. @param {string} text */
const quote = (text) => `'${text.replace(/['\\]/g, "\\$&")}'`;

/** What DER puts before a P-256 point to make it a public key. */
const P256_HEAD = "3059301306072a8648ce3d020106082a8648ce3d030107034200";

/** @type {Record<string, (text: string) => string>} */
const DECODE = {
  hex: (text) => `(string) @hex2bin(${text})`,
  base64: (text) => `base64_decode(${text})`,
  base64url: (text) => `base64_decode(strtr(${text}, '-_', '+/'))`,
};
const ENCODED_MAC = {
  hex: "bin2hex($mac)",
  base64: "base64_encode($mac)",
  base64url: "rtrim(strtr(base64_encode($mac), '+/', '-_'), '=')",
};
const SENT_AT = {
  seconds: "(int) $timestamp",
  milliseconds: "intdiv((int) $timestamp, 1000)",
  rfc3339: "(int) strtotime(preg_replace('/\\.\\d+/', '', $timestamp))",
};

/** @param {[string, Place]} value */
function read([variable, { place, name }]) {
  if (place === "header") return [`    $${variable} = $headers[${quote(name)}] ?? '';`];
  if (place === "signature")
    return [
      `    $found = array_filter($entries, fn ($entry) => str_starts_with($entry, ${quote(name)}));`,
      `    $${variable} = substr((string) reset($found), ${name.length});`,
    ];
  const steps = (place === "form" ? [name] : name.split(".")).map((step) => `[${quote(step)}]`);
  return [
    place === "form" ? "    parse_str($body, $fields);" : "    $fields = json_decode($body, true);",
    `    $${variable} = (string) filter_var($fields${steps.join("")} ?? '');`,
  ];
}

/** @param {Piece} piece */
function textOf(piece) {
  if ("text" in piece) return quote(piece.text);
  if ("header" in piece) return `($headers[${quote(piece.header)}] ?? '')`;
  return `$${piece.variable}`;
}

/** The lines before the loop over the entries, those inside it, and the test of an entry. @param {Plan} plan @returns {[string[], string[], string]} */
function check({ hash, algorithm, prefix, encoding }) {
  if (hash) {
    const mac = `    $mac = hash_hmac('${hash}', $signed, $key, true);`;
    const expected = `    $expected = ${prefix && `${quote(prefix)} . `}${ENCODED_MAC[encoding]};`;
    return [[mac, expected], [], "hash_equals($expected, $entry)"];
  }
  const decode = [`        $signature = ${DECODE[encoding](`substr($entry, ${prefix.length})`)};`];
  if (algorithm === "ed25519")
    return [
      [],
      decode,
      "strlen($signature) === 64 && sodium_crypto_sign_verify_detached($signature, $signed, $key)",
    ];
  const pem = [
    `    $der = hex2bin('${P256_HEAD}') . $key;`,
    String.raw`    $pem = "-----BEGIN PUBLIC KEY-----\n" . chunk_split(base64_encode($der), 64) . "-----END PUBLIC KEY-----";`,
  ];
  return [pem, decode, "openssl_verify($signed, $signature, $pem, OPENSSL_ALGO_SHA256) === 1"];
}

/** @param {Plan} plan */
export function php(plan) {
  const { header, separator, hash, keyPrefix, keyEncoding, values, timeFormat, pieces } = plan;
  const given = hash ? "$secret" : "$publicKey";
  const bare = keyPrefix ? `preg_replace('/^${keyPrefix}/', '', ${given})` : given;
  const signature = `$headers[${quote(header)}] ?? ''`;
  const [before, inside, test] = check(plan);
  return lines(
    "<?php",
    "",
    `// Call it as verify(${given}, getallheaders(), file_get_contents('php://input'))`,
    `function verify(string ${given}, array $headers, string $body): bool`,
    "{",
    "    $headers = array_change_key_case($headers);",
    `    $entries = ${separator ? `explode(${quote(separator)}, ${signature})` : `[${signature}]`};`,
    values.flatMap(read),
    timeFormat && [
      `    if (abs(time() - ${SENT_AT[timeFormat]}) > ${TOLERANCE_SECONDS}) {`,
      "        return false;",
      "    }",
    ],
    `    $signed = ${pieces.map(textOf).join(" . ")};`,
    `    $key = ${keyEncoding ? DECODE[keyEncoding](bare) : bare};`,
    before,
    "    foreach ($entries as $entry) {",
    inside,
    `        if (${test}) {`,
    "            return true;",
    "        }",
    "    }",
    "    return false;",
    "}",
  );
}
