// What the pages say about secrets and keys is what then happens.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import { press, sees, signIn, submit, takeSecret, visit } from "./support/browser.js";
import { sendEvent, startGateway, startSite } from "./support/gateway.js";

function isSignedWith({ headers, body }, secret) {
  const mac = createHmac("sha256", secret).update(`${headers["x-nextpdf-timestamp"]}.${body}`);
  return headers["x-nextpdf-signature"] === `sha256=${mac.digest("hex")}`;
}

test("a rotation says which secret signs until when, and ending it ends every earlier one", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const { secret: first } = await gateway.call("POST", "/endpoints", {
    id: "shop",
    url: `${receiver.url}/ok`,
  });
  const page = await signIn(t, gateway, gateway.adminKey, { locale: "en-US", timezoneId: "UTC" });
  async function signs(secret) {
    await gateway.call("POST", "/endpoints/shop/test", {});
    return isSignedWith(receiver.requests.at(-1), secret);
  }
  async function rotate(overlap, promise) {
    await press(page, "Rotate secret");
    await page.getByLabel("Keep the old secret").selectOption(overlap);
    await sees(page.getByRole("dialog"), promise);
    await submit(page, "Rotate");
    return takeSecret(page, "Signing secret");
  }
  await visit(page, "/endpoints/shop");
  await rotate("A week", "The old secret goes on signing until");
  const { overlap_until } = await gateway.call("GET", "/endpoints/shop");
  const day = new Date(overlap_until).toLocaleDateString("en-US", { dateStyle: "medium", timeZone: "UTC" });
  await sees(page.locator("main .notice"), `goes on signing until ${day}`);
  const third = await rotate("An hour", `goes on signing until ${day}`);
  assert.ok(await signs(first));

  await press(page, "End the overlap");
  await submit(page, "Save", { Secret: third });
  await page.locator("main .notice").waitFor({ state: "detached" });
  assert.ok(await signs(third));

  await rotate("An hour", "The old secret goes on signing");
  await sees(page.locator("main .notice"), "goes on signing");
  await rotate("A day", /before it goes on signing until .* Then the one from that rotation signs until/);
  assert.ok(await signs(third));
  assert.ok(await signs(await rotate("Not at all", "Every earlier one ends")));
  await press(page, "Edit");
  await page.getByText("More options").click();
  await submit(page, "Save", { Secret: "a-secret-of-my-own-choosing-1234" });
  await sees(page, "Endpoint saved");
  assert.ok(await signs("a-secret-of-my-own-choosing-1234"));
  assert.deepEqual(page.faults, []);
});

test("a standard endpoint signs with both secrets, and a source accepts both, as their pages say", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { id: "shop", url: receiver.url, format: "standard" });
  const source = await gateway.call("POST", "/sources", { name: "Shop", secret: "old" });
  const page = await signIn(t, gateway);
  await visit(page, "/endpoints/shop");
  await press(page, "Rotate secret");
  await submit(page, "Rotate");
  await sees(page.getByRole("dialog", { name: "Signing secret" }), "both sign until");
  await gateway.call("POST", "/endpoints/shop/test", {});
  assert.equal(receiver.requests[0].headers["webhook-signature"].split(" ").length, 2);

  await visit(page, `/sources/${source.id}`);
  await press(page, "Rotate secret");
  await submit(page, "Rotate", { "New secret": "new" });
  await sees(page.locator("main .notice"), "Earlier secrets are accepted");
  const send = (secret, event_id) => sendEvent(source.url, secret, { event_id, event_type: "x" });
  assert.equal((await send("old", "1")).status, "processed");
  await press(page, "End the overlap");
  await submit(page, "Save", { Secret: "new" });
  await sees(page, "Secret saved");
  assert.deepEqual([(await send("old", "2")).status, (await send("new", "3")).status], [401, "processed"]);
});

test("the list shows who made a key, and revoking the maker ends it unless it is kept", async (t) => {
  const gateway = await startGateway(t);
  const page = await signIn(t, gateway);
  for (const keep of [false, true]) {
    const { key } = await gateway.call("POST", "/keys", { scope: "manage", name: "Maker" });
    const body = JSON.stringify({ scope: "read", name: "Made" });
    await fetch(`${gateway.url}/keys`, { method: "POST", headers: { Authorization: `Bearer ${key}` }, body });
    await visit(page, `/keys?round=${keep}`);
    await sees(page.getByRole("row", { name: /^Made key_\w+ read/ }), "Maker");
    const maker = page.getByRole("row", { name: /^Maker key_\w+ manage The admin/ });
    await press(maker, "Revoke");
    await page.getByLabel("Keep the keys that it made").setChecked(keep);
    await submit(page, "Revoke");
    await maker.waitFor({ state: "detached" });
    assert.equal((await gateway.call("GET", "/keys")).count, Number(keep));
  }
});

test("a read key sees only the origin of an endpoint's URL", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const { id } = await gateway.call("POST", "/endpoints", { url: `${receiver.url}/T0KEN` });
  const [delivery] = (await gateway.deliver({ event_type: "x", data: {} })).deliveries;
  const page = await signIn(t, gateway, (await gateway.call("POST", "/keys", { scope: "read" })).key);
  for (const route of ["/endpoints", `/endpoints/${id}`, `/deliveries/${delivery.id}`, "/overview"]) {
    await visit(page, route);
    await sees(page, "/[hidden]");
    assert.doesNotMatch(await page.content(), /T0KEN/, route);
  }
});
