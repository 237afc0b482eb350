import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import {
  follow,
  hasStatus,
  press,
  sees,
  signIn,
  submit,
  takeSecret,
  titled,
  visit,
} from "./support/browser.js";
import { eventually, startGateway, startSite } from "./support/gateway.js";

function assertSigned({ headers, body }, secret) {
  const mac = createHmac("sha256", secret).update(`${headers["x-nextpdf-timestamp"]}.${body}`);
  assert.equal(headers["x-nextpdf-signature"], `sha256=${mac.digest("hex")}`);
}

test("a delivery fails, the URL is fixed, and its replay succeeds", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const page = await signIn(t, gateway);
  await follow(page, "Endpoints");
  await press(page, "New endpoint");
  await submit(page, "Create endpoint", { URL: `${receiver.url}/typo`, Description: "Billing" });
  const secret = await takeSecret(page, "Signing secret");

  await follow(page, "Messages");
  await press(page, "Publish a message");
  const data = '{"id": 9007199254740993, "total": 1.10}';
  await submit(page, "Publish", { "Event type": "invoice.paid", Data: data });
  await sees(page.getByRole("region", { name: "Data" }), /9007199254740993,\s+"total": 1\.10/);
  await follow(page.getByRole("region", { name: "Deliveries" }), "invoice.paid");
  await hasStatus(page, "dead");
  await sees(page.locator("main .notice"), "404");
  await sees(page.getByRole("region", { name: "Timeline" }), "No such hook");
  await sees(page.getByRole("region", { name: "Request" }), /9007199254740993,\s+"total": 1\.10/);

  await follow(page, "Billing");
  await press(page, "Edit");
  await submit(page, "Save", { URL: `${receiver.url}/ok` });
  await sees(page, "Endpoint saved");
  await follow(page, "Dead letters");
  await press(page, "Replay");
  await sees(page, "Queued to be sent again");
  await follow(page, "invoice.paid");
  await hasStatus(page, "succeeded");

  const [failed, replayed] = receiver.requests;
  assert.deepEqual([failed.path, replayed.path, replayed.body], ["/typo", "/ok", failed.body]);
  assertSigned(replayed, secret);
  const first = page.getByRole("listitem").filter({ hasText: "Attempt 1" });
  await first.getByText("What was sent").click();
  await sees(first, `POST ${receiver.url}/typo`);
  await sees(first, String(failed.headers["x-nextpdf-signature"]));
  assert.deepEqual(page.faults, []);
});

test("an endpoint is tested, rotated, paused and recovered", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.deliver({ event_type: "missed", data: {} });
  const id = "a/b ?#%é";
  await gateway.call("POST", "/endpoints", { id, url: `${receiver.url}/ok` });
  const page = await signIn(t, gateway);
  await follow(page, "Endpoints");
  await page.locator("tbody a").click();
  await titled(page, id);

  await press(page, "Rotate secret");
  await page.getByLabel("Keep the old secret").selectOption("Not at all");
  await submit(page, "Rotate");
  const secret = await takeSecret(page, "Signing secret");
  await press(page, "Send a test");
  await sees(page.getByRole("dialog"), "HTTP 200");
  await press(page, "Done");
  assertSigned(receiver.requests[0], secret);

  await press(page, "Pause");
  await hasStatus(page, "paused");
  await press(page, "Recover");
  await submit(page, "Recover");
  await sees(page, "1 delivery queued");
  await press(page, "Resume");
  await sees(page.getByRole("region", { name: "Recent deliveries" }), "succeeded");

  await press(page, "Deactivate");
  await submit(page, "Deactivate");
  await hasStatus(page, "inactive");
  await press(page, "Activate");
  await hasStatus(page, "healthy");
  assert.deepEqual(page.faults, []);
});

test("a form keeps what was typed when it is refused, and saves only what changed", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const page = await signIn(t, gateway);
  await follow(page, "Endpoints");
  await press(page, "New endpoint");
  await page.getByText("More options").click();
  await page.getByLabel("Retries").selectOption("Waits that double");
  const options = {
    Id: "shop",
    Attempts: "3",
    "Extra headers": "X-Token : abc\n\nX-Two: 2",
    "Event types": " a.*,b ",
    "Requests a second": "50",
  };
  await submit(page, "Create endpoint", { URL: "not a url", ...options });
  await page.getByLabel("URL", { exact: true }).and(page.locator("[aria-invalid=true]")).waitFor();
  await submit(page, "Create endpoint", { URL: ` ${receiver.url}/ok `, "Filter on the data": "{oops" });
  await sees(page.getByRole("alert"), "Filter on the data");
  await submit(page, "Create endpoint", { "Filter on the data": "" });
  await takeSecret(page, "Signing secret");

  await press(page, "Edit");
  await page.getByText("More options").click();
  await submit(page, "Save", { "Requests a second": "", "Extra headers": "X-Token: [hidden]" });
  await sees(page, "Endpoint saved");
  const saved = await gateway.call("GET", "/endpoints/shop");
  assert.deepEqual([saved.events, saved.retry.max_attempts, saved.rate_limit], [["a.*", "b"], 3, null]);
  await gateway.deliver({ event_type: "b", data: {} });
  const { headers } = receiver.requests[0];
  assert.deepEqual([headers["x-token"], headers["x-two"]], ["abc", undefined]);
});

test("dead letters are paged, and exported, replayed and deleted by filter", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const ids = ["a", "b", "c", "d"];
  for (const id of ids) await gateway.call("POST", "/endpoints", { id, url: `${receiver.url}/${id}` });
  await gateway.call("POST", "/messages/batch", { messages: Array(15).fill({ event_type: "x", data: {} }) });
  const waiting = async () => (await gateway.call("GET", "/dead-letters?replayed=false")).count;
  await eventually("dead letters", async () => (await waiting()) === 60);
  await gateway.call("PATCH", "/endpoints/a", { url: `${receiver.url}/ok` });

  const page = await signIn(t, gateway);
  await follow(page, "Dead letters");
  await press(page, "Show older");
  await page.locator("tbody tr").nth(59).waitFor();
  await page.getByLabel("Endpoint id").fill("a");
  await page.keyboard.press("Enter");
  await page.locator("tbody tr").nth(15).waitFor({ state: "detached" });
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, "Export")]);
  const lines = (await readFile(await file.path(), "utf8")).trim().split("\n");
  assert.deepEqual(
    lines.map((line) => JSON.parse(line).endpoint_id),
    Array(15).fill("a"),
  );

  await press(page, "Replay all");
  await submit(page, "Replay all");
  await sees(page, "15 dead letters queued");
  await visit(page, "/dead-letters?endpoint_id=b");
  await press(page, "Delete all");
  await submit(page, "Delete all");
  await sees(page, "15 dead letters deleted");
  assert.equal(await waiting(), 30);
  assert.deepEqual(page.faults, []);
});

test("the live tail shows a delivery without a reload", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { url: `${receiver.url}/ok` });
  const page = await signIn(t, gateway);
  await follow(page, "Live tail");
  await sees(page, "Waiting for deliveries");
  await gateway.deliver({ event_type: "just.now", data: {} });
  await sees(page.getByRole("row", { name: "just.now" }), "succeeded");
});

test("an endpoint's form warns of dropped headers, and speaks in its own labels", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { id: "shop", url: receiver.url, headers: { "X-Token": "abc" } });
  const page = await signIn(t, gateway);
  await visit(page, "/endpoints/shop");
  await press(page, "Edit");
  const [url, warning] = [page.getByLabel("URL", { exact: true }), page.getByText(/saving drops X-Token/i)];
  await url.fill("http://127.0.0.1:1/");
  await warning.waitFor();
  await url.fill(`${receiver.url}/ok`);
  await warning.waitFor({ state: "hidden" });

  await page.getByText("More options").click();
  await submit(page, "Save", { "Timeout in seconds": "99999" });
  await sees(page.getByRole("alert"), /^Timeout in seconds: /);
  await page.getByLabel("Retries").selectOption("Waits that double");
  await submit(page, "Save", { "Timeout in seconds": "5", Attempts: "0" });
  await sees(page.getByRole("alert"), /^Retries/);
  assert.doesNotMatch(await page.getByRole("alert").textContent(), /_/);
});

test("an endpoint's page gives its real schedule and what it retries, and a test shows a redirect", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const retry = { max_attempts: 4, base_delay_seconds: 22.5, max_delay_seconds: 3600 };
  await gateway.call("POST", "/endpoints", { id: "shop", url: `${receiver.url}/moved`, retry });
  const page = await signIn(t, gateway);
  await visit(page, "/endpoints/shop");
  await sees(page, "4 attempts over 2.6 min, 22.5 s to 1.5 min apart");
  await press(page, "Edit");
  await page.getByText("More options").click();
  assert.equal(await page.getByLabel("Forward the query string").count(), 0);
  await page.getByLabel("Retry on").selectOption("any");
  await submit(page, "Save");
  await sees(page.locator("main"), "every 4xx but 410");
  assert.equal((await gateway.call("GET", "/endpoints/shop")).retry_on, "any");

  await press(page, "Send a test");
  await sees(page.getByRole("dialog"), /It redirects to .*\/ok/);
  assert.deepEqual(page.faults, []);
});

test("a message is found by its channel, and erased with or without its deliveries", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { url: `${receiver.url}/ok` });
  await gateway.deliver({ event_type: "private", channels: ["eu"], data: { name: "Ada" } });
  await gateway.deliver({ event_type: "other", data: {} });
  const page = await signIn(t, gateway);
  await visit(page, "/messages?channel=eu");
  assert.deepEqual(await page.locator("tbody a").allTextContents(), ["private"]);
  await follow(page, "private");
  await press(page, "Erase");
  await page.getByLabel("Erase only the data").check();
  await submit(page, "Erase");
  await page.getByText('"Ada"').waitFor({ state: "detached" });
  await sees(page.getByRole("region", { name: "Deliveries" }), "succeeded");

  await press(page, "Erase");
  await submit(page, "Erase");
  await titled(page, "Messages");
  assert.deepEqual(await page.locator("tbody a").allTextContents(), ["other"]);
  assert.deepEqual(page.faults, []);
});
