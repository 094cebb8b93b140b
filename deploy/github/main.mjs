import { appendFileSync, chmodSync, existsSync, mkdtempSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";

import { build } from "./build.mjs";
import { flags, hold, input, run, saveState, waitFlags } from "./runner.mjs";
import { saveSurroundings } from "./surroundings.mjs";

function refuse(message) {
  console.log(`::error::${message}`);
  process.exit(2);
}

function choice(name, allowed) {
  const value = input(name).toLowerCase();
  return allowed.includes(value) ? value : refuse(`The input ${name} must be one of ${allowed.join(", ")}.`);
}

// keptBuildFolder is named for the action's commit, since a branch or a tag may have other source by the next job.
function keptBuildFolder() {
  const commit = process.env.GITHUB_ACTION_REF ?? "";
  if (!input("keep-build-in")) {
    return null;
  }
  if (!/^[0-9a-f]{40}$/.test(commit)) {
    console.log("::warning::rosebed is built anew, since keep-build-in needs `uses` to name a whole commit.");
    return null;
  }
  return resolve(input("keep-build-in"), `${commit}-${process.platform}-${process.arch}`);
}

async function binary(folder) {
  if (input("rosebed")) {
    return resolve(input("rosebed"));
  }
  const installed = process.env.PATH.split(delimiter).map((dir) => resolve(dir, "rosebed")).find(existsSync);
  if (installed) {
    return installed;
  }
  const built = join(keptBuildFolder() ?? join(folder, "bin"), "rosebed");
  if (!existsSync(built) && !(await build(built))) {
    refuse("rosebed is not on PATH and could not be built. Install it, or Go, in an earlier step.");
  }
  appendFileSync(process.env.GITHUB_PATH, `${dirname(built)}\n`);
  return built;
}

const adopt = choice("adopt", ["true", "false"]);
const teardown = choice("teardown", ["auto", "wait", "no-wait", "never"]);

// A Docker action sees RUNNER_TEMP, as any user. Nobody else can list this folder, so only the job knows the names in it.
const folder = mkdtempSync(join(process.env.RUNNER_TEMP, "rosebed-"));
chmodSync(folder, 0o711);
const rosebed = await binary(folder);
const keep = input("keep-on-failure") || "0";
saveState({ rosebed, teardown, keep });
saveSurroundings(folder);

const up = [
  "github", "up", `--adopt=${adopt}`, `--keep-on-failure=${keep}`, `--readable-in=${folder}`, ...waitFlags(teardown), ...flags(),
];
const name = input("name") ? ["--", input("name")] : [];
if (teardown === "never") {
  process.exitCode = await run(rosebed, [...up, ...name]);
} else {
  process.exitCode = await hold(rosebed, [...up, "--hold-fd=3", ...name], (pid) => saveState({ holder: pid ?? "" }));
}
