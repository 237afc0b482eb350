// No list ends early without a way to the rest.

import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, pick, press, region, rowsOf, sees, signIn, titled, visit } from "./support/browser.js";
import { startGateway, startSite } from "./support/gateway.js";

/** Presses "Show older" until the list ends, and counts its rows. */
async function countAll(scope) {
  await rowsOf(scope).first().waitFor();
  while (await scope.getByRole("button", { name: "Show older" }).count()) {
    await press(scope, "Show older");
    await scope.locator("[aria-busy]").waitFor({ state: "detached" });
  }
  return rowsOf(scope).count();
}

async function repeat(times, make) {
  for (let from = 0; from < times; from += 25)
    await Promise.all(Array.from({ length: Math.min(25, times - from) }, (_, at) => make(from + at)));
}

test("search reaches every message and delivery of a job", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await repeat(55, () =>
    gateway.call("POST", "/endpoints", { url: receiver.url, paused: true, events: ["wide"] }),
  );
  await gateway.call("POST", "/endpoints", { url: receiver.url, paused: true, events: ["step"] });
  const messages = ["wide", ...Array(60).fill("step")].map((event_type) => ({
    event_type,
    job_id: "job-1",
    data: {},
  }));
  await gateway.call("POST", "/messages/batch", { messages });
  const page = await signIn(t, gateway);
  await visit(page, "/search?q=job-1");
  assert.equal(await countAll(region(page, "Messages")), 61);
  assert.equal(await countAll(region(page, "Deliveries")), 115);
  assert.deepEqual(page.faults, []);
});

test("past 1,000 tenants and endpoints, the switcher, the search and a source's page reach them all", async (t) => {
  const [gateway, receiver] = [await startGateway(t, "--max-endpoints", "2000"), await startSite(t)];
  const source = await gateway.call("POST", "/sources", { name: "Shop", secret: "secret" });
  const needle = await gateway.call("POST", "/endpoints", { url: receiver.url, description: "The needle" });
  await gateway.call("POST", "/tenants", { id: "oldest", name: "Our first customer" });
  await repeat(1000, (at) => gateway.call("POST", "/tenants", { id: `t${at}` }));
  await repeat(1000, (at) =>
    gateway.call("POST", "/endpoints", { url: receiver.url, source_id: at < 105 ? source.id : undefined }),
  );
  const page = await signIn(t, gateway);
  await visit(page, "/search?q=needle");
  await sees(region(page, "Endpoints"), "The needle");
  await visit(page, "/search?q=our+first");
  await sees(region(page, "Tenants"), "oldest");
  await visit(page, `/sources/${source.id}`);
  assert.equal(await rowsOf(region(page, "Forwarded to")).count(), 105);

  await visit(page, "/deliveries");
  await pick(page, "Endpoint id", "needle");
  await page.waitForURL(new RegExp(`endpoint_id=${needle.id}$`));
  await visit(page, "/events");
  await pick(page, "Source id", "Sho", "Shop");
  await page.waitForURL(new RegExp(`source_id=${source.id}$`));

  await visit(page, `/sources/${source.id}`);
  await pick(page, "Tenant", "first custom", "oldest");
  await page.waitForURL(/sources\?tenant=oldest$/);
  assert.deepEqual(page.faults, []);
});

test("the overview leads to every endpoint that needs attention", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await repeat(25, () => gateway.call("POST", "/endpoints", { url: receiver.url }));
  await gateway.deliver({ event_type: "x", data: {} });
  const page = await signIn(t, gateway);
  await follow(page, "All that need attention");
  await titled(page, "Endpoints");
  assert.equal(await countAll(page), 25);
});

test("Back and a reload keep the rows that were loaded, and the position", async (t) => {
  const gateway = await startGateway(t);
  const messages = Array.from({ length: 110 }, (_, at) => ({ event_type: `n${at}`, data: {} }));
  await gateway.call("POST", "/messages/batch", { messages });
  const page = await signIn(t, gateway);
  await visit(page, "/messages");
  await press(page, "Show older");
  const row = page.getByRole("link", { name: "n30", exact: true });
  await row.scrollIntoViewIfNeeded();
  const { y } = await row.boundingBox();
  await row.click();
  await titled(page, "n30");
  await page.goBack();
  await titled(page, "Messages");
  assert.deepEqual([await rowsOf(page).count(), (await row.boundingBox()).y], [100, y]);
  const position = await page.evaluate(() => (scrollBy(0, -200), scrollY));
  await page.waitForFunction((y) => history.state.scrollY === y, position);
  await page.reload();
  await titled(page, "Messages");
  assert.deepEqual([await rowsOf(page).count(), (await row.boundingBox()).y], [100, y + 200]);
  await follow(page, "Day");
  await rowsOf(page).nth(50).waitFor({ state: "detached" });
});
