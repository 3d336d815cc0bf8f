// The ways in which files come into the workspace.
import { idPattern, idRule } from "./editors/parts";
import { ask } from "./engine/ask";
import type { Opened } from "./engine/topics";
import { gateway } from "./gateway";
import { models, type Starter } from "./starters";
import { messageOf, type OpenFile, type Workspace } from "./workspace";

const maxFileMiB = 64;
const maxFiles = 200;

/** The files that are opened from a folder. */
const wantedPattern = /(\.(bpmn2?|cmmn|dmn)(\d*\.xml)?|\.ya?ml|(^|\/)(techniques|resources)\/.*\.md)$/i;
const hiddenPattern = /(^|\/)(\.|node_modules\/)/;

async function read(name: string, content: Blob): Promise<Opened> {
  if (content.size > maxFileMiB << 20) throw new Error(`${name} is larger than ${maxFileMiB} MiB. Use the lockstep command on it.`);
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error(`${name} cannot be read. If it is a folder, use Open folder.`));
    reader.readAsDataURL(content);
  });
  return ask("open", { name, data: url.split(",")[1] ?? "" });
}

/** Returns the path for a file that was opened without its folder: the one where the open models look for it. */
function pathFor({ name, role }: Opened, texts: string[]): string {
  const [, id, extension] = /^([^/]+)\.(md|yaml)$/.exec(name) ?? [];
  if (role !== "text" || !id || id.endsWith(".scenarios")) return name;
  if (extension === "yaml") return `agents/${name}`;
  return `${texts.some((text) => text.includes(`technique="${id}`)) ? "techniques" : "resources"}/${name}`;
}

/** Opens the files. A broken file does not keep the others from opening. */
async function openAll(workspace: Workspace, contents: [name: string, content: Blob][]): Promise<void> {
  if (contents.length > maxFiles) throw new Error(`That is ${contents.length} files, and the limit is ${maxFiles}. Open the folder of one workflow.`);
  workspace.notice = undefined;
  const opened: Opened[] = [];
  const errors: string[] = [];
  let converted = "";
  for (const [name, content] of contents) {
    try {
      const file = await read(name, content);
      opened.push(file);
      if (file.role === "model" && /\.ya?ml$/i.test(name)) converted = `${name} is open as ${file.name}, which runs the same way.`;
    } catch (error) {
      errors.push(messageOf(error));
    }
  }
  const texts = [...Object.values(workspace.texts), ...opened.map(({ text }) => text)];
  const files = new Map<string, OpenFile>();
  for (const file of opened.filter(({ role }) => role === "model" || role === "text")) {
    files.set(pathFor(file, texts), { text: file.text, isModel: file.role === "model", unsaved: false });
  }
  if (files.size > 0) {
    const outcome = await workspace.add(files);
    if (outcome === "added" && converted) workspace.notifyIfIdle({ tone: "good", text: converted });
  }
  for (const { name, text, role } of opened) {
    if (role === "export") workspace.update({ record: { name, text }, tab: "Replay" });
    if (role === "key") workspace.update({ key: text, tab: "Replay" });
  }
  if (errors.length > 0) throw new Error(errors.slice(0, 3).join(" ") + (errors.length > 3 ? ` ${errors.length - 3} more files are broken.` : ""));
}

/** Workflows come before the decisions that they use, so that a workflow is shown. */
const decisionsLast = (contents: [string, Blob][]) => contents.sort(([a], [b]) => Number(a.endsWith(".dmn")) - Number(b.endsWith(".dmn")));

export const openFiles = (workspace: Workspace, files: File[]) => openAll(workspace, decisionsLast(files.map((file) => [file.name, file])));

export function openFolder(workspace: Workspace, files: File[]): Promise<void> {
  const named = files.map((file): [string, Blob] => [file.webkitRelativePath.replace(/^[^/]*\//, ""), file]);
  const taken = named.filter(([name]) => wantedPattern.test(name) && !hiddenPattern.test(name));
  if (taken.length === 0) throw new Error("The folder holds no model. Choose one with a .bpmn, .cmmn, .dmn or .yaml file.");
  return openAll(workspace, decisionsLast(taken));
}

/** Fetches a workflow's files, its model first. Workflows that it calls from other folders are fetched when they are needed. */
async function ownFiles(id: string, version?: string | null): Promise<[name: string, text: string][]> {
  const { main, files } = await gateway.bundle(id, version);
  const names = new Set([main, ...Object.keys(files).filter((name) => !name.startsWith("_called/"))]);
  return [...names].map((name) => [name.replace(/^_sibling\//, ""), files[name] ?? ""]);
}

export async function openFromServer(workspace: Workspace, id: string, version?: string | null): Promise<void> {
  await openAll(workspace, (await ownFiles(id, version)).map(([name, text]) => [name, new Blob([text])]));
}

/** Opens what a link from the console names. It does so only once, since a reload must not overwrite the work done since. */
export async function followLink(workspace: Workspace): Promise<void> {
  const query = new URLSearchParams(location.search);
  const workflow = query.get("workflow");
  const session = query.get("session");
  history.replaceState(null, "", location.pathname);
  if (workflow) await openFromServer(workspace, workflow, query.get("version"));
  if (session) await openAll(workspace, [[`${session}.json`, await gateway.record(session)]]);
}

const requestedIDs = new Set<string>();

/** Fetches the called workflows that are not open. One that the server lacks too remains a problem in the report. */
export async function fetchCalledWorkflows(workspace: Workspace, ids: string[]): Promise<void> {
  const newIDs = ids.filter((id) => idPattern.test(id) && !requestedIDs.has(id));
  if (newIDs.length === 0) return;
  for (const id of newIDs) requestedIDs.add(id);
  for (const { id } of (await gateway.workflows()).filter((listed) => newIDs.includes(listed.id))) {
    workspace.addHiddenFiles(Object.fromEntries((await ownFiles(id)).map(([name, text]) => [`${id}/${name}`, text])));
  }
}

export async function createFromStarter(workspace: Workspace, starter: Starter, id: string): Promise<void> {
  if (!idPattern.test(id)) throw new Error(`"${id}" cannot be an id. ${idRule}`);
  const name = starter.name.replace("MODEL_ID", id);
  if (workspace.files.has(name)) throw new Error(`${name} is open already. Choose another id.`);
  workspace.notice = undefined;
  await workspace.add(new Map([[name, { text: starter.text.replaceAll("MODEL_ID", id), isModel: models.includes(starter), unsaved: true }]]));
  await workspace.show(name);
}
