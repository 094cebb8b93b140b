// What the action's two steps share. It is JavaScript because only such an
// action can have a post step on every kind of runner; rosebed does the work.
import { spawn } from "node:child_process";
import { constants } from "node:os";

const settings = ["version", "region", "subnets", "machine-type", "replicas", "ready", "ttl", "pool", "hub", "config", "artifacts"];

export const input = (name) => (process.env[`INPUT_${name.toUpperCase()}`] ?? "").trim();

// flags are the inputs as arguments, which meet no shell. A claim is held to its
// flags, whereas it ignores the cluster settings in variables.
export const flags = () => settings.filter(input).map((name) => `--${name}=${input(name)}`);

// environment is the inputs as variables, for a command that takes only some of them.
export function environment() {
  const env = { ...process.env };
  for (const name of settings.filter(input)) {
    env[`ROSEBED_${name.toUpperCase().replaceAll("-", "_")}`] = input(name);
  }
  return env;
}

// run resolves to the program's exit code. The runner signals only this process
// when a job is cancelled, so signals are passed on.
export function run(program, args, options) {
  const child = spawn(program, args, { stdio: "inherit", ...options });
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => child.kill(signal));
  }
  return new Promise((resolve) => {
    child.on("error", (error) => {
      console.error(`cannot run ${program}: ${error.code}`);
      resolve(127);
    });
    child.on("close", (code, signal) => resolve(code ?? 128 + constants.signals[signal]));
  });
}
