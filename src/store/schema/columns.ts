import { integer } from "drizzle-orm/sqlite-core";

/** Never reused after a delete, so a late step cannot mistake a new row for its own. */
export const serialId = () => integer("id").primaryKey({ autoIncrement: true });

/** Every time in the database is in milliseconds since the epoch. */
export const createdAt = () => integer("created_at").notNull().$defaultFn(Date.now);
