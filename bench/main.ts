import { Argument, Command } from "commander";
import { longConversation } from "./long-conversation.ts";
import { measurePrefix } from "./prefix.ts";
import { timeRoutes } from "./routes.ts";
import { measureShellHeap } from "./shell-heap.ts";
import { measureStartup } from "./startup.ts";
import { table } from "./stats.ts";
import { timeTools } from "./tools.ts";
import { countTurns, timeTurns } from "./turns.ts";

const SECTIONS = {
  turns: timeTurns,
  costs: countTurns,
  tools: timeTools,
  routes: timeRoutes,
  heap: measureShellHeap,
  prefix: measurePrefix,
  long: () => longConversation(),
  startup: measureStartup,
};

await new Command("bench")
  .description("Measure the real Worker, on Inngest's dev server if `inngest` is on the PATH")
  .addArgument(new Argument("[sections...]").choices(Object.keys(SECTIONS)).default(Object.keys(SECTIONS), "all"))
  .option("--rounds <count>", "timed rounds of each workload", Number, 15)
  .option("--only <text>", "time only the workloads whose name contains this")
  .option("--latency <ms>", "add this to every D1 and R2 call", Number, 0)
  .option("--engine <url>", "a running Inngest dev server, for turns and costs")
  .option("--peer <url>", "the Inngest server of a running peer, to time beside Wasatch")
  .option(
    "--peer-ports <model,telegram>",
    "where the peer expects the fakes",
    (value) => value.split(",").map(Number),
    [9101, 9102],
  )
  .option("--json", "print JSON instead of tables")
  .action(async (sections, options) => {
    const results = {};
    for (const name of sections) {
      results[name] = await SECTIONS[name](options);
      if (!options.json) console.log(`## ${name}\n\n${table(results[name])}\n`);
    }
    if (options.json) console.log(JSON.stringify(results, null, 2));
    process.exit(0);
  })
  .parseAsync();
