import { environment, run } from "./runner.mjs";

// rosebed saved the name only if this job may have a cluster.
const { STATE_rosebed: rosebed, STATE_name: name, STATE_teardown: teardown } = process.env;

if (name && teardown !== "never") {
  const code = await run(rosebed, ["down", `--no-wait=${teardown === "no-wait"}`, name], { env: environment() });
  if (code !== 0) {
    // As with `rosebed run`, the tests alone decide whether the job passes.
    console.log(`::error title=rosebed::The cluster ${name} may still be billing. Run rosebed down ${name}, or rosebed reap --apply once it has expired.`);
  }
}
