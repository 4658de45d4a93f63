import { Command, Option } from "commander";
import { GUARDS, soak } from "./soak.ts";

await new Command("soak")
  .description("Send many messages while everything fails, then check that none was lost, crossed or repeated")
  .option("--seed <number>", "fixes each user's actions", Number, 1)
  .option("--users <count>", "users, on all channels", Number, 500)
  .option("--messages <count>", "messages in all", Number, 10_000)
  .option("--fault-every <count>", "messages between Worker kills and Inngest outages", Number, 400)
  .addOption(new Option("--mode <mode>", "MID_TURN").choices(["steer", "restart"]).default("steer"))
  .addOption(
    new Option("--without <guard>", "remove a guard, which the checks must then catch").choices(Object.keys(GUARDS)),
  )
  .action(async (options) => {
    const { counts, faults } = await soak(options);
    console.table(counts);
    for (const fault of faults.slice(0, 20)) console.log(fault);
    console.log(`${faults.length} faults`);
    process.exit(faults.length > 0 === Boolean(options.without) ? 0 : 1);
  })
  .parseAsync();
