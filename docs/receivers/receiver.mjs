// Receives webhooks in the `nextpdf` format.
//
// WEBHOOK_SECRET=... PORT=9000 node receiver.mjs
//
// During a rotation, give the new secret as WEBHOOK_NEXT_SECRET. Either one is then accepted.

import { Buffer } from "node:buffer";
import { createHmac, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { env, stdout } from "node:process";
import { buffer } from "node:stream/consumers";

const SECRETS = [env.WEBHOOK_SECRET ?? "", env.WEBHOOK_NEXT_SECRET ?? ""].filter(Boolean);
const TOLERANCE_SECONDS = 300;
const MAX_BODY_BYTES = 32 << 20;

/**
 * @param {string} secret
 * @param {string} timestamp
 * @param {string} signature
 * @param {Buffer} body The bytes as they arrived, before any JSON parser has seen them.
 * @returns {boolean}
 */
function verify(secret, timestamp, signature, body) {
  if (!/^\d{1,12}$/.test(timestamp)) return false;
  if (Math.abs(Date.now() / 1000 - Number(timestamp)) > TOLERANCE_SECONDS) return false;
  const mac = createHmac("sha256", secret).update(`${timestamp}.`).update(body).digest("hex");
  const expected = Buffer.from(`sha256=${mac}`);
  const given = Buffer.from(signature);
  return expected.length === given.length && timingSafeEqual(expected, given);
}

/**
 * @param {import("node:http").IncomingMessage} request
 * @returns {Promise<number>} The status to reply with.
 */
async function receive(request) {
  const length = request.headers["content-length"];
  if (length === undefined) return 411;
  if (Number(length) > MAX_BODY_BYTES) return 413;
  const body = await buffer(request);
  const timestamp = String(request.headers["x-nextpdf-timestamp"]);
  const signature = String(request.headers["x-nextpdf-signature"]);
  if (!SECRETS.some((secret) => verify(secret, timestamp, signature, body))) return 401;
  // The body is a message's JSON envelope, or a forwarded event as its provider sent it.
  // A delivery can arrive twice: skip an id that you have handled. This header is unsigned.
  stdout.write(`received ${String(request.headers["x-nextpdf-delivery-id"])}\n`);
  return 204;
}

if (!env.WEBHOOK_SECRET) throw new Error("WEBHOOK_SECRET is not set");
createServer((request, response) => {
  receive(request).then(
    (status) => response.writeHead(status).end(),
    () => response.writeHead(500).end(),
  );
}).listen(Number(env.PORT ?? 9000), "127.0.0.1");
