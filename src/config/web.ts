import { endpointOf } from "../network/addresses.ts";
import { dollars } from "./access.ts";
import { list, secret, url } from "./fields.ts";

const endpoints = list
  .refine(
    (entries) => entries.every((entry) => /^[^/@?#]+:\d+$/.test(entry) && URL.canParse(`http://${entry}`)),
    "must be host:port entries separated by commas, such as localhost:3000",
  )
  .transform((entries) => entries.map((entry) => endpointOf(new URL(`http://${entry}`))));

export const webSettings = {
  WEB_FETCH_ALLOW_HOSTS: endpoints.default([]),
  BRAVE_API_KEY: secret.optional(),
  BRAVE_API_BASE: url.default("https://api.search.brave.com"),
  BRAVE_USD_PER_SEARCH: dollars.default(0.005),
};
