// What a customer can find out and mend in the portal without asking anyone.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  follow,
  hasStatus,
  newPage,
  openPortal,
  pick,
  press,
  rowsOf,
  sees,
  signIn,
  submit,
  titled,
  visit,
} from "./support/browser.js";
import { eventually, startGateway, startSite } from "./support/gateway.js";
import { brandFlags, startSample } from "./support/sample.js";

test("a customer filters by status code, and sends a waiting delivery now", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const link = await gateway.addPortal("acme");
  const call = (method, route, body) => gateway.call(method, route, body, "acme");
  for (const id of ["ok", "lost", "moved"])
    await call("POST", "/endpoints", { id, url: `${receiver.url}/${id}`, retry: { delays_seconds: [3600] } });
  await call("POST", "/messages", { event_type: "sale", data: {} });
  await eventually("the attempts", async () =>
    (await call("GET", "/deliveries")).deliveries.every((each) => each.attempt_count),
  );
  const page = await openPortal(t, link);
  await follow(page, "Deliveries");
  await page.getByLabel("Status code").fill("four");
  await page.keyboard.press("Enter");
  await sees(page.locator(".filters"), "Give a code such as 404");
  await page.getByLabel("Status code").fill("404");
  await page.keyboard.press("Enter");
  await sees(rowsOf(page), "HTTP 404");
  assert.equal(await rowsOf(page).count(), 1);
  await pick(page, "Status code", "3", "3xx");
  await sees(rowsOf(page), "HTTP 302");
  assert.equal(await rowsOf(page).count(), 1);

  await call("PATCH", "/endpoints/moved", { url: `${receiver.url}/ok` });
  await follow(page, "sale");
  await hasStatus(page, "retrying");
  await page.getByRole("button", { name: "Send now" }).dblclick();
  await hasStatus(page, "succeeded");
  assert.equal(receiver.requests.length, 4);
  assert.deepEqual(page.faults, []);
});

test("one step recovers what failed and what was missed since a time, and nothing else", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const link = await gateway.addPortal("acme");
  const call = (method, route, body) => gateway.call(method, route, body, "acme");
  const publish = (event_type) => gateway.deliver({ event_type, data: {} }, "acme");
  await call("POST", "/endpoints", { id: "shop", url: `${receiver.url}/ok` });
  await publish("accepted");
  await call("PATCH", "/endpoints/shop", { url: `${receiver.url}/broken` });
  await publish("failed");
  await call("PATCH", "/endpoints/shop", { url: `${receiver.url}/ok`, active: false });
  await publish("missed");
  receiver.requests.length = 0;

  const page = await openPortal(t, link, { timezoneId: "Asia/Tokyo" });
  await follow(page, "shop");
  await press(page, "Recover");
  await submit(page, "Activate and recover", { Until: "2001-01-01T00:00" });
  await sees(page.getByRole("alert"), "“Until” is before “From”");
  await submit(page, "Activate and recover", { Until: "" });
  await sees(page, "2 deliveries queued");
  await eventually("their ends", async () => !(await call("GET", "/deliveries?status=pending")).count);
  assert.deepEqual(receiver.requests.map(({ body }) => JSON.parse(body).event_type).sort(), [
    "failed",
    "missed",
  ]);
  await hasStatus(page, "healthy");

  await press(page, "Deactivate");
  await submit(page, "Deactivate");
  await press(page, "Delete");
  await submit(page, "Delete endpoint");
  await sees(page, "No endpoints yet");
});

test("a read-only link lasts as long as was chosen, and offers nothing that would be refused", async (t) => {
  const { gateway, link, portalPages } = await startSample(t);
  const admin = await signIn(t, gateway);
  await visit(admin, "/portal-links?tenant=acme");
  await admin.getByLabel("Read-only").check();
  await admin.getByLabel("It works for").selectOption("A week");
  await press(admin, "Create a link");
  const readOnly = await admin.getByRole("link", { name: "Open the portal" }).getAttribute("href");
  const days =
    (Date.parse(await admin.locator("main time").getAttribute("datetime")) - Date.now()) / 86_400_000;
  assert.equal(Math.round(days), 7);

  // It arrives as a renewal would, and must not keep the buttons of the link before.
  const page = await openPortal(t, link);
  await page.goto(readOnly);
  await sees(page.getByRole("banner"), "read-only");
  const offered = new Set();
  for (const route of portalPages) {
    await visit(page, route);
    for (const label of await page.locator("main").getByRole("button").allTextContents()) offered.add(label);
  }
  assert.deepEqual([...offered].sort(), ["Copy", "Export", "JavaScript", "PHP", "Python"]);
  await visit(page, "/dead-letters");
  await Promise.all([page.waitForEvent("download"), press(page, "Export")]);
  assert.deepEqual(page.faults, []);
});

test("the portal carries the operator's name, logo and colour, in place of Hookgate's", async (t) => {
  const { gateway, link, portalPages } = await startSample(t, ...(await brandFlags(t, "#0a7d55")));
  const page = await openPortal(t, link);
  await sees(page.getByRole("banner"), "Lantern");
  assert.equal(await page.title(), "Endpoints · Lantern");
  assert.equal(
    await page.locator(".brand img").evaluate((logo) => logo.decode().then(() => logo.naturalWidth)),
    32,
  );
  const colorOf = (button) => getComputedStyle(button).backgroundColor;
  assert.equal(
    await page.getByRole("button", { name: "New endpoint" }).evaluate(colorOf),
    "rgb(10, 125, 85)",
  );
  for (const route of portalPages) {
    await visit(page, route);
    // A request is shown as it was sent, with its User-Agent.
    const text = (await page.locator("body").innerText()).replace(/^user-agent: .*$/im, "");
    assert.doesNotMatch(text, /hookgate/i, route);
  }
  assert.deepEqual(page.faults, []);

  const late = await newPage(t);
  await late.goto(`${gateway.url}/portal#token=stale`);
  await titled(late, "Lantern");
});
