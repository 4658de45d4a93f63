import { unzipSync } from "fflate";
import { expect } from "vitest";
import { until } from "./wait.ts";

export const BOT_MENTION = { type: "mention", offset: 0, length: "@wasatch_test_bot".length };

let strangers = 700_000;

/** A Telegram user whom no setting lists. */
export const newStranger = () => ++strangers;

/** Calls the operator's API and returns its answer, which must have this status. */
export async function admin(app, method, path, body, status = 200) {
  const response = await app.api(`/admin${path}`, { method, body });
  const text = await response.text();
  expect(response.status, text).toBe(status);
  return text && JSON.parse(text);
}

export const changeAccount = (app, id, change) => admin(app, "PATCH", `/accounts/${id}`, change);

/** Starts a trial without spending any of it, and returns its chat, cleared. */
export async function newTrial(app, change) {
  const chat = newStranger();
  await app.say(chat, "/tasks");
  await until(() => app.telegram.textsIn(chat).some((text) => text.includes("free trial")), "the welcome");
  app.telegram.messages = app.telegram.messages.filter(({ chatId }) => chatId !== String(chat));
  if (change) await changeAccount(app, `telegram:${chat}`, change);
  return chat;
}

/** An account's ledger, once nothing in it is merely reserved. */
export function ledgerOf(app, accountId) {
  return until(async () => {
    const rows = await app.sql("SELECT * FROM ledger WHERE account_id = ? ORDER BY created_at", accountId);
    return rows.every(({ held_until }) => held_until === null) && rows;
  }, "the ledger to settle");
}

export function unzip(bytes) {
  return Object.fromEntries(
    Object.entries(unzipSync(new Uint8Array(bytes))).map(([name, data]) => [name, Buffer.from(data)]),
  );
}

/** Every row of every table and every object in the bucket, as `{ place, text }`. */
export async function everythingStored(app) {
  const tables = await app.sql("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_cf_*'");
  const [db, bucket] = await Promise.all([app.db(), app.bucket()]);
  const contents = await db.batch(tables.map(({ name }) => db.prepare(`SELECT * FROM "${name}"`)));
  const rows = contents.flatMap(({ results }, index) =>
    results.map((row) => ({ place: tables[index].name, text: JSON.stringify(row) })),
  );
  const read = async ({ key }) => ({ place: key, text: await (await bucket.get(key)).text() });
  return [...rows, ...(await Promise.all((await bucket.list()).objects.map(read)))];
}

export async function placesHolding(app, secret) {
  return (await everythingStored(app)).filter(({ text }) => text.includes(secret)).map(({ place }) => place);
}
