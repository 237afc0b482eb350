// The audit log, keys with less power, and erasure.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  follow,
  hasStatus,
  openPortal,
  pick,
  press,
  region,
  rowsOf,
  sees,
  signIn,
  submit,
  takeSecret,
  titled,
  visit,
} from "./support/browser.js";
import { sendEvent, startGateway, startSite } from "./support/gateway.js";
import { startSample } from "./support/sample.js";

test("an object's page and the audit log say who changed what, without secrets", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const link = await gateway.addPortal("acme");
  await gateway.call("POST", "/endpoints", { id: "shop", url: receiver.url, description: "Old" }, "acme");
  const customer = await openPortal(t, link);
  await follow(customer, "shop");
  await press(customer, "Edit");
  await customer.getByText("More options").click();
  await submit(customer, "Save", { Description: "<b>New</b>", Secret: "a-secret-of-my-own-choosing-1234" });
  await sees(customer, "Endpoint saved");
  assert.equal(await region(customer, "History").count(), 0);

  const page = await signIn(t, gateway);
  await visit(page, "/endpoints/shop?tenant=acme");
  const change = await rowsOf(region(page, "History")).first().innerText();
  for (const text of ["endpoint.updated", "portal link", '"Old" → "<b>New</b>"', "the value is secret"])
    assert.ok(change.includes(text), `${text} in ${change}`);
  await follow(page, "All changes");
  await titled(page, "Audit log");
  assert.deepEqual(await rowsOf(page).locator("td:first-child").allTextContents(), [
    "endpoint.updated",
    "endpoint.created",
  ]);
  assert.doesNotMatch(await page.content(), /my-own-choosing/);
  await visit(page, "/audit?tenant=acme");
  await pick(page, "Action", "portal");
  await rowsOf(page).nth(1).waitFor({ state: "detached" });
  await sees(rowsOf(page), "portal_link.created");
  assert.deepEqual([page.faults, customer.faults], [[], []]);
});

test("a support key expires, shows its last use, and is offered only what sends again", async (t) => {
  const { gateway, call, consolePages } = await startSample(t);
  const admin = await signIn(t, gateway, gateway.adminKey, { timezoneId: "Asia/Tokyo" });
  await visit(admin, "/keys?tenant=acme");
  await press(admin, "New key");
  await admin.getByLabel("Scope").selectOption("support");
  await submit(admin, "Create key", { Name: "Helpdesk", Expires: "2099-01-01T09:00" });
  const page = await signIn(t, gateway, await takeSecret(admin, "Your new key"));
  const [key] = (await call("GET", "/keys?order=desc")).keys;
  assert.equal(Date.parse(key.expires_at), Date.UTC(2099, 0, 1));

  const offered = new Set();
  // A search tries its text as an id, and the browser logs the 404.
  for (const route of consolePages.filter((each) => !each.startsWith("/search"))) {
    await visit(page, route);
    for (const label of await page.locator("main").getByRole("button").allTextContents()) offered.add(label);
  }
  for (const reading of ["Copy", "Export", "Download body", "Python", "JavaScript", "PHP"])
    offered.delete(reading);
  // Pause is the live tail's.
  assert.deepEqual([...offered].sort(), [
    "Cancel delivery",
    "Forward again",
    "Pause",
    "Recover",
    "Recover events",
    "Replay",
    "Replay all",
    "Send a test",
    "Send an example",
    "Send now",
  ]);
  await visit(
    page,
    consolePages.find((route) => route.startsWith("/events/")),
  );
  await press(page, "Forward again");
  await sees(page, "1 delivery queued");
  await visit(page, "/dead-letters");
  await press(page, "Replay");
  await sees(page, "Queued to be sent again");
  await sees(
    admin.getByRole("row", { name: "Helpdesk" }).locator('[data-title="Last used"]'),
    /ago|just now/,
  );
  assert.deepEqual(page.faults, []);
});

test("an erasure counts first, keeps its text out of the address, and spares the rest", async (t) => {
  const gateway = await startGateway(t);
  const source = await gateway.call("POST", "/sources", { name: "Shop", secret: "secret" });
  for (const email of ["ada@example.com", "bob@example.com"]) {
    await gateway.call("POST", "/messages", { event_type: "x", data: { email } });
    await sendEvent(source.url, "secret", { event_id: email[0], event_type: "order", email });
  }
  const counts = async () => [
    (await gateway.call("GET", "/messages")).count,
    (await gateway.call("GET", "/events")).count,
  ];
  const page = await signIn(t, gateway);
  const addresses = [];
  page.on("request", (request) => addresses.push(request.url()));
  await follow(page, "Erasure");
  await press(page, "Start an erasure");
  await submit(page, "Count", { "Text in the payload": "nobody@example.com" });
  await press(page.getByRole("dialog", { name: "Nothing matches" }), "Done");
  await press(page, "Start an erasure");
  await submit(page, "Count", { "Text in the payload": "ada@example.com" });
  const dialog = page.getByRole("dialog", { name: "Erase 2 messages and events?" });
  await dialog.waitFor();
  assert.deepEqual(await counts(), [2, 2]);
  await press(dialog, "Erase");
  await sees(page, "2 messages and events erased");
  assert.deepEqual(await counts(), [1, 1]);
  assert.doesNotMatch([page.url(), ...addresses].join(), /example\.com/);

  await visit(page, "/events");
  await follow(page, "order");
  await press(page, "Erase");
  await submit(page, "Erase");
  await sees(page, "No events yet");
  await visit(page, `/sources/${source.id}`);
  await press(page, "Deactivate");
  await submit(page, "Deactivate");
  await hasStatus(page, "inactive");
  await press(page, "Delete");
  await submit(page, "Delete source");
  await sees(page, "No sources yet");
  assert.deepEqual(await counts(), [1, 0]);
});
