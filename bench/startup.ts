import { execFileSync } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import { median } from "./stats.ts";

const RUNS = 5;

/** What `wrangler check startup` reports. Cloudflare refuses a Worker that takes 1,000 ms. */
export function measureStartup() {
  const check = ["check", "startup", "--outfile", ".wrangler/startup.cpuprofile"];
  const reports = Array.from({ length: RUNS }, () =>
    stripVTControlCharacters(execFileSync("wrangler", check, { encoding: "utf8" })),
  );
  const figures = (pattern) => reports.map((report) => Number(pattern.exec(report)[1]));
  const times = figures(/Active: ([\d.]+) ms/);
  return [
    {
      "Bundle, KiB gzipped": Math.round(figures(/gzip: ([\d.]+) KiB/)[0]),
      "Median start-up, ms": Math.round(median(times)),
      [`Slowest of ${RUNS}`]: Math.round(Math.max(...times)),
    },
  ];
}
