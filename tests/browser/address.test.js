// The address holds the whole view, so Back, a reload, another tab and a shared link all agree.

import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, newPage, newTab, press, rowsOf, sees, signIn, titled, visit } from "./support/browser.js";
import { eventually, sendEvent, startGateway, startSite } from "./support/gateway.js";

/** What a page shows of its address: the tenant, the filters' values, and the first cell of each row. */
async function viewOf(page) {
  await page.locator("main:not([aria-busy]) h1").waitFor();
  return {
    tenant: await page.getByLabel("Tenant", { exact: true }).inputValue(),
    chosen: await page.locator(".choices [aria-current]").allTextContents(),
    typed: await page.locator(".filters input").evaluateAll((all) => all.map(({ value }) => value)),
    rows: await rowsOf(page).locator("td:first-child a").allTextContents(),
  };
}

test("every filter survives Back, a reload and a link that someone else signs in through", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/tenants", { id: "acme" });
  const call = (method, route, body) => gateway.call(method, route, body, "acme");
  const source = await call("POST", "/sources", { name: "Shop", secret: "secret" });
  for (const name of ["one", "two"]) {
    await call("POST", "/endpoints", { id: name, url: receiver.url, events: [name] });
    await gateway.deliver({ event_type: name, data: {} }, "acme");
    await sendEvent(source.url, "secret", { event_id: name, event_type: name });
  }
  const page = await signIn(t, gateway);
  let view;
  for (const [route, choice, label] of [
    ["/messages", "Day", "Event type"],
    ["/events", "Week", "Provider’s id"],
    ["/dead-letters", "Hour", "Endpoint id"],
    ["/tail", "Messages", "Event type"],
    ["/deliveries", "Dead", "Event type"],
  ]) {
    await visit(page, `${route}?tenant=acme`);
    const unfiltered = await viewOf(page);
    await page.getByLabel(label).fill("one");
    await follow(page.locator(".filters"), choice);
    await eventually("the filter", async () => (await rowsOf(page).count()) === 1);
    view = await viewOf(page);
    assert.deepEqual([view.tenant, view.rows, view.chosen.includes(choice)], ["acme", ["one"], true], route);
    await page.goBack();
    await rowsOf(page).nth(1).waitFor();
    assert.deepEqual(await viewOf(page), unfiltered, route);
    await page.goForward();
    await page.reload();
    assert.deepEqual(await viewOf(page), view, route);
  }

  const colleague = await newPage(t);
  await colleague.goto(page.url());
  await colleague.getByLabel("API key").fill(gateway.adminKey);
  await press(colleague, "Sign in");
  await titled(colleague, "Deliveries");
  assert.deepEqual(await viewOf(colleague), view);
});

test("the search box has its text again after a reload and Back", async (t) => {
  const page = await signIn(t, await startGateway(t));
  for (const text of ["first", "second"]) await visit(page, `/search?q=${text}`);
  await page.reload();
  await sees(page, "matches for “second”");
  assert.equal(await page.getByRole("searchbox").inputValue(), "second");
  await page.goBack();
  await sees(page, "matches for “first”");
  assert.equal(await page.getByRole("searchbox").inputValue(), "first");
});

test("two tabs each act on the tenant of their own address", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  for (const id of ["acme", "rival"]) {
    await gateway.call("POST", "/tenants", { id });
    await gateway.call("POST", "/endpoints", { id: "shop", url: receiver.url }, id);
  }
  const first = await signIn(t, gateway);
  await visit(first, "/endpoints/shop?tenant=acme");
  const second = await newTab(first.context());
  await second.goto(`${gateway.url}/ui#/endpoints/shop?tenant=rival`);
  await titled(second, "shop");
  await first.reload();
  await press(first, "Pause");
  await sees(first, "Resume");
  const isPaused = async (tenant) => (await gateway.call("GET", "/endpoints/shop", undefined, tenant)).paused;
  assert.deepEqual([await isPaused("acme"), await isPaused("rival")], [true, false]);
});
