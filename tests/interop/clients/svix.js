// Takes Svix's JavaScript SDK through every operation that Hookgate supports.
// It reads the gateway's `url` and `key` as JSON, and fails on the first thing that is wrong.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { MessageStatus, messageInRaw, StatusCodeClass, Svix, Webhook } from "svix";

const PATIENCE_MS = 60_000;
const APP = "acme";
const ENDPOINT = "billing";
const TYPE = "invoice.paid";
const EXAMPLE = { amount: 1 };

const gateway = /** @type {{url: string, key: string}} */ (await json(process.stdin));

/** @param {string} token */
const client = (token) => new Svix(token, { serverUrl: gateway.url, retryScheduleInMs: [] });
const svix = client(gateway.key);

/** @type {{headers: Record<string, string>, body: string}[]} */
const received = [];
const receiver = createServer(async (request, response) => {
  const headers = /** @type {Record<string, string>} */ (request.headers);
  received.push({ headers, body: await text(request) });
  response.end("thanks");
});
await once(receiver.listen(0, "127.0.0.1"), "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (receiver.address());
const url = `http://127.0.0.1:${port}/hook`;

/**
 * Resolves to the first truthy value of `probe`.
 * @template T
 * @param {() => T | Promise<T>} probe
 */
async function eventually(probe) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(20)) {
    const value = await probe();
    if (value) return value;
  }
  assert.fail(`gave up waiting for ${probe}`);
}

/** @param {{data: {id: string}[]}} page */
const ids = (page) => page.data.map((item) => item.id);

/** The next webhook, which Svix's verifier has accepted. */
async function verified() {
  const { headers, body } = await eventually(() => received.shift());
  const verifier = new Webhook((await svix.endpoint.getSecret(APP, ENDPOINT)).key);
  verifier.verify(body, headers);
  assert.throws(() => verifier.verify(`${body} `, headers), /signature/);
  return { id: headers["svix-id"], headers, body };
}

/** @param {{id: string}} task */
async function finished({ id }) {
  await eventually(async () => (await svix.backgroundTask.get(id)).status !== "running");
  const task = await svix.backgroundTask.get(id);
  assert.equal(task.status, "finished");
  assert.ok(ids(await svix.backgroundTask.list()).includes(id));
  return task.task;
}

async function eventTypes() {
  const types = svix.eventType;
  const schemas = { 1: { type: "object", examples: [EXAMPLE] } };
  await types.create({ name: TYPE, description: "", schemas });
  assert.equal((await types.patch(TYPE, { description: "Paid" })).description, "Paid");
  assert.deepEqual((await types.get(TYPE)).schemas, schemas);
  assert.equal((await types.upsert("old", { description: "" })).name, "old");
  await types.delete("old");
  const spec = { webhooks: { "pet.new": { post: { description: "A pet arrived" } } } };
  assert.deepEqual((await types.importOpenapi({ spec })).data.modified, ["pet.new"]);
  const names = (await types.list()).data.map((type) => type.name);
  assert.deepEqual(names, [TYPE, "pet.new"]);
}

async function applications() {
  const apps = svix.application;
  const made = await apps.create({ name: "Acme", uid: APP, metadata: { plan: "team" } });
  assert.ok(Number.isFinite(made.createdAt.getTime()));
  assert.deepEqual(await apps.getOrCreate({ name: "Other", uid: APP }), made);
  assert.deepEqual(await apps.get(made.id), made);
  assert.deepEqual((await apps.patch(APP, { name: "Apex" })).metadata, { plan: "team" });
  const other = await apps.upsert("other", { name: "Other" });
  const first = await apps.list({ limit: 1 });
  const last = await apps.list({ iterator: first.iterator });
  assert.deepEqual([ids(first), first.done, ids(last), last.done], [[made.id], false, [other.id], true]);
  await assert.rejects(apps.create({ name: "Acme", uid: APP }), { code: 409 });
  await assert.rejects(apps.create({ name: "" }), { code: 422 });
  await apps.delete("other");
  await assert.rejects(apps.get(other.id), { code: 404 });
}

async function endpoints() {
  const api = svix.endpoint;
  const made = await api.create(APP, { url, uid: ENDPOINT, eventTypes: [TYPE], channels: ["eu"] });
  assert.deepEqual((await api.get(APP, ENDPOINT)).channels, ["eu"]);
  assert.equal((await api.patch(APP, ENDPOINT, { throttleRate: 9 })).throttleRate, 9);
  const replaced = await api.upsert(APP, ENDPOINT, { url, eventTypes: [TYPE] });
  assert.deepEqual([replaced.id, replaced.eventTypes], [made.id, [TYPE]]);
  assert.ok(!replaced.channels && !replaced.throttleRate);
  assert.deepEqual(ids(await api.list(APP)), [made.id]);

  const old = await api.getSecret(APP, ENDPOINT);
  await api.rotateSecret(APP, ENDPOINT, {});
  assert.notEqual((await api.getSecret(APP, ENDPOINT)).key, old.key);
  await api.setHeaders(APP, ENDPOINT, { headers: { Authorization: "Bearer abc" } });
  await api.patchHeaders(APP, ENDPOINT, { headers: { "X-Region": "eu" } });
  const shown = await api.getHeaders(APP, ENDPOINT);
  assert.deepEqual(shown, { headers: { "X-Region": "eu" }, sensitive: ["Authorization"] });
}

async function messagesAndAttempts() {
  const [messages, attempts, payload] = [svix.message, svix.messageAttempt, { name: "Zoë 🙂" }];
  assert.equal((await messages.precheck(APP, { eventType: TYPE })).active, true);
  assert.equal((await messages.precheck(APP, { eventType: "pet.new" })).active, false);
  const { id } = await messages.create(APP, { eventType: TYPE, payload, eventId: "e-1" });
  const { headers, ...webhook } = await verified();
  assert.deepEqual(webhook, { id, body: JSON.stringify(payload) });
  assert.deepEqual([headers.authorization, headers["x-region"]], ["Bearer abc", "eu"]);
  assert.deepEqual((await messages.get(APP, "e-1", { withContent: true })).payload, payload);
  assert.deepEqual(ids(await messages.list(APP, { eventTypes: [TYPE, "pet.new"] })), [id]);

  const attempt = await eventually(async () => (await attempts.listByMsg(APP, id)).data[0]);
  const filter = { statusCodeClass: StatusCodeClass.Code2xx };
  assert.deepEqual(ids(await attempts.listByEndpoint(APP, ENDPOINT, filter)), [attempt.id]);
  assert.deepEqual(ids(await attempts.listAttemptedMessages(APP, ENDPOINT)), [id]);
  const [destination] = (await attempts.listAttemptedDestinations(APP, id)).data;
  assert.deepEqual([destination.uid, destination.status], [ENDPOINT, MessageStatus.Success]);
  assert.equal((await svix.endpoint.getStats(APP, ENDPOINT)).success, 1);
  assert.equal((await attempts.get(APP, id, attempt.id)).response, "thanks");
  await attempts.expungeContent(APP, id, attempt.id);
  assert.notEqual((await attempts.get(APP, id, attempt.id)).response, "thanks");

  await attempts.resend(APP, id, ENDPOINT);
  assert.equal((await verified()).id, id);
  await messages.expungeContent(APP, id);
  assert.deepEqual((await messages.get(APP, id, { withContent: true })).payload, { expired: true });

  await messages.create(APP, messageInRaw(TYPE, "a=1&b=2", "text/plain"));
  const raw = await verified();
  assert.deepEqual([raw.body, raw.headers["content-type"]], ["a=1&b=2", "text/plain"]);
  const example = await svix.endpoint.sendExample(APP, ENDPOINT, { eventType: TYPE });
  const sent = await verified();
  assert.deepEqual([sent.id, JSON.parse(sent.body)], [example.id, EXAMPLE]);
}

async function transformations() {
  const api = svix.endpoint.transformation;
  const code = "function handler(webhook) { webhook.payload = [webhook.eventType]; return webhook; }";
  await api.patch(APP, ENDPOINT, { code, enabled: true });
  await svix.message.create(APP, { eventType: TYPE, payload: {} });
  assert.deepEqual(JSON.parse((await verified()).body), [TYPE]);
  await api.patch(APP, ENDPOINT, { enabled: false });
  const shown = await api.get(APP, ENDPOINT);
  assert.deepEqual([shown.code, shown.enabled], [code, false]);
}

async function recovery() {
  const [api, since] = [svix.endpoint, new Date(Date.now() - 3_600_000)];
  await api.patch(APP, ENDPOINT, { eventTypes: ["pet.new"] });
  const { id } = await svix.message.create(APP, { eventType: "late", payload: {} });
  await svix.eventType.create({ name: "late", description: "" });
  await api.patch(APP, ENDPOINT, { eventTypes: ["late"] });

  assert.equal(await finished(await api.replayMissing(APP, ENDPOINT, { since })), "endpoint.replay");
  assert.equal((await verified()).id, id);
  await eventually(async () => (await svix.messageAttempt.listByMsg(APP, id)).data[0]);
  const bulk = await api.bulkReplay(APP, ENDPOINT, { since, eventTypes: ["late"] });
  assert.equal(await finished(bulk), "endpoint.bulk-replay");
  assert.equal((await verified()).id, id);
  assert.equal(await finished(await api.recover(APP, ENDPOINT, { since })), "endpoint.recover");
}

async function portal() {
  const open = async () => client((await svix.authentication.appPortalAccess(APP, {})).token);
  const [first, second] = [await open(), await open()];
  await first.authentication.logout();
  await assert.rejects(first.endpoint.list(APP), { code: 401 });
  assert.equal((await second.endpoint.get(APP, ENDPOINT)).url, url);
  await assert.rejects(second.application.list(), { code: 403 });
  await svix.authentication.expireAll(APP, {});
  await assert.rejects(second.endpoint.list(APP), { code: 401 });
}

async function operationalWebhooks() {
  const api = svix.operationalWebhook.endpoint;
  const { id } = await api.create({ url, eventTypes: ["endpoint.disabled"] });
  assert.deepEqual((await api.get(id)).eventTypes, ["endpoint.disabled"]);
  assert.equal((await api.upsert(id, { url, description: "Ops" })).description, "Ops");
  const old = await api.getSecret(id);
  await api.rotateSecret(id, {});
  assert.notEqual((await api.getSecret(id)).key, old.key);
  await api.setHeaders(id, { headers: { "X-Team": "ops" } });
  assert.deepEqual((await api.getHeaders(id)).headers, { "X-Team": "ops" });
  assert.deepEqual(ids(await api.list()), [id]);
  await api.delete(id);
  assert.deepEqual(ids(await api.list()), []);
}

await svix.health.get();
await eventTypes();
await applications();
await endpoints();
await messagesAndAttempts();
await transformations();
await recovery();
await portal();
await operationalWebhooks();
await svix.endpoint.delete(APP, ENDPOINT);
assert.deepEqual(ids(await svix.endpoint.list(APP)), []);

receiver.close();
receiver.closeAllConnections();
console.log(JSON.stringify({ finished: true }));
