import { deleteExpiredCredentials } from "../store/credentials.ts";
import { atomically } from "../store/database.ts";
import type { Chore } from "./chore.ts";

export const webChores: Chore[] = [
  {
    name: "expired-credentials",
    async sweep({ db }) {
      await atomically(db, [deleteExpiredCredentials(db)]);
      return [];
    },
  },
];
