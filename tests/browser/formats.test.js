// The endpoint form's formats, schedules and channels do what they say.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import { verify as verifyGitHub } from "@octokit/webhooks-methods";
import Stripe from "stripe";
import { Webhook } from "svix";
import { press, region, sees, signIn, submit, takeSecret, visit } from "./support/browser.js";
import { startGateway, startSite } from "./support/gateway.js";

/** Each says whether a request is genuine, as that sender's customers would check it. */
const VERIFIERS = {
  Svix: ({ body, headers }, secret) => (new Webhook(secret).verify(body, headers), true),
  "Stripe’s scheme": ({ body, headers }, secret) =>
    Stripe.webhooks.signature.verifyHeader(body, headers["stripe-signature"], secret, 300),
  "GitHub’s scheme": ({ body, headers }, secret) =>
    verifyGitHub(secret, body, headers["x-hub-signature-256"]),
  "Shopify’s scheme": ({ body, headers }, secret) =>
    headers["x-shopify-hmac-sha256"] === createHmac("sha256", secret).update(body).digest("base64"),
};

test("the Svix format and each preset send the data alone, signed as their verifiers expect", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const page = await signIn(t, gateway);
  for (const [at, [name, verify]] of Object.entries(VERIFIERS).entries()) {
    await visit(page, "/endpoints");
    await press(page, "New endpoint");
    await page.getByText("More options").click();
    await page.getByLabel("Signature format").selectOption(name === "Svix" ? name : "Custom");
    if (name !== "Svix") await page.getByLabel("Start from").selectOption(name);
    await submit(page, "Create endpoint", { URL: `${receiver.url}/ok`, "Event types": `n${at}` });
    const secret = await takeSecret(page, "Signing secret");
    await sees(region(page, "Settings"), "The data alone");
    await gateway.deliver({ event_type: `n${at}`, data: { id: at } });
    const request = receiver.requests.pop();
    assert.deepEqual([request.body, await verify(request, secret)], [`{"id":${at}}`, true], name);
  }

  // Shopify's header has room for one signature.
  await press(page, "Rotate secret");
  await sees(page.getByRole("dialog"), "The old secret goes on signing");
  await press(page, "Cancel");
  await press(page, "Edit");
  await page.getByText("More options").click();
  await page.getByLabel("Signature format").selectOption("NextPDF");
  await page.getByLabel("Body").selectOption("The data in an envelope");
  await submit(page, "Save");
  await sees(region(page, "Settings"), "NextPDF");
  await gateway.deliver({ event_type: "n3", data: {} });
  assert.equal(JSON.parse(receiver.requests.pop().body).event_type, "n3");
  assert.deepEqual(page.faults, []);
});

test("a schedule is written out or named, and channels and metadata are kept", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { id: "shop", url: receiver.url });
  const page = await signIn(t, gateway);
  await visit(page, "/endpoints/shop");
  async function edit(retries, values) {
    await press(page, "Edit");
    await page.getByText("More options").click();
    await page.getByLabel("Retries").selectOption(retries);
    await submit(page, "Save", values);
  }
  await edit("written", { Waits: "5s, soon" });
  await sees(page.getByRole("alert"), "“soon” is not a time");
  await submit(page, "Save", { Waits: "0.5, 90s, 5m 2h", Channels: "eu", Metadata: '{"plan": "team"}' });
  await sees(region(page, "Settings"), "5 attempts over 2.1 h, 0.5 s to 2 h apart");
  await sees(region(page, "Settings"), "plan: team");
  const { retry, channels, metadata } = await gateway.call("GET", "/endpoints/shop");
  assert.deepEqual(
    [retry, channels, metadata],
    [{ delays_seconds: [0.5, 90, 300, 7200] }, ["eu"], { plan: "team" }],
  );

  await edit("svix", { Channels: "", Metadata: "" });
  await sees(region(page, "Settings"), "8 attempts over 28 hours");
  const cleared = await gateway.call("GET", "/endpoints/shop");
  assert.deepEqual([cleared.retry, cleared.channels, cleared.metadata], ["svix", [], {}]);
  assert.deepEqual(page.faults, []);
});
