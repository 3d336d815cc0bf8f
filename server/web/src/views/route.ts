import type { Mark } from "../editors/board";
import type { Route } from "../engine/topics";

/** The states that get a badge, because a shape's colour does not show them. */
const badgedStates = new Set(["enabled", "disabled", "suspended", "failed", "interrupted", "compensated"]);

/** Where a run has been, and how its conditions came out. */
export function routeMarks({ passed, fired, conditions, states }: Route): Mark[] {
  return [
    ...passed.map((element): Mark => ({ element, tone: "passed" })),
    ...fired.map((element): Mark => ({ element, tone: "fired" })),
    ...Object.entries(states).filter(([, state]) => state === "active").map(([element]): Mark => ({ element, tone: "open" })),
    ...Object.entries(conditions).map(([element, text]): Mark => ({ element, badge: { text, tone: text === "true" ? "passed" : "false" } })),
    ...Object.entries(states).filter(([, state]) => badgedStates.has(state)).map(([element, text]): Mark => ({ element, badge: { text, tone: text === "failed" ? "error" : "false" } })),
  ];
}
