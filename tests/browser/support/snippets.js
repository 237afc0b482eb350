// Runs a verification snippet, just as a page gave it, in its own language.

import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

/** Each program loads the snippet, sets the clock for each request, and prints what `verify` says of it. */
const RUNNERS = {
  Python: {
    file: "snippet.py",
    command: ["python3", "-B", "-c"],
    program: `
import json, time
from snippet import verify
results = []
for each in json.load(open("requests.json", encoding="utf-8")):
    time.time = lambda: each["now"]
    results.append(verify(each["key"], each["headers"], each["body"].encode()))
print(json.dumps(results))`,
  },
  JavaScript: {
    file: "snippet.mjs",
    command: [process.execPath, "--input-type=module", "--eval"],
    program: `
import { readFileSync } from "node:fs";
import { verify } from "./snippet.mjs";
console.log(JSON.stringify(JSON.parse(readFileSync("requests.json")).map(({ now, key, headers, body }) => {
  Date.now = () => now * 1000;
  return verify(key, headers, Buffer.from(body));
})));`,
  },
  PHP: {
    file: "snippet.php",
    // A warning spoils the output, and so fails the test.
    command: [
      "php",
      "-d",
      "disable_functions=time",
      "-d",
      "display_errors=1",
      "-d",
      "error_reporting=-1",
      "-r",
    ],
    program: `
function time() { return $GLOBALS['each']['now']; }
require 'snippet.php';
foreach (json_decode(file_get_contents('requests.json'), true) as $each) {
    $results[] = verify($each['key'], $each['headers'], $each['body']);
}
echo json_encode($results);`,
  },
};

export const LANGUAGES = Object.keys(RUNNERS);

/** Takes requests by name, each as `{ key, headers, body, now }`, and gives each one's verdict under that name. */
export async function runSnippet(language, snippet, requests) {
  const { file, command, program } = RUNNERS[language];
  const cwd = await mkdtemp(join(tmpdir(), "hookgate-snippet-"));
  try {
    await writeFile(join(cwd, file), snippet);
    await writeFile(join(cwd, "requests.json"), JSON.stringify(Object.values(requests)));
    const { stdout } = await promisify(execFile)(command[0], [...command.slice(1), program], { cwd });
    const verdicts = JSON.parse(stdout);
    return Object.fromEntries(Object.keys(requests).map((name, at) => [name, verdicts[at]]));
  } finally {
    await rm(cwd, { recursive: true });
  }
}
