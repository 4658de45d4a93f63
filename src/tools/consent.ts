import { isPersonaOrSkill } from "../memory/paths.ts";

/** Thrown by a call, before it has had any effect, to wait for a person. The call then runs again. */
export class NeedsPerson extends Error {
  override name = "NeedsPerson";
  /** Choices make it a question. Without them, `message` says why the call needs approval. */
  readonly options?: string[];

  constructor(message: string, options?: string[]) {
    super(message);
    this.options = options;
  }
}

/** What the present call may do without asking. */
export interface Consent {
  /** The turn has read outside text, which may be steering the model. */
  tainted: boolean;
  /** Takes a path from `resolvePath`. */
  mayChange(path: string): boolean;
  /** Call before committing, and let its `NeedsPerson` through. */
  beforeChanging(paths: string[]): void;
}

export function consentOf(tainted: boolean, approved = false): Consent {
  const mayChange = (path: string): boolean => approved || !tainted || !isPersonaOrSkill(path);
  return {
    tainted,
    mayChange,
    beforeChanging(paths) {
      if (!paths.every(mayChange))
        throw new NeedsPerson("It would change my persona or skills, after I read outside text.");
    },
  };
}
