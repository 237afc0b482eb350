// A throwaway database on the PostgreSQL server that HOOKGATE_TEST_DATABASE_URL names.

import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { promisify } from "node:util";

const server = process.env.HOOKGATE_TEST_DATABASE_URL;

const run = (sql) => promisify(execFile)("psql", ["--no-psqlrc", "--dbname", server, "--command", sql]);

/** Resolves to null if the tests run on SQLite. */
export async function createDatabase() {
  if (!server) return null;
  const name = `hookgate_test_${randomBytes(8).toString("hex")}`;
  await run(`CREATE DATABASE ${name}`);
  return {
    url: Object.assign(new URL(server), { pathname: name }).href,
    drop: () => run(`DROP DATABASE ${name} WITH (FORCE)`),
  };
}
