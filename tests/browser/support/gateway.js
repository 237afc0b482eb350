// The built binary on a throwaway folder, and the loopback servers that it talks to.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHmac, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createDatabase } from "./database.js";

export const PATIENCE_MS = 25_000;

/** Resolves to the first truthy value of `probe`. */
export async function eventually(what, probe) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(25)) {
    const value = await probe();
    if (value) return value;
  }
  assert.fail(`gave up waiting for ${what}`);
}

export async function freeAddress() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return `127.0.0.1:${port}`;
}

export async function startGateway(t, ...flags) {
  const folder = await mkdtemp(join(tmpdir(), "hookgate-browser-"));
  const database = await createDatabase();
  const adminKey = `hg_${randomBytes(32).toString("hex")}`;
  const args = ["serve", "--dev", "--data-dir", folder, ...flags];
  const child = spawn(process.env.HOOKGATE_BIN ?? "target/debug/hookgate", args, {
    env: {
      HOOKGATE_LISTEN: "127.0.0.1:0",
      HOOKGATE_ADMIN_KEY: adminKey,
      HOOKGATE_MASTER_KEY: randomBytes(32).toString("hex"),
      HOOKGATE_DATABASE_URL: database?.url,
    },
    stdio: ["ignore", "pipe", "pipe"],
  });
  await once(child, "spawn");
  const [log, exit] = [text(child.stderr), once(child, "exit")];
  t.after(async () => {
    child.kill("SIGKILL");
    await exit;
    await Promise.all([rm(folder, { recursive: true }), database?.drop()]);
  });
  let greeting = "";
  child.stdout.on("data", (chunk) => (greeting += chunk));
  const url = await eventually("the server", async () =>
    child.exitCode === null ? /listening on (\S+)\n/.exec(greeting)?.[1] : assert.fail(await log),
  );

  /** Calls the API as the admin. */
  async function call(method, route, body, tenant = "default") {
    const headers = { Authorization: `Bearer ${adminKey}`, "Hookgate-Tenant": tenant };
    const response = await fetch(url + route, {
      method,
      headers,
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const reply = await response.text();
    assert.ok(response.ok, `${method} ${route}: ${reply}`);
    return reply && JSON.parse(reply);
  }

  /** Publishes a message and waits until its deliveries have ended. */
  async function deliver(message, tenant) {
    const published = await call("POST", "/messages", message, tenant);
    for (const { id } of published.deliveries) {
      await eventually(
        "a delivery",
        async () => (await call("GET", `/deliveries/${id}`, undefined, tenant)).status !== "pending",
      );
    }
    return published;
  }

  /** Makes a tenant, and returns a link to its portal. */
  async function addPortal(id, options) {
    await call("POST", "/tenants", { id });
    return (await call("POST", "/portal-links", options, id)).url;
  }

  return { url, adminKey, call, deliver, addPortal };
}

/** Sends an event to a generic source. */
export async function sendEvent(url, secret, event) {
  const body = JSON.stringify(event);
  const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
  const response = await fetch(url, { method: "POST", headers: { "X-Webhook-Signature": signature }, body });
  return response.json();
}

/** Accepts requests at `/ok`, redirects `/moved` there, and refuses all others, always with the same HTML. */
export async function startSite(t, reply = "No such hook") {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, headers: request.headers, body: await text(request) });
    if (request.url === "/moved") response.setHeader("Location", "/ok");
    const status = { "/ok": 200, "/moved": 302 }[request.url.split("?")[0]] ?? 404;
    response.writeHead(status, { "Content-Type": "text/html" }).end(reply);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}
