import { guardedFetch } from "../../network/fetch.ts";
import type { Toolset } from "../tool.ts";
import { braveSearch } from "./brave.ts";
import { webFetch } from "./fetch.ts";
import { webSearch } from "./search.ts";

export const webTools: Toolset = (scope) => {
  const search = braveSearch(scope);
  return [webFetch(guardedFetch(scope.services)), ...(search ? [webSearch(search)] : [])];
};
