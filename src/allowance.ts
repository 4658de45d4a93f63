/** The account may not spend now. Its message says why, for the user. */
export class AllowanceError extends Error {
  override name = "AllowanceError";
}
