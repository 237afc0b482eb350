// A page, its requests and its dialogs belong to the tenant that the page was opened for.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  holdRequests,
  newTab,
  pick,
  press,
  sees,
  signIn,
  submit,
  takeSecret,
  titled,
  visit,
  writesOf,
} from "./support/browser.js";
import { startGateway, startSite } from "./support/gateway.js";

/** The tenants acme and rival, each with an endpoint named shop. */
async function withTwoTenants(t) {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  for (const id of ["acme", "rival"]) {
    await gateway.call("POST", "/tenants", { id });
    await gateway.call("POST", "/endpoints", { id: "shop", url: receiver.url }, id);
  }
  return { gateway, receiver };
}

test("every dialog names its tenant, and Back closes it", async (t) => {
  const { gateway } = await withTwoTenants(t);
  const call = (method, route, body) => gateway.call(method, route, body, "acme");
  const source = await call("POST", "/sources", { name: "Shop", secret: "secret" });
  const bare = await call("POST", "/sources", { name: "Stripe", provider: "stripe" });
  await call("POST", "/keys", { scope: "read" });
  const message = await gateway.deliver({ event_type: "x", data: {} }, "acme");
  await call("PATCH", "/endpoints/shop", { paused: true });
  const [pending] = (await call("POST", "/messages", { event_type: "x", data: {} })).deliveries;
  const openers = {
    "/messages": ["Publish a message"],
    [`/messages/${message.id}`]: ["Erase"],
    "/endpoints": ["New endpoint"],
    "/endpoints/shop": ["Deactivate", "Rotate secret", "Recover", "Edit", "Send a test"],
    [`/deliveries/${pending.id}`]: ["Cancel delivery"],
    "/dead-letters": ["Delete all", "Replay all"],
    "/sources": ["New source"],
    [`/sources/${source.id}`]: ["Deactivate", "Rotate secret", "Edit", "Add forwarding"],
    [`/sources/${bare.id}`]: ["Add secret"],
    "/keys": ["New key", "Revoke"],
  };
  const page = await signIn(t, gateway);
  await visit(page, "/endpoints?tenant=rival");
  for (const [route, names] of Object.entries(openers)) {
    for (const name of names) {
      await visit(page, `${route}?tenant=acme`);
      await press(page, name);
      assert.equal(await page.locator("dialog .owner").textContent(), "Tenant acme", `${route}: ${name}`);
      await page.goBack();
      await page.locator("dialog").waitFor({ state: "detached" });
    }
  }

  await visit(page, `/messages/${message.id}?tenant=*`);
  await press(page, "Erase");
  await sees(page.getByRole("dialog"), "Tenant acme");
  assert.deepEqual(page.faults, []);
});

test("a page that is still on screen after a switch acts on nobody", async (t) => {
  const { gateway } = await withTwoTenants(t);
  const page = await signIn(t, gateway);
  await visit(page, "/endpoints/shop?tenant=acme");
  const writes = writesOf(page);
  const release = await holdRequests(page, /\/endpoints\?/);
  await pick(page, "Tenant", "rival");
  for (const name of ["Pause", "Deactivate"]) await page.getByRole("button", { name }).press("Enter");
  release();
  await titled(page, "Endpoints");
  assert.deepEqual([writes, await page.locator("dialog").count()], [[], 0]);
});

test("a reply that comes after Back opens no page and no form, but a new secret is still shown", async (t) => {
  const { gateway, receiver } = await withTwoTenants(t);
  const page = await signIn(t, gateway);
  await visit(page, "/keys?tenant=rival");
  await visit(page, "/sources?tenant=acme");
  const releaseProviders = await holdRequests(page, "**/providers");
  await press(page, "New source");
  await page.goBack();
  await titled(page, "Keys");
  await Promise.all([page.waitForResponse("**/providers"), releaseProviders()]);

  await visit(page, "/endpoints?tenant=acme");
  assert.equal(await page.locator("dialog").count(), 0);
  const release = await holdRequests(page, "**/endpoints");
  await press(page, "New endpoint");
  await submit(page, "Create endpoint", { URL: receiver.url });
  await page.goBack();
  await titled(page, "Keys");
  release();
  await sees(page.getByRole("dialog", { name: "Signing secret" }), "Tenant acme");
  assert.match(page.url(), /keys\?tenant=rival$/);
  assert.equal((await gateway.call("GET", "/endpoints", undefined, "acme")).count, 2);
});

test("a tab does not act on the tenant that another tab signed in to", async (t) => {
  const { gateway } = await withTwoTenants(t);
  const keyOf = async (tenant) => (await gateway.call("POST", "/keys", { scope: "manage" }, tenant)).key;
  const first = await signIn(t, gateway, await keyOf("acme"));
  const second = await newTab(first.context());
  await visit(first, "/keys");
  await press(first, "New key");
  // A tab in the background does not look at the server, and so does not notice the sign-out.
  await first.evaluate(() => Object.defineProperty(document, "hidden", { value: true }));
  await second.goto(gateway.url);
  await press(second, "Sign out");
  await second.getByLabel("API key").fill(await keyOf("rival"));
  await press(second, "Sign in");
  await titled(second, "Overview");

  await submit(first, "Create key");
  await sees(first.getByRole("alert"), "tenant");
  assert.equal((await gateway.call("GET", "/keys", undefined, "rival")).count, 1);
});

test("a new key's dialogs say whose it is", async (t) => {
  const { gateway } = await withTwoTenants(t);
  const page = await signIn(t, gateway);
  await visit(page, "/keys?tenant=acme");
  const choices = [
    ["read", false, "Tenant acme", "acme"],
    ["read", true, "All tenants", null],
    ["metrics", true, "Belongs to no tenant", null],
  ];
  for (const [scope, forAll, owner, tenant] of choices) {
    await press(page, "New key");
    await page.getByLabel("For all tenants").setChecked(forAll);
    await page.getByLabel("Scope").selectOption(scope);
    assert.equal(await page.locator(".owner").textContent(), owner);
    await submit(page, "Create key");
    await sees(page.getByRole("dialog", { name: "Your new key" }), owner);
    await takeSecret(page, "Your new key");
    const [made] = (await gateway.call("GET", "/keys?order=desc", undefined, "*")).keys;
    assert.deepEqual([made.scope, made.tenant_id], [scope, tenant]);
  }
  assert.deepEqual(page.faults, []);
});
