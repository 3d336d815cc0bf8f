// The questions that the engines answer. The Go package server/modeller/wasmapi defines them.

export type Notation = "bpmn" | "cmmn" | "dmn";

export interface Project {
  files: Record<string, string>;
  main: string;
}

export interface Drawing {
  notation: Notation;
  xml: string;
}

export interface Opened {
  name: string;
  text: string;
  role: "model" | "text" | "export" | "key";
}

export interface Problem {
  file: string;
  line: number;
  element: string;
  severity: "error" | "warning";
  code: string;
  message: string;
}

export interface Declared {
  id: string;
  title: string;
}

export interface Report {
  problems: Problem[];
  workflows: Declared[];
  wanted: string[];
}

export interface Variable {
  name: string;
  value: string;
  changed: boolean;
}

export interface Route {
  passed: string[];
  fired: string[];
  conditions: Record<string, string>;
  states: Record<string, string>;
}

export interface Moment {
  status: string;
  time: string;
  made: number;
  refusal: string;
  happened: { rows: { kind: string; type: string; element: string; name: string; text: string }[]; omitted: number };
  route: Route;
  waits: { kind: string; element: string; name: string; text: string }[];
  offers: { label: string; detour: boolean }[];
  variables: Variable[];
  context: string;
}

export interface Tested {
  passed: boolean;
  scenarios: { name: string; failure?: { line: number; message: string } }[];
  coverage: { workflow: string; reached: number; total: number; missed?: { id: string }[] }[];
  rows: string[];
}

export interface Evaluated {
  value: string;
  kind: string;
  reason: string;
}

export interface Decided extends Evaluated {
  decisions: Declared[];
  decision: string;
  inputs: string[];
  faults: string[];
  required: Variable[];
  tables: { element: string; name: string; hitPolicy: string; inputs: Variable[]; rules: { index: number; when: string[]; then: string[] }[] }[];
}

export interface Finding {
  seq: number;
  element: string;
  name: string;
  field: "type" | "elementID" | "attrs" | "length" | "findings" | "input";
  recorded: string;
  replayed: string;
}

export interface Replayed {
  session: string;
  title: string;
  holds: boolean;
  match: boolean;
  versionSkew: boolean;
  signature: "valid" | "invalid" | "unchecked";
  chain: "intact" | "broken";
  rows: number;
  findings: Finding[];
  count: number;
  diverged: Record<string, number>;
  route: Route;
  drawing: Drawing;
}

type Start = Project & { workflow: string; input: string };

/** Each topic's question, and its answer. */
export interface Topics {
  open: [{ name: string; data: string }, Opened];
  draw: [Project, Drawing];
  bundle: [Project, Project];
  validate: [Project & { operations?: object[] }, Report];
  simulate: [Start & { moves: string[] }, Moment];
  play: [Start, { input: string; moves: string[]; stuck: string }];
  test: [Project, Tested];
  evaluate: [{ expression: string; input: string; now: string }, Evaluated];
  decide: [Project & { decision: string; values: Record<string, string>; now: string }, Decided];
  replay: [{ export: string; key: string; model?: Project }, Replayed];
}
