import { expect, test } from "vitest";
import { bash, metered, newWorkspace, read } from "../support/files.ts";
import { RUNAWAYS } from "../support/runaways.ts";
import { useStack } from "../support/use-stack.ts";

const app = useStack();

test("a command loads only the files that it touches, and writes each once", async () => {
  const many = Array.from({ length: 40 }, (_, index) => [`${index}.txt`, `${index}\n`.repeat(40_000)]);
  const files = await newWorkspace(app, Object.fromEntries(many.slice(0, 6)));
  const commands = [
    "ls -l > /dev/null; head -n 1 3.txt",
    "for i in $(seq 1000); do echo $i >> log; done",
    "mkdir old; cp 1.txt old; mv 2.txt old",
  ];
  const costs = [];
  for (const command of commands) costs.push(await metered(app, () => files.run(bash(command))));
  expect(costs.map(({ r2, r2Writes }) => [r2, r2Writes])).toEqual([
    [1, 0],
    [1, 1],
    [0, 0],
  ]);
  expect((await files.text("log")).split("\n")).toHaveLength(1001);
  expect(await files.text("old/2.txt")).toBe(many[2][1]);
});

test("jq works on files, and binary files pass through whole", async () => {
  const bytes = Buffer.from(Array.from({ length: 256 }, (_, code) => code));
  const files = await newWorkspace(app, { "a.json": '[{"n":"é","v":1},{"n":"b","v":2}]', "a.bin": bytes });
  const [picked] = await files.run(bash(`jq -r '.[] | select(.v < 2) | .n' a.json`), bash("cat a.bin | cat > b.bin"));
  expect([picked, await files.bytes("b.bin")]).toEqual(["é", bytes]);
});

test("long output keeps its end, and all of it is saved", async () => {
  const files = await newWorkspace(app);
  const [shown] = await files.run(bash("seq 3000"));
  expect(shown).toMatch(/^1001\n[\s\S]*\n3000\n\n\[Showing lines 1001-3000 of 3000\. All of it is in /);
  expect(await files.run(read(/is in (\S+)\]/.exec(shown)[1], { limit: 1 }))).toEqual([expect.stringMatching(/^1\n/)]);
});

test("it has no network, no secrets and nothing outside the workspace, and says where to turn", async () => {
  const files = await newWorkspace(app);
  const [network, python, environment, outside, scratch, later] = await files.run(
    bash(`curl ${app.model.url}`),
    bash("python3 -V"),
    bash("env; set; cat /proc/self/environ"),
    bash("echo x > /etc/x; echo x > ../x"),
    bash("echo kept > /tmp/t; cat /tmp/t"),
    bash("cat /tmp/t"),
  );
  for (const result of [network, python]) expect(result).toMatch(/^Error: .*command not found[\s\S]*sandbox/);
  expect(environment).not.toMatch(/sk-test|test-admin-token|test-bot-token/);
  expect(outside).toMatch(/^Error: .*permission denied/i);
  expect([scratch, later]).toEqual(["kept", expect.stringContaining("No such file")]);
  expect(await files.paths()).toEqual([]);
});

test("a timeout stops the command, which then changes nothing", async () => {
  const files = await newWorkspace(app);
  expect(await files.run(bash("echo early | tee a; sleep 50; echo late", 0.2))).toEqual([
    expect.stringMatching(/^Error: [\s\S]*no file was changed\. It ran out of time/),
  ]);
  expect(await files.paths()).toEqual([]);
});

test.each(Object.entries(RUNAWAYS))("stops %s, and others are still answered", async (_, command) => {
  const files = await newWorkspace(app);
  const [result] = await files.run(bash(`echo x > kept; ${command}`));
  expect(result.slice(-400)).toContain("The command was stopped, and no file was changed.");
  expect(await files.paths()).not.toContain("kept");
  app.model.script = () => "Here.";
  expect(await app.ask(app.newChat(), "Hello")).toBe("Here.");
});

test("a file that is not UTF-8 is named, and iconv converts it", async () => {
  const table = "Zoë,12\r\nAda,7\r\n";
  const files = await newWorkspace(app, {
    "wide.csv": Buffer.from(`\ufeff${table}`, "utf16le"),
    "old.csv": Buffer.from(table, "latin1"),
    "russian.txt": Buffer.from([0xc4, 0xe0]),
  });
  const total = "grep Zoë | awk -F, '{ print $2 + 1 }'";
  expect(
    await files.run(
      bash(`cat wide.csv | ${total}`),
      bash(`iconv wide.csv | ${total}`),
      bash(`cat old.csv | iconv -f latin1 -t UTF-8 | ${total}`),
      bash("iconv -f cp1251 russian.txt"),
      bash("iconv -f nonsense old.csv"),
    ),
  ).toEqual([
    expect.stringContaining("wide.csv seems to be UTF-16LE"),
    "13",
    "13",
    "Да",
    expect.stringMatching(/^Error: .*iconv/),
  ]);
});
