// Helpers for the object tree in which the editors hold a model. A Part is one object of that tree.
// An extension, Lockstep's or another tool's, is a generic
// part with no schema, so that whatever is in it is written back as it was read.
import { markerAttribute } from "./comments";

export interface Part {
  $type: string;
  $descriptor: { isGeneric?: boolean; propertiesByName?: Record<string, object>; ns: { uri?: string; localName: string } };
  $model: Factory;
  $instanceOf(type: string): boolean;
  $parent?: Part;
  $attrs?: Record<string, string>;
  $children?: Part[];
  [property: string]: unknown;
}

interface Factory {
  create(type: string, properties?: object): Part;
  createAny(name: string, namespace: string, properties?: object): Part;
  ids?: { assigned(id: string): unknown; nextPrefixed(prefix: string, part: Part): string };
}

/** New values for some of an object's properties. A value of undefined deletes the property. */
export type Change = [target: Record<string, unknown>, values: Record<string, unknown>];

export const namespaces = { ls: "urn:lockstep:model:1", zeebe: "http://camunda.org/schema/zeebe/1.0" };

export const idPattern = /^[A-Za-z_][\w.-]*$/;
export const idRule = "Begin with a letter, and use only letters, digits, - and _.";

export type Vocabulary = keyof typeof namespaces;

export const is = (part: Part | undefined, ...types: string[]) => types.some((type) => part?.$instanceOf(type));

export const child = (part: Part | undefined, name: string) => part?.[name] as Part | undefined;

export const children = (part: Part | undefined, name: string) => (part?.[name] as Part[] | undefined) ?? [];

export function text(part: Part | undefined, name: string): string {
  const value = part?.[name];
  return typeof value === "string" ? value : "";
}

export function rootOf(part: Part): Part {
  return part.$parent ? rootOf(part.$parent) : part;
}

export function create(parent: Part, type: string, properties?: object): Part {
  return Object.assign(parent.$model.create(type, properties), { $parent: parent });
}

/** Makes a part that others can refer to. */
export function createWithID(parent: Part, type: string, properties?: object): Part {
  const part = create(parent, type, properties);
  part.id = parent.$model.ids?.nextPrefixed(`${part.$descriptor.ns.localName}_`, part);
  return part;
}

/** The way from a part to one inside it: each step's property, and the type to create if it is missing. */
export type Path = [property: string, type: string][];

export const follow = (part: Part | undefined, path: Path) => path.reduce((at, [property]) => child(at, property), part);

/** Returns the changes that set a text at the end of a path. An empty text removes the path's last part. */
export function setText(part: Part, [step, ...rest]: Path, property: string, value: string): Change[] {
  if (!step) return [[part, { [property]: value || undefined }]];
  if (!value && rest.length === 0) return [[part, { [step[0]]: undefined }]];
  const inner = child(part, step[0]) ?? create(part, step[1]);
  return [[part, { [step[0]]: inner }], ...setText(inner, rest, property, value)];
}

const isGeneric = (value: unknown): value is Part => Boolean((value as Partial<Part> | undefined)?.$descriptor?.isGeneric);

const contents = (owner: Part) => (owner.$descriptor.isGeneric ? children(owner, "$children") : children(child(owner, "extensionElements"), "values"));

/** Returns the extensions on an element or inside another extension: all of them, or those with a name. */
export function extensions(owner: Part, name?: string, vocabulary: Vocabulary = "ls"): Part[] {
  return contents(owner).filter(({ $descriptor: { ns } }) => ns.uri === namespaces[vocabulary] && (!name || ns.localName === name));
}

function setContents(owner: Part, values: Part[]): Change[] {
  if (owner.$descriptor.isGeneric) return [[owner, { $children: values }]];
  const holder = child(owner, "extensionElements") ?? create(owner, `${owner.$type.split(":")[0] ?? ""}:ExtensionElements`);
  return [[holder, { values }], [owner, { extensionElements: values.length > 0 ? holder : undefined }]];
}

export function addExtension(owner: Part, name: string, attributes: object, vocabulary: Vocabulary = "ls"): [added: Part, Change[]] {
  const added = Object.assign(owner.$model.createAny(`${vocabulary}:${name}`, namespaces[vocabulary], attributes), { $parent: owner });
  return [added, setContents(owner, [...contents(owner), added])];
}

export const removeExtension = (owner: Part, ...removed: Part[]) => setContents(owner, contents(owner).filter((each) => !removed.includes(each)));

export const swapExtensions = (owner: Part, a: Part, b: Part) => setContents(owner, contents(owner).map((each) => (each === a ? b : each === b ? a : each)));

/** Returns the changes that set attributes of the single extension with a name. The extension is added with its first attribute, and removed with its last. */
export function setSingleExtension(owner: Part, name: string, attributes: Record<string, string | undefined>, vocabulary: Vocabulary = "ls"): Change[] {
  const [existing] = extensions(owner, name, vocabulary);
  const remaining = Object.entries({ ...existing, ...attributes }).filter(([key, value]) => !key.startsWith("$") && key !== markerAttribute && value !== undefined);
  if (!existing) return remaining.length > 0 ? addExtension(owner, name, Object.fromEntries(remaining), vocabulary)[1] : [];
  return remaining.length > 0 || contents(existing).length > 0 ? [[existing, attributes]] : removeExtension(owner, existing);
}

/** Returns a deep copy of an extension, or undefined for any other value. */
export function copyExtension(value: unknown, parent: Part): Part | undefined {
  if (!isGeneric(value)) return undefined;
  const copy = parent.$model.createAny(value.$type, value.$descriptor.ns.uri ?? "", { ...value });
  return Object.assign(copy, { $parent: parent }, value.$children && { $children: value.$children.map((inner) => copyExtension(inner, copy)) });
}
