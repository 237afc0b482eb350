import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, newPage, pick, press, region, sees, titled, visit } from "./support/browser.js";
import { freeAddress, startGateway, startSite } from "./support/gateway.js";
import { startIdentityProvider } from "./support/identity-provider.js";

const ADA = { sub: "u-1", email: "ada@example.com", groups: ["staff", "platform"] };

async function withSingleSignOn(t) {
  const address = await freeAddress();
  const { flags, next } = await startIdentityProvider(t, `http://${address}`);
  const roles = ["--oidc-role", "platform=admin", "--oidc-role", "helpdesk=support"];
  const gateway = await startGateway(t, "--listen", address, ...flags, ...roles);
  /** Opens a page of the console in a new profile, and goes through the provider. */
  async function signOn(person, { route = "", claims = null } = {}) {
    Object.assign(next, { person, claims });
    const page = await newPage(t);
    await page.goto(`${gateway.url}/ui#${route}`);
    const [callback] = await Promise.all([
      page.waitForResponse("**/ui/sso/callback?*"),
      follow(page, "Use single sign-on"),
    ]);
    return { page, callback };
  }
  return { gateway, signOn };
}

test("a person signs in, lands on the link that they opened, and is named in the audit log", async (t) => {
  const [{ gateway, signOn }, receiver] = [await withSingleSignOn(t), await startSite(t)];
  await gateway.call("POST", "/tenants", { id: "acme" });
  await gateway.call("POST", "/endpoints", { id: "shop", url: receiver.url }, "acme");
  const { page } = await signOn(ADA, { route: "/endpoints/shop?tenant=acme" });
  await titled(page, "shop");
  await sees(page.locator("aside"), "ada@example.com (admin)");
  await press(page, "Pause");
  await sees(region(page, "History").getByRole("row", { name: "endpoint.updated" }), "ada@example.com");
  assert.deepEqual(page.faults, []);
  await press(page, "Sign out");
  await titled(page, "Sign in");
  assert.equal((await page.request.get(`${gateway.url}/whoami`)).status(), 401);
});

test("a group's role limits what a person is offered, in every tenant", async (t) => {
  const { gateway, signOn } = await withSingleSignOn(t);
  await gateway.call("POST", "/tenants", { id: "acme", name: "Acme Inc." });
  const { page } = await signOn({ sub: "u-2", groups: ["helpdesk"] });
  await titled(page, "Overview");
  await pick(page, "Tenant", "Inc", "acme");
  await page.waitForURL(/tenant=acme$/);
  for (const route of ["/tenants", "/keys", "/endpoints", "/event-types"]) {
    await visit(page, `${route}?tenant=acme`);
    assert.deepEqual(await page.locator("main").getByRole("button").allTextContents(), [], route);
  }
  assert.deepEqual(page.faults, []);
});

test("a token for several audiences is taken if it was issued to the gateway", async (t) => {
  const { signOn } = await withSingleSignOn(t);
  const { page } = await signOn(ADA, { claims: { aud: ["a-project", "hookgate"], azp: "hookgate" } });
  await titled(page, "Overview");
});

test("a token that is forged, expired or not ours, a repeated code and no role are each refused with their cause", async (t) => {
  const { gateway, signOn } = await withSingleSignOn(t);
  async function assertRefused(page, response, cause) {
    assert.ok([400, 403].includes(response.status()), `${cause}: ${response.status()}`);
    await sees(page, cause);
    assert.equal((await page.request.get(`${gateway.url}/whoami`)).status(), 401, `${cause}`);
  }
  const now = Math.floor(Date.now() / 1000);
  for (const [person, claims, cause] of [
    [ADA, { aud: "another-client" }, /audience/i],
    [ADA, { aud: ["another-client", "hookgate"] }, /audience/i],
    [ADA, { azp: "another-client" }, /audience/i],
    [ADA, { iss: "https://other.example.com" }, /another issuer/i],
    [ADA, { nonce: "another" }, /another sign-in/i],
    [ADA, { nonce: undefined }, /another sign-in/i],
    [ADA, { sub: "" }, /not a valid ID token/i],
    [ADA, { iat: undefined }, /not a valid ID token/i],
    [ADA, { typ: "at+jwt" }, /not a valid ID token/i],
    [ADA, { signedBy: "stranger" }, /signature/i],
    [ADA, { signedBy: "otherAlgorithm" }, /signature/i],
    [ADA, { signedBy: "nobody" }, /signature/i],
    [ADA, { signedBy: "publicKey" }, /signature/i],
    [ADA, { iat: now - 7200, exp: now - 3600 }, /expired/i],
    [{ ...ADA, groups: ["staff"] }, null, /role/i],
  ]) {
    const { page, callback } = await signOn(person, { claims });
    await assertRefused(page, callback, cause);
  }

  // The second try has the first one's cookies too, so only the code's reuse is left to refuse it for.
  const { page, callback } = await signOn(ADA);
  await titled(page, "Overview");
  const cookies = (await callback.request().headerValue("cookie"))
    .split("; ")
    .map((pair) => pair.split(/=(.*)/));
  await page.context().clearCookies();
  await page.context().addCookies(cookies.map(([name, value]) => ({ name, value, url: gateway.url })));
  await assertRefused(page, await page.goto(callback.url()), /used|again/i);
});
