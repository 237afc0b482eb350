// The code that the portal shows accepts a live delivery, and nothing else.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { openPortal, press, region, visit } from "./support/browser.js";
import { startGateway, startSite } from "./support/gateway.js";
import { LANGUAGES, runSnippet } from "./support/snippets.js";

const custom = (scheme) => ({ format: "custom", custom: { header: "X-Signature", ...scheme } });
const timed = { timestamp: "header:X-Time", signed_string: "{timestamp}.{body}" };

/** Each makes an endpoint's settings. */
const FORMATS = {
  nextpdf: () => ({ format: "nextpdf" }),
  standard: () => ({ format: "standard" }),
  "standard with Ed25519": () => ({
    format: "standard",
    secret: `whsk_${randomBytes(32).toString("base64")}`,
  }),
  svix: () => ({ format: "svix" }),
  "the body alone, in base64": () => custom({ encoding: "base64", algorithm: "hmac-sha1" }),
  "a time among the signatures": () =>
    custom({ ...timed, separator: ",", prefix: "v1=", timestamp: "signature:t=" }),
  "every placeholder, and text that needs escaping": () =>
    custom({
      algorithm: "hmac-sha512",
      encoding: "base64url",
      secret_encoding: "hex",
      prefix: `"'$x\\`,
      id: "header:X-Id",
      event_type: "header:X-Type",
      timestamp: "header:X-Time",
      timestamp_format: "milliseconds",
      signed_string: "{method} {url}\n{id}é😀\"'`$a\\?>{header:X-Type}{body}{timestamp}",
    }),
  "an id and a time in the body": () => ({
    ...custom({
      id: "body:items.0.id",
      timestamp: "body:at",
      timestamp_format: "rfc3339",
      signed_string: "{id}:{body}",
    }),
    envelope: false,
  }),
  Ed25519: () =>
    custom({ ...timed, algorithm: "ed25519", secret_encoding: "hex", timestamp_format: "rfc3339" }),
  ECDSA: () =>
    custom({
      algorithm: "ecdsa-p256-sha256",
      secret_encoding: "base64url",
      encoding: "base64",
      separator: ";",
      prefix: "s=",
    }),
};

const keyOf = ({ public_key, secret }) => public_key ?? secret;

/** Changes a character near a signature's end. The very last one may stand for bits that are unused. */
const altered = (text) => `${text.slice(0, -8)}${text.at(-8) === "1" ? "2" : "1"}${text.slice(-7)}`;

test("each format's snippet verifies a live delivery in every language", async (t) => {
  const [gateway, receiver] = [await startGateway(t, "--header-prefix", "X-Acme"), await startSite(t)];
  const page = await openPortal(t, await gateway.addPortal("acme"));
  const call = (method, route, body) => gateway.call(method, route, body, "acme");

  for (const [at, [name, settings]] of Object.entries(FORMATS).entries()) {
    await t.test(name, async () => {
      const make = (event) =>
        call("POST", "/endpoints", { url: `${receiver.url}/ok`, events: [event], ...settings() });
      const [endpoint, stranger] = [await make(`n${at}`), await make("never")];
      async function deliver() {
        const data = { at: new Date().toISOString(), items: [{ id: 7 }], note: "café", amount: 4200 };
        await gateway.deliver({ event_type: `n${at}`, data }, "acme");
        const { headers, body } = receiver.requests.pop();
        const capitals = Object.entries(headers).map(([name, value]) => [name.toUpperCase(), value]);
        return {
          key: keyOf(endpoint),
          headers: Object.fromEntries(capitals),
          body,
          now: Math.floor(Date.now() / 1000),
        };
      }
      const genuine = await deliver();
      const withSignatures = (change) => {
        const changed = Object.entries(genuine.headers).map(([name, value]) => [
          name,
          /SIGNATURE/.test(name) ? change(value) : value,
        ]);
        return { ...genuine, headers: Object.fromEntries(changed) };
      };
      const accepted = { genuine };
      const refused = {
        "another amount": { ...genuine, body: genuine.body.replace("4200", "4201") },
        "a space added": { ...genuine, body: `${genuine.body} ` },
        "no JSON": { ...genuine, body: "<" },
        "another endpoint's key": { ...genuine, key: keyOf(stranger) },
        "another signature": withSignatures(altered),
        "a cut signature": withSignatures((value) => value.slice(0, -9)),
        "an empty signature": withSignatures(() => ""),
        "no headers": { ...genuine, headers: {} },
      };
      (endpoint.custom && !endpoint.custom.timestamp ? accepted : refused)["an hour later"] = {
        ...genuine,
        now: genuine.now + 3600,
      };
      const rotated = await call("POST", `/endpoints/${endpoint.id}/rotate-secret`, {
        secret: settings().secret,
      });
      accepted["the old key in a rotation"] = await deliver();
      if (endpoint.custom ? endpoint.custom.separator : endpoint.format !== "nextpdf")
        accepted["the new key in a rotation"] = {
          ...accepted["the old key in a rotation"],
          key: keyOf(rotated),
        };

      const requests = { ...accepted, ...refused };
      const expected = Object.fromEntries(Object.keys(requests).map((name) => [name, name in accepted]));
      await visit(page, `/endpoints/${endpoint.id}`);
      const section = region(page, "Verify its webhooks");
      for (const language of LANGUAGES) {
        await press(section, language);
        const snippet = await section.locator("pre").textContent();
        assert.deepEqual(
          { language, ...(await runSnippet(language, snippet, requests)) },
          { language, ...expected },
        );
      }
    });
  }

  await page.reload();
  assert.match(await region(page, "Verify its webhooks").locator("pre").textContent(), /^<\?php/);
  assert.deepEqual(page.faults, []);
});
