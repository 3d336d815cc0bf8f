// The ls: elements, as forms. The engines validate their values.
import type { Options } from "../views/controls";
import type { FieldOptions } from "./fields";

export interface Attribute extends FieldOptions {
  /** $body is the element's text. */
  name: string;
  options?: Options;
  /** If set, the attribute is a boolean, and this is its default. */
  flag?: boolean;
  /** It names a file in this folder. */
  folder?: string;
  /** It shares a line with the next. */
  half?: boolean;
}

export interface Form {
  title: string;
  attributes: Attribute[];
  /** For an element that may repeat: what one is called, and the attributes of a new one, given its number. */
  item?: { noun: string; defaults: (number: number) => object };
  inner?: Name;
}

export type Name = "workflow" | "input" | "rule" | "step" | "output" | "check" | "prove" | "scope" | "resource" | "checkpoint" | "option" | "set" | "decision" | "connector" | "arg";

const variable: Attribute[] = [
  { name: "name", label: "Name", kind: "word", half: true },
  { name: "type", label: "Type", options: [["", "any"], "string", "number", "boolean", "list", "context"], half: true },
  { name: "values", label: "Allowed values", kind: "word", placeholder: "any, or a list such as low,high" },
  { name: "$body", label: "Description", kind: "prose" },
];

const assignment: Attribute[] = [{ name: "name", label: "Name", kind: "word", half: true }, { name: "value", label: "Value", kind: "feel", half: true }];

export const forms: Record<Name, Form> = {
  workflow: {
    title: "Workflow",
    attributes: [{ name: "version", label: "Version", kind: "word" }, { name: "strict", label: "Strict: refuse a call that would get a warning", flag: false }],
  },
  input: {
    title: "Inputs",
    item: { noun: "input", defaults: (n) => ({ name: `input${n}` }) },
    attributes: [...variable, { name: "default", label: "Default", kind: "feel" }, { name: "required", label: "Required", flag: false }],
  },
  rule: { title: "Rules", item: { noun: "rule", defaults: () => ({}) }, attributes: [{ name: "$body", label: "Text", kind: "prose" }] },
  step: {
    title: "Steps",
    item: { noun: "step", defaults: (n) => ({ id: `step${n}` }) },
    attributes: [
      { name: "id", label: "Id", kind: "word", half: true },
      { name: "technique", label: "Technique", kind: "word", folder: "techniques", half: true },
      { name: "$body", label: "Text", kind: "prose" },
      { name: "when", label: "Only when", kind: "feel" },
    ],
  },
  output: {
    title: "Outputs",
    item: { noun: "output", defaults: (n) => ({ name: `output${n}` }) },
    attributes: [...variable, { name: "required", label: "Required", flag: true }],
  },
  check: {
    title: "Checks",
    item: { noun: "check", defaults: (n) => ({ name: n === 1 ? "test" : `check${n}` }) },
    attributes: [
      { name: "name", label: "Command's name", kind: "word", suggestions: ["test", "lint", "build"], half: true },
      { name: "expect", label: "It must", options: [["", "pass"], "fail"], half: true },
      { name: "match", label: "Its output must match", note: "a pattern", kind: "word" },
      { name: "result", label: "Result variable", kind: "word", placeholder: "none, so the check blocks" },
      { name: "optional", label: "Skip it where no such command is set up", flag: false },
    ],
  },
  prove: {
    title: "Proof",
    attributes: [{ name: "kind", label: "Judge the change as", options: [["", "not judged"], "fix", "feature", "refactor", "change"] }],
  },
  scope: {
    title: "Edit scope",
    attributes: [
      { name: "allow", label: "May change", note: "globs", kind: "word", placeholder: "anything" },
      { name: "deny", label: "May not change", note: "globs", kind: "word" },
    ],
  },
  resource: {
    title: "Resources",
    item: { noun: "resource", defaults: () => ({}) },
    attributes: [{ name: "id", label: "Id", kind: "word", folder: "resources" }],
  },
  checkpoint: {
    title: "Checkpoint",
    inner: "option",
    attributes: [
      { name: "variable", label: "Answer's variable", kind: "word", half: true },
      { name: "comment", label: "Comment's variable", kind: "word", half: true },
      { name: "when", label: "Ask only when", kind: "feel" },
      { name: "assurance", label: "Least assurance", options: [["", "relayed"], "elicited", "identified"], half: true },
      { name: "approver", label: "Approver", kind: "word", half: true },
      { name: "default", label: "Default option", kind: "word", half: true },
      { name: "autoAdvanceMs", label: "Taken after", note: "ms", kind: "word", placeholder: "never", half: true },
    ],
  },
  option: {
    title: "Options",
    inner: "set",
    item: { noun: "option", defaults: (n) => ({ id: `option${n}` }) },
    attributes: [
      { name: "id", label: "Id", kind: "word", half: true },
      { name: "label", label: "Label", half: true },
      { name: "waives", label: "Waives", options: [["", "nothing"], "NO_FAILING_TEST"] },
    ],
  },
  set: { title: "Sets", item: { noun: "variable", defaults: (n) => ({ name: `variable${n}`, value: "true" }) }, attributes: assignment },
  decision: {
    title: "Decision",
    attributes: [
      { name: "ref", label: "Decision's id", kind: "word", hint: "Open its DMN file too, so that it is found and published." },
      { name: "result", label: "Result variable", kind: "word", placeholder: "the decision's name" },
    ],
  },
  connector: {
    title: "Connector",
    attributes: [
      { name: "result", label: "Result variable", kind: "word" },
      { name: "retries", label: "Retries", kind: "word", placeholder: "0", half: true },
      { name: "timeout", label: "Timeout", kind: "word", placeholder: "such as 30s", half: true },
    ],
  },
  arg: { title: "Other arguments", item: { noun: "argument", defaults: (n) => ({ name: `argument${n}`, value: "null" }) }, attributes: assignment },
};

export const workflowExtensions: Name[] = ["workflow", "input", "rule"];
export const activityExtensions: Name[] = ["step", "output", "check", "prove", "scope", "rule", "resource"];
