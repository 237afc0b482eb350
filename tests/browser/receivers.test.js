// Transformations, OAuth2, certificates and polling, as the pages set them up.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:https";
import { test } from "node:test";
import { promisify } from "node:util";
import {
  follow,
  hasStatus,
  openPortal,
  press,
  region,
  sees,
  signIn,
  submit,
  takeSecret,
  titled,
  visit,
} from "./support/browser.js";
import { startGateway, startSite } from "./support/gateway.js";

const run = promisify(execFile);
const row = (page, name) => page.getByRole("group", { name });

test("a transformation is previewed on a past message, kept through a reload, saved and removed", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { id: "chat", url: `${receiver.url}/ok` });
  const publish = () => gateway.deliver({ event_type: "invoice.paid", data: { invoice: "in_42" } });
  await publish();
  const page = await signIn(t, gateway);
  await visit(page, "/endpoints/chat");
  await follow(page, "Open the editor");
  const preview = region(page, "Preview");
  for (const [recipe, mark] of [
    ["Slack", "plain_text"],
    ["Discord", "embeds"],
    ["Teams", "AdaptiveCard"],
  ]) {
    await press(page, recipe);
    await sees(preview, mark);
    assert.match(await preview.locator("pre").last().textContent(), /invoice\.paid[^]*in_42/, recipe);
  }

  const script = page.getByLabel("Script", { exact: true });
  await script.fill("function handler(webhook) { throw new Error('<b>oops</b>') }");
  await sees(preview, "<b>oops</b>");
  await script.fill("function handler(");
  await press(page, "Save");
  await sees(page.getByRole("alert"), "It was not saved");
  const own = "function handler(w) { w.payload = { text: `Paid ${w.payload.invoice}` }; return w; }";
  await script.fill(own);
  await sees(preview, "Paid in_42");
  await page.reload();
  assert.equal(await script.inputValue(), own);
  await press(page, "Slack");
  await press(page.getByRole("dialog"), "Cancel");
  assert.equal(receiver.requests.length, 1, "a preview sends nothing");
  await page.getByLabel("Variables").fill("VERB: Paid=");
  await sees(preview, "line 1");
  await page.getByLabel("Variables").fill("VERB=Paid");
  await script.fill(own.replace("Paid", "${w.env.VERB}"));
  await sees(preview, "Paid in_42");
  await press(page, "Save");
  await titled(page, "chat");

  const { deliveries } = await publish();
  assert.equal(receiver.requests[1].body, '{"text":"Paid in_42"}');
  await visit(page, `/deliveries/${deliveries[0].id}`);
  await sees(region(page, "Request"), "Paid in_42");
  await visit(page, "/endpoints/chat?view=transform");
  await sees(preview, "Paid in_42");
  assert.equal(await page.getByLabel("Variables").inputValue(), "VERB=[hidden]");
  await press(page, "Remove");
  await submit(page, "Remove");
  await titled(page, "chat");
  const { transform, transform_variables } = await gateway.call("GET", "/endpoints/chat");
  assert.deepEqual([transform, transform_variables], [null, {}]);
});

test("the portal offers the editor only with --portal-transforms", async (t) => {
  const receiver = await startSite(t);
  for (const flags of [[], ["--portal-transforms"]]) {
    const gateway = await startGateway(t, ...flags);
    const link = await gateway.addPortal("acme");
    await gateway.call("POST", "/endpoints", { id: "chat", url: receiver.url }, "acme");
    const page = await openPortal(t, link);
    await visit(page, "/endpoints/chat");
    assert.equal(await row(page, "Transformation").count(), flags.length);
    await visit(page, "/endpoints/chat?view=transform");
    await sees(page, flags.length ? `POST ${receiver.url}` : "cannot be edited here");
    assert.deepEqual(page.faults, []);
  }
});

test("an OAuth2 client is set up, changed without its secret, and removed", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const issuer = await startSite(t, '{"access_token": "abc", "token_type": "Bearer"}');
  await gateway.call("POST", "/endpoints", { id: "shop", url: `${receiver.url}/ok` });
  const page = await signIn(t, gateway);
  await visit(page, "/endpoints/shop");
  await press(row(page, "OAuth2"), "Set up");
  await submit(page, "Save", { "Token URL": "nowhere", "Client id": "me", "Client secret": "s3cret" });
  await sees(page.getByRole("alert"), /^Token URL: /);
  await submit(page, "Save", { "Token URL": `${issuer.url}/ok` });
  await press(row(page, "OAuth2"), "Change");
  await submit(page, "Save", { Scope: "hooks" });
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await gateway.deliver({ event_type: "x", data: {} });
  const [{ headers, body }] = issuer.requests;
  assert.deepEqual(
    [
      headers.authorization,
      new URLSearchParams(body).get("scope"),
      receiver.requests[0].headers.authorization,
    ],
    [`Basic ${btoa("me:s3cret")}`, "hooks", "Bearer abc"],
  );

  await press(page, "Edit");
  await page.getByLabel("URL", { exact: true }).fill(issuer.url);
  await sees(page, "saving drops the OAuth2 client");
  await press(page, "Cancel");
  await press(row(page, "OAuth2"), "Remove");
  await submit(page, "Remove");
  await sees(row(page, "OAuth2"), "Set up");
});

/** A self-signed certificate for loopback that lasts a week, and its key. */
async function selfSigned(name) {
  const { stdout } = await run("openssl", [
    ..."req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 7 -keyout -".split(" "),
    ...[
      "-subj",
      `/CN=${name}`,
      "-addext",
      "subjectAltName=IP:127.0.0.1",
      "-addext",
      "basicConstraints=CA:FALSE",
    ],
  ]);
  const [key, cert] = stdout.split(/(?=-----BEGIN)/);
  return { key, cert };
}

test("pasted certificates reach a receiver that demands one, and their expiry is shown", async (t) => {
  const [gateway, own, client] = [
    await startGateway(t),
    await selfSigned("receiver"),
    await selfSigned("client"),
  ];
  const options = { ...own, ca: client.cert, requestCert: true };
  const server = createServer(options, ({ socket }, response) =>
    response.end(`Hello ${socket.getPeerCertificate().subject.CN}`),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  await gateway.call("POST", "/endpoints", { id: "bank", url: `https://127.0.0.1:${server.address().port}` });
  const page = await signIn(t, gateway);
  await visit(page, "/endpoints/bank");
  await press(row(page, "Certificates"), "Set up");
  await submit(page, "Save", {
    "Client certificate": client.cert,
    "Its private key": own.key,
    "Roots to trust": own.cert,
  });
  await sees(page.getByRole("alert"), /^Its private key: /);
  await submit(page, "Save", { "Its private key": client.key });
  await sees(page, "The client certificate expires on");
  await press(page, "Send a test");
  await sees(page.getByRole("dialog"), "Hello client");
});

test("a customer adds a poll endpoint, and the page's commands take and acknowledge a delivery", async (t) => {
  const gateway = await startGateway(t);
  const page = await openPortal(t, await gateway.addPortal("acme"));
  await press(page, "New endpoint");
  await page.getByLabel("Its webhooks are").selectOption("poll");
  await submit(page, "Create endpoint", { Description: "Worker" });
  await takeSecret(page, "Polling token");
  await press(page, "Edit");
  await submit(page, "Save", { Description: "Importer" });
  await titled(page, "Importer");
  assert.equal(await page.getByRole("button", { name: "Send a test" }).count(), 0);
  await press(page, "Rotate token");
  await submit(page, "Rotate");
  const env = { PATH: process.env.PATH, TOKEN: await takeSecret(page, "Polling token") };

  const [take, acknowledge] = await region(page, "Poll for its deliveries").locator("pre").allTextContents();
  const poll = async (command) => {
    // With another message waiting, the call need not wait for work.
    await gateway.call("POST", "/messages", { event_type: "sale", data: {} }, "acme");
    return JSON.parse((await run("sh", ["-c", command], { env })).stdout);
  };
  const [{ id }] = (await poll(take)).deliveries;
  assert.equal((await poll(acknowledge.replace("THE_DELIVERY_ID", id))).acknowledged, 1);
  await visit(page, `/deliveries/${id}`);
  await hasStatus(page, "succeeded");
  await sees(region(page, "Timeline"), "acknowledged");
  await visit(page, "/endpoints");
  assert.doesNotMatch(await page.locator("main").innerText(), /null|undefined/);
  assert.deepEqual(page.faults, []);
});
