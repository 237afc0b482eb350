import assert from "node:assert/strict";
import { test } from "node:test";
import {
  follow,
  newPage,
  pick,
  press,
  sees,
  signIn,
  submit,
  takeSecret,
  titled,
  visit,
} from "./support/browser.js";
import { startGateway, startSite } from "./support/gateway.js";

test("a wrong key is refused, and signing out lasts", async (t) => {
  const gateway = await startGateway(t);
  const page = await signIn(t, gateway);
  await press(page, "Sign out");
  await titled(page, "Sign in");
  await page.reload();
  await page.getByLabel("API key").fill("wrong");
  await press(page, "Sign in");
  await sees(page.getByRole("alert"), "unknown");
});

test("sign-in ends when the key is revoked", async (t) => {
  const gateway = await startGateway(t);
  const admin = await signIn(t, gateway);
  await follow(admin, "Keys");
  await press(admin, "New key");
  await admin.getByLabel("Scope").selectOption("manage");
  await submit(admin, "Create key", { Name: "Support" });
  const user = await signIn(t, gateway, await takeSecret(admin, "Your new key"));
  await follow(user, "Live tail");

  await press(admin, "Revoke");
  await submit(admin, "Revoke");
  await sees(user, "Your sign-in has ended");
  await user.reload();
  await titled(user, "Sign in");
});

test("a read key is offered nothing that writes", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { id: "shop", url: receiver.url });
  const source = await gateway.call("POST", "/sources", { name: "Shop", secret: "secret" });
  await gateway.call("POST", "/event-types", { name: "x", description: "Something" });
  const message = await gateway.deliver({ event_type: "x", data: {} });
  const page = await signIn(t, gateway, (await gateway.call("POST", "/keys", { scope: "read" })).key);
  assert.doesNotMatch(await page.getByRole("navigation").textContent(), /Tenants|Portal/);
  const details = [
    "/endpoints/shop",
    `/sources/${source.id}`,
    `/messages/${message.id}`,
    `/deliveries/${message.deliveries[0].id}`,
  ];
  for (const route of [
    "/messages",
    "/endpoints",
    "/dead-letters",
    "/sources",
    "/keys",
    "/event-types",
    "/event-types/x",
    ...details,
  ]) {
    await visit(page, route);
    const buttons = await page.locator("main").getByRole("button").allTextContents();
    assert.deepEqual(
      buttons.filter((label) => !["Copy", "Export", "Python", "JavaScript", "PHP"].includes(label)),
      [],
      route,
    );
  }
  assert.deepEqual(page.faults, []);
});

test("a publish key and a metrics key are told why they cannot sign in", async (t) => {
  const gateway = await startGateway(t);
  const page = await newPage(t);
  await page.goto(gateway.url);
  for (const scope of ["publish", "metrics"]) {
    await page.getByLabel("API key").fill((await gateway.call("POST", "/keys", { scope })).key);
    await press(page, "Sign in");
    await sees(page.getByRole("alert"), scope);
  }
});

test("the admin makes a tenant, switches to it and deletes it", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const page = await signIn(t, gateway);
  await follow(page, "Tenants");
  await press(page, "New tenant");
  await submit(page, "Create tenant", { Id: "acme" });
  await sees(page.getByRole("table"), "acme");
  await gateway.call("POST", "/endpoints", { id: "acme-shop", url: receiver.url }, "acme");
  await follow(page, "Endpoints");
  await sees(page, "No endpoints yet");
  await pick(page, "Tenant", "", "All tenants");
  await follow(page, "acme-shop");
  await titled(page, "acme-shop");
  assert.equal(await page.getByLabel("Tenant", { exact: true }).inputValue(), "acme");

  await follow(page, "Tenants");
  await press(page, "Delete");
  await submit(page, "Delete tenant", { "Type its id to confirm": "acme" });
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.deepEqual(
    (await gateway.call("GET", "/tenants")).tenants.map(({ id }) => id),
    ["default"],
  );
  assert.deepEqual(page.faults, []);
});

test("an all-tenants key types the tenant that it acts for", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/tenants", { id: "acme" });
  await gateway.call("POST", "/endpoints", { id: "acme-shop", url: receiver.url }, "acme");
  const page = await signIn(
    t,
    gateway,
    (await gateway.call("POST", "/keys", { scope: "read", all_tenants: true })).key,
  );
  await visit(page, "/endpoints");
  await page.getByLabel("Tenant", { exact: true }).fill("acme");
  await page.keyboard.press("Enter");
  await sees(page, "acme-shop");
  assert.deepEqual(page.faults, []);
});

test("a key that creates tenants onboards one, and is offered nothing of the admin's", async (t) => {
  const gateway = await startGateway(t);
  const admin = await signIn(t, gateway);
  await follow(admin, "Keys");
  await press(admin, "New key");
  await admin.getByLabel("For all tenants").check();
  assert.ok(await admin.getByLabel("May create tenants").isHidden());
  await admin.getByLabel("Scope").selectOption("manage");
  await admin.getByLabel("May create tenants").check();
  await submit(admin, "Create key");

  const page = await signIn(t, gateway, await takeSecret(admin, "Your new key"));
  await follow(page, "Tenants");
  await press(page, "New tenant");
  assert.equal(await page.getByLabel("Private ranges").count(), 0);
  await submit(page, "Create tenant", { Id: "acme", Name: "Acme Inc.", Metadata: '{"plan": "team"}' });
  const row = page.getByRole("row", { name: "Acme Inc." });
  await sees(row, "plan: team");
  assert.deepEqual(await row.getByRole("button").allTextContents(), ["Edit"]);
  await pick(page, "Tenant", "Inc", "acme");
  await page.waitForURL(/tenant=acme$/);
  assert.deepEqual(page.faults, []);
});
