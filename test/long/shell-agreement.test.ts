import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { bash, newWorkspace } from "../support/files.ts";
import { call } from "../support/model/index.ts";
import { useStack } from "../support/use-stack.ts";

const app = useStack();

const TREE = {
  "p/sales.csv": "city,item,count\nOslo,fig,3\nLima,plum,12\nOslo,plum,7\nKyiv,fig,30\nLima,pear,1\n",
  "p/notes/todo.md": "# To do\n\n- buy figs\n- TODO call Ada\n- crème brûlée\n",
  "p/notes/two words.md": "Plums, then more plums.\ntodo: nothing\n",
  "p/src/main.js": "function add(a, b) {\n  return a + b; // TODO: overflow\n}\n\nconsole.log(add(1, 2));\n",
  "p/src/lib/util.js": "export const twice = (x) => x * 2;\n",
  "p/app.log": "09:00 INFO start\n09:01 ERROR disk full\n09:02 WARN slow\n09:03 ERROR disk full\n09:04 INFO stop\n",
  "p/.hidden": "fig\n",
  "p/open.txt": "no newline at the end",
  "p/empty.txt": "",
};

/** Each runs in `p`, in order, so later ones see what earlier ones changed. `@{` stands for a dollar and a brace. */
const COMMANDS = String.raw`
ls
ls -a notes
ls -R src
cat notes/*.md
cat -n open.txt
head -n 2 sales.csv; tail -n +5 sales.csv
head -c 7 app.log; echo; tail -c 5 app.log
wc -l < sales.csv; wc -c < notes/todo.md; cat notes/todo.md | wc -w
tail -n +2 sales.csv | cut -d, -f1 | sort | uniq -c | sort -rn | awk '{print $1, $2}'
tail -n +2 sales.csv | sort -t, -k3,3nr
sort -u app.log | cut -c7-
awk -F, 'NR > 1 { sum[$1] += $3 } END { for (city in sum) print city, sum[city] }' sales.csv | sort
awk -F, 'NR > 1 { total += $3 } END { printf "%.2f\n", total / (NR - 1) }' sales.csv
awk '/ERROR/ { print NR ": " toupper($3) }' app.log
awk 'length > 18 && !/length/ { print "length", length, length($1) / 5 }' app.log
awk -F, -v OFS='\t' -v ORS=';' '{ print $2, $1 }' sales.csv
cut -d, -f2 sales.csv | xargs -n2 echo; ls src/lib | xargs -I{} echo "-n1 {}"
sed -n '2,3p' sales.csv
sed -E 's/([0-9]+):([0-9]+)/\2 past \1/' app.log
sed '/^$/d; s/^- /* /' notes/todo.md
tr a-z A-Z < app.log | tr -d 0-9 | tr -s ' :'
grep -c ERROR app.log
grep -rn TODO * | sort
grep -ril todo notes src | sort
grep -v -e INFO -e WARN app.log
grep -oE '[0-9]+$' sales.csv | paste -sd+
grep -A1 -B1 WARN app.log
grep -w 'plums' 'notes/two words.md'
grep brûlée notes/todo.md
grep quince sales.csv
grep -r --include='*.js' -l const src
find . -type f -name '*.md' | sort
find . -maxdepth 1 -type d | sort
find . -type f -empty
find src -name '*.js' -exec grep -l add {} +
find notes -type f -print0 | xargs -0 cat | wc -l
for file in notes/*; do echo "$(basename "$file" .md): $(wc -l < "$file")"; done
while IFS=, read -r city item count; do [ "$item" = fig ] && echo "$city $((count * 2))"; done < sales.csv; true
name=report.final.txt; echo "@{name%.*} @{name##*.} @{#name} @{name/final/draft} @{unset:-none}"
list=(one two three); echo "@{list[1]} @{#list[@]}" {1..3}{a,b}
twice() { echo "$1$1"; }; case $(twice ab) in aba*) echo yes ;; *) echo no ;; esac
if [[ -f sales.csv && ! -s empty.txt && -d src ]]; then echo found; fi
printf '%-6s|%5d|%05.1f\n' fig 42 3.14159; seq -s, 1 2 9
echo one; echo two >&2; echo three
cat missing.txt 2>/dev/null || echo "failed with $?"
set -e; echo before; false; echo after
set -o pipefail; false | true; exit $?
diff <(head -n 3 sales.csv) <(head -n 3 sales.csv) && echo same
comm -12 <(cut -d, -f2 sales.csv | sort -u) <(printf 'fig\nkiwi\n')
tac app.log | head -n 1 | rev
base64 < notes/todo.md | base64 -d | sha256sum; md5sum sales.csv
date -u -d @86400 +%F
mkdir -p out/deep && cp -r notes out/deep/ && ls out/deep/notes
mv 'notes/two words.md' notes/plums.md; ls notes
sed -i 's/fig/date/g' sales.csv; grep -c date sales.csv
sort app.log | tee sorted.log | wc -l; echo end >> sorted.log
for i in $(seq 20); do echo "line $i" >> counted.txt; done; tail -n 1 counted.txt
rm -r src/lib empty.txt; touch new.txt; ls . src
rm missing.txt 2>/dev/null`
  .trim()
  .replaceAll("@{", "${")
  .split("\n")
  .concat("cat > letter.txt <<EOF\nDear $(echo Ada),\n  \\$5 is due.\nEOF\ncat letter.txt");

/** The search tools, and the command that should find the same. */
const SEARCHES = [
  [call("grep", { pattern: "TODO", path: "p" }), "grep -rn TODO"],
  [call("grep", { pattern: "todo|brûlée", path: "p", ignoreCase: true }), "grep -rniE 'todo|brûlée'"],
  [call("grep", { pattern: "^\\w+,fig,\\d{2}$", path: "p" }), "grep -rnP '^\\w+,fig,\\d{2}$'"],
  [call("grep", { pattern: "(a, b)", path: "p", literal: true }), "grep -rnF '(a, b)'"],
  [call("grep", { pattern: "fig", path: "p", glob: "*.md" }), "grep -rn --include='*.md' fig"],
  [call("find", { pattern: "*.js", path: "p" }), "find . -name '*.js' | cut -c3-"],
  [call("ls", { path: "p" }), "ls -Ap"],
];

const folder = mkdtempSync(join(tmpdir(), "wasatch-shell-"));
afterAll(() => rmSync(folder, { recursive: true }));

/** As the tool words it. */
function inRealBash(command) {
  const { stdout, status } = spawnSync("bash", ["-c", `exec 2>&1\n${command}`], {
    cwd: join(folder, "p"),
    env: { PATH: process.env.PATH, LC_ALL: "C.UTF-8" },
    encoding: "utf8",
  });
  const text = stdout.replace(/\n$/, "") || "(no output)";
  return status === 0 ? text : `Error: ${text}\n\n[Exit code ${status}.]`;
}

let files;
beforeAll(async () => {
  files = await newWorkspace(app, TREE);
  for (const [path, content] of Object.entries(TREE)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
});

test("grep, find and ls find what the real ones do", async () => {
  const rows = (text) =>
    text
      .replace(/^([^:]+:\d+:) ?\s*/gm, "$1")
      .split("\n")
      .sort();
  const found = await files.run(...SEARCHES.map(([search]) => search));
  expect(found.map(rows)).toEqual(SEARCHES.map(([, command]) => rows(inRealBash(command))));
});

test(`${COMMANDS.length} everyday commands print and change what they do in real bash`, async () => {
  const results = [];
  for (let start = 0; start < COMMANDS.length; start += 15)
    results.push(...(await files.run(...COMMANDS.slice(start, start + 15).map((command) => bash(`cd p\n${command}`)))));
  const byCommand = (outputs) => Object.fromEntries(COMMANDS.map((command, index) => [command, outputs[index]]));
  expect(byCommand(results)).toEqual(byCommand(COMMANDS.map(inRealBash)));

  const real = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .map((path) => [relative(folder, path), readFileSync(path, "utf8")]);
  const stored = await Promise.all((await files.paths()).map(async (path) => [path, await files.text(path)]));
  expect(Object.fromEntries(stored)).toEqual(Object.fromEntries(real));
});
