// Builds rosebed from the action's own source, for a job that has not installed it.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { renameSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { pick, run } from "./runner.mjs";

// These say where modules and caches are. The job's other Go settings are for its own code.
const downloadSettings = [
  "GOAUTH", "GOCACHE", "GOINSECURE", "GOMODCACHE", "GONOPROXY", "GONOSUMDB", "GOPATH", "GOPRIVATE", "GOPROXY", "GOSUMDB", "GOTMPDIR",
];

const isGoSetting = (name) => /^(GO[A-Z0-9]+|CGO_\w+)$/.test(name);

// build resolves to whether there is a binary at path.
export async function build(path) {
  const cwd = fileURLToPath(new URL("../..", import.meta.url));
  const plain = pick(process.env, (name) => !isGoSetting(name) || name === "GOENV" || downloadSettings.includes(name));
  // Go is asked, since the settings may be in its own file too.
  const asked = spawnSync("go", ["env", "-json", ...downloadSettings], { cwd: "/", env: { ...plain, GOTOOLCHAIN: "local" } });
  const downloads = asked.status === 0 ? JSON.parse(asked.stdout) : {};
  const env = { ...plain, ...downloads, GOENV: "off", GOTOOLCHAIN: "auto", GOWORK: "off", CGO_ENABLED: "0" };
  // Another job may look for the binary meanwhile, so it appears whole or not at all.
  const unfinished = `${path}.${randomUUID()}`;
  if ((await run("go", ["build", "-buildvcs=false", "-ldflags=-s -w", "-o", unfinished, "./cmd/rosebed"], { cwd, env })) !== 0) {
    return false;
  }
  renameSync(unfinished, path);
  return true;
}
