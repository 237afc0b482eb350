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
import { startGateway, startSite } from "./support/gateway.js";
import { addCatalogue, INVOICE_PAID } from "./support/sample.js";

test("an event type is created, edited, deprecated, archived and restored", async (t) => {
  const gateway = await startGateway(t);
  const page = await signIn(t, gateway);
  await follow(page, "Event types");
  await press(page, "New event type");
  await submit(page, "Create event type", {
    Name: "order/v2.placed",
    Description: "An order came in",
    Schema: '{"type": "thing"}',
  });
  await sees(page.getByRole("alert"), /^Schema/);
  const schema = {
    $defs: { part: { properties: { parts: { items: { $ref: "#/$defs/part" } } } } },
    $ref: "#/$defs/part",
  };
  await submit(page, "Create event type", {
    Schema: JSON.stringify(schema),
    Example: '{"id": 9007199254740993, "total": 1.10}',
  });
  await titled(page, "order/v2.placed");
  await sees(region(page, "Example"), /9007199254740993,\s+"total": 1\.10/);
  assert.deepEqual(await region(page, "Fields").locator("td code").allTextContents(), ["parts"]);

  await press(page, "Edit");
  await page.getByLabel("Deprecated").check();
  await submit(page, "Save", { Schema: "", Example: '{"id": 2}' });
  await hasStatus(page, "deprecated");
  const saved = await gateway.call("GET", "/event-types/order%2Fv2.placed");
  assert.deepEqual([saved.schema, saved.example, saved.description], [null, { id: 2 }, "An order came in"]);

  await press(page, "Archive");
  await submit(page, "Archive");
  await hasStatus(page, "archived");
  await follow(page, "Event types");
  await sees(page, "No event types are listed");
  await follow(page, "Archived");
  await follow(page, "order/v2.placed");
  await press(page, "Restore");
  await hasStatus(page, "deprecated");
});

test("a customer browses the catalogue, picks from it, and sends examples to their endpoint", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await addCatalogue(gateway);
  await gateway.call("DELETE", "/event-types/ping");
  const page = await openPortal(t, await gateway.addPortal("acme"));
  await press(page, "New endpoint");
  const box = (name) => page.getByRole("checkbox", { name });
  await sees(page, "it gets every event type");
  assert.equal(await box("ping").count(), 0);
  await box("invoice.paid").check();
  await box("invoice.*").check();
  assert.deepEqual(
    [await box("invoice.voided").isChecked(), await box("invoice.voided").isDisabled()],
    [true, true],
  );
  await sees(page, "It gets 2 of these 3 types");
  await submit(page, "Create endpoint", { URL: `${receiver.url}/ok`, "Other event types": "beta.*" });
  await takeSecret(page, "Signing secret");
  const events = async () => (await gateway.call("GET", "/endpoints", undefined, "acme")).endpoints[0].events;
  assert.deepEqual(await events(), ["invoice.*", "beta.*"]);

  await press(page, "Send a test");
  await page.getByLabel("Event type", { exact: true }).selectOption("invoice.voided");
  await submit(page, "Send");
  await sees(page.getByRole("dialog", { name: "Test result" }), "HTTP 200");
  await press(page, "Done");
  await press(page, "Edit");
  await box("invoice.*").uncheck();
  await box("user.created").check();
  await submit(page, "Save");
  await sees(page, "Endpoint saved");
  assert.deepEqual(await events(), ["user.created", "beta.*"]);

  await follow(page, "Event types");
  await page.getByLabel("Name or description").fill("paid in FULL");
  await page.keyboard.press("Enter");
  await rowsOf(page).nth(1).waitFor({ state: "detached" });
  await follow(page, "invoice.paid");
  await sees(region(page, "Fields").getByRole("row", { name: /^amount ?required integer/ }), "In cents");
  await sees(region(page, "Fields"), "lines[].sku");
  assert.equal(await page.getByRole("button", { name: /Edit|Archive/ }).count(), 0);
  await press(page, "Send an example");
  await submit(page, "Send");
  await sees(page.getByRole("dialog", { name: "Test result" }), "HTTP 200");
  assert.deepEqual(
    receiver.requests.map(({ body }) => JSON.parse(body)).map(({ event_type, data }) => [event_type, data]),
    [
      ["invoice.voided", { invoice: "in_43" }],
      ["invoice.paid", INVOICE_PAID.example],
    ],
  );
  assert.deepEqual(page.faults, []);
});

test("publishing offers a type's example, takes channels, and shows the warnings", async (t) => {
  const gateway = await startGateway(t, "--validate-messages", "warn");
  await addCatalogue(gateway);
  const page = await signIn(t, gateway);
  await visit(page, "/messages");
  await press(page, "Publish a message");
  const dialog = page.getByRole("dialog");
  await pick(dialog, "Event type", "paid");
  const data = dialog.getByLabel("Data");
  await page.waitForFunction((field) => field.value.includes("in_42"), await data.elementHandle());
  await dialog.getByText("More options").click();
  await submit(page, "Publish", { Data: '{"invoice": "in_42", "amount": "much"}', Channels: "eu, beta" });
  await sees(page.getByRole("dialog", { name: "Published, with warnings" }), "amount");
  await press(page, "Done");
  await sees(page.locator(".facts"), /eu, beta|beta, eu/);
  assert.deepEqual(page.faults, []);
});
