// However a button is pressed twice, it acts once.

import assert from "node:assert/strict";
import { test } from "node:test";
import { holdRequests, polled, press, signIn, takeSecret, visit, writesOf } from "./support/browser.js";
import { sendEvent, startGateway, startSite } from "./support/gateway.js";

/** Each presses the button, lets the page do what `between` waits for, and presses again. */
const WAYS = {
  async "a double click"(page, button, between) {
    await button.hover();
    for (const clickCount of [1, 2]) {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
      if (clickCount === 1) await between();
    }
  },
  async "a held Enter"(page, button, between) {
    await button.focus();
    await page.keyboard.down("Enter");
    await between();
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
  },
};

/** Waits until the page has nothing under way. */
const settled = (page) => page.waitForFunction(() => !document.querySelector("[aria-busy]"));

async function withTraffic(t) {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/tenants", { id: "acme" });
  const call = (method, route, body) => gateway.call(method, route, body, "acme");
  await call("POST", "/endpoints", { id: "shop", url: receiver.url });
  const [delivery] = (await gateway.deliver({ event_type: "x", data: {} }, "acme")).deliveries;
  const source = await call("POST", "/sources", { name: "Shop", secret: "secret" });
  await call("POST", "/endpoints", { url: `${receiver.url}/ok`, source_id: source.id });
  const event = await sendEvent(source.url, "secret", { event_id: "1", event_type: "x" });
  return { call, delivery, source, event, page: await signIn(t, gateway) };
}

for (const [way, pressTwice] of Object.entries(WAYS)) {
  test(`${way} acts once, even if the page has been drawn again in between`, async (t) => {
    const { call, delivery, source, event, page } = await withTraffic(t);
    await call("DELETE", `/sources/${source.id}`);
    const writes = writesOf(page);
    const buttons = [
      [`/deliveries/${delivery.id}`, "Replay"],
      ["/endpoints/shop", "Send a test"],
      ["/endpoints/shop", "Pause"],
      ["/endpoints/shop", "Resume"],
      [`/sources/${source.id}`, "Activate"],
      [`/events/${event.id}`, "Forward again"],
      ["/portal-links", "Create a link"],
    ];
    for (const [route, name] of buttons) {
      await visit(page, "/keys");
      await visit(page, `${route}?tenant=acme`);
      await pressTwice(page, page.getByRole("button", { name, exact: true }), () => settled(page));
      await settled(page);
      assert.equal(writes.splice(0).length, 1, name);
      assert.equal(await page.locator("dialog").count(), Number(name === "Send a test"), name);
    }

    await visit(page, "/keys?tenant=acme");
    await press(page, "New key");
    await pressTwice(page, page.getByRole("button", { name: "Create key" }), () => settled(page));
    await takeSecret(page, "Your new key");
    assert.deepEqual(writes, ["POST /keys"]);
    assert.deepEqual(page.faults, []);
  });
}

test("two taps act once, even if the reply came in between", async (t) => {
  const { event, page } = await withTraffic(t);
  const writes = writesOf(page);
  // The page's clock stands still, so the taps are close together however busy the machine is.
  await page.clock.install();
  for (const [route, name] of [
    ["/endpoints/shop", "Pause"],
    [`/events/${event.id}`, "Forward again"],
  ]) {
    await visit(page, `${route}?tenant=acme`);
    await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 60_000);
    const button = page.getByRole("button", { name });
    const finished = page.waitForEvent("requestfinished", (request) => request.method() !== "GET");
    await button.dispatchEvent("click");
    await finished;
    await button.dispatchEvent("click");
    await page.clock.resume();
    await settled(page);
    assert.equal(writes.splice(0).length, 1, name);
  }
});

test("a slow action's button is not replaced by one that can be pressed", async (t) => {
  const { call, page } = await withTraffic(t);
  await visit(page, "/endpoints/shop?tenant=acme");
  const writes = writesOf(page);
  const release = await holdRequests(page, "**/test");
  await press(page, "Send a test");
  await call("PATCH", "/endpoints/shop", { description: "Changed elsewhere" });
  await polled(page, "**/endpoints/shop");
  await page.getByRole("button", { name: "Send a test" }).dispatchEvent("click");
  release();
  await press(page, "Done");
  assert.equal(writes.length, 1);
});
