import { createStore, del, entries, get, set } from "idb-keyval";

import type { Editor } from "./editors/editor";
import { describeLosses, describeLostComments } from "./editors/losses";
import { openEditor } from "./editors/open";
import { ask } from "./engine/ask";
import type { Project } from "./engine/topics";

export type Tab = "Properties" | "Run" | "FEEL" | "Replay" | "Publish";

export interface OpenFile {
  text: string;
  isModel: boolean;
  /** It has changed since it was opened or saved. */
  unsaved: boolean;
}

export interface Notice {
  tone: "good" | "warn" | "bad";
  text: string;
  /** The next edit of a diagram dismisses the notice. Errors are always dismissed that way. */
  untilEdit?: boolean;
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

const summarizeList = (names: string[]) => names.slice(0, 6).join(", ") + (names.length > 6 ? ` and ${names.length - 6} more` : "");

const store = createStore("lockstep-modeller", "files");

/** The files that are open, and what the page shows of them. Each change goes to the browser's storage at once. */
export class Workspace {
  files = new Map<string, OpenFile>();
  /** The files' texts. It is a new object whenever one has changed. */
  texts: Record<string, string> = {};
  active = "";
  tab: Tab = "Properties";
  showsSource = false;
  restored = false;
  notice?: Notice;
  /** The dialog that is open: the server's workflows, or a new file of a kind. */
  dialog?: string;
  /** What the Replay tab works on, and the diagram that it shows in place of the open one. */
  record?: { name: string; text: string };
  key = "";
  viewer?: Editor;
  /** The variables of the run that is being stepped, as a FEEL context. */
  context = "";

  private readonly editors = new Map<string, Editor>();
  private readonly hiddenFiles: Record<string, string> = {};
  private readonly otherWindows = new BroadcastChannel("lockstep-modeller");

  constructor(readonly render: () => void) {
    this.otherWindows.onmessage = ({ data: name }: MessageEvent<string>) => this.runAction(async () => this.applyStoredFile(name, await get(name, store)));
  }

  get editor(): Editor | undefined {
    return this.showsSource ? undefined : this.editors.get(this.active);
  }

  /** The model that is open, if what is open is a model. */
  get project(): Project | undefined {
    return this.files.get(this.active)?.isModel ? { files: this.texts, main: this.active } : undefined;
  }

  get holdsDecisions(): boolean {
    return /\.dmn(\d*\.xml)?$/i.test(this.active);
  }

  get replaying(): boolean {
    return this.tab === "Replay" && this.viewer !== undefined;
  }

  update(values: Partial<Pick<Workspace, "tab" | "showsSource" | "notice" | "dialog" | "record" | "key" | "viewer" | "context">>): void {
    Object.assign(this, values);
    this.render();
  }

  /** Shows a notice, unless one is shown already. */
  notifyIfIdle(notice: Notice): void {
    this.notice ??= notice;
  }

  /** Runs a user's action, shows its error if it fails, and renders the page again. */
  runAction(action: () => unknown): void {
    void (async () => {
      try {
        await action();
      } catch (error) {
        this.notice = { tone: "bad", text: messageOf(error) };
      }
      this.render();
    })();
  }

  async restore(): Promise<void> {
    try {
      this.files = new Map(await entries<string, OpenFile>(store));
      this.rebuildTexts();
      await this.show(sessionStorage.getItem("file") ?? "");
    } finally {
      this.restored = true;
    }
  }

  /** Shows a file or, if it is not open, the first model. A model that cannot be drawn is shown as text. */
  async show(wanted: string): Promise<void> {
    const name = [wanted, ...[...this.files].filter(([, file]) => file.isModel).map(([each]) => each), ...this.files.keys()].find((each) => this.files.has(each)) ?? "";
    const file = this.files.get(name);
    // Another window can change the file while it is being drawn.
    const outdated = () => this.files.get(name)?.text !== file?.text;
    try {
      if (file?.isModel && !this.editors.has(name)) {
        const editor = await this.draw(name, file.text);
        if (outdated()) editor.destroy();
        else this.editors.set(name, editor);
      }
    } finally {
      this.active = name;
      this.showsSource = !this.editors.has(name);
      sessionStorage.setItem("file", name);
    }
    if (outdated()) await this.show(name);
  }

  /** Shows a file that a person has picked, and not a replay in its place. */
  async choose(name: string): Promise<void> {
    if (this.replaying) this.tab = "Properties";
    await this.show(name);
  }

  /** Adds the files of a workflow on the server, so that the open models can call it. They are not shown. */
  addHiddenFiles(files: Record<string, string>): void {
    Object.assign(this.hiddenFiles, files);
    this.rebuildTexts();
  }

  /** Adds files, and shows the first model among them. If that cannot be drawn, or the person keeps what they would replace, nothing changes. */
  async add(added: Map<string, OpenFile>): Promise<"added" | "declined"> {
    const replaced = [...added].filter(([name, { text }]) => this.files.get(name)?.unsaved && this.files.get(name)?.text !== text).map(([name]) => name);
    if (replaced.length > 0 && !confirm(`Replace ${replaced.join(", ")}? The changes that you have not saved will be lost.`)) return "declined";
    const [name, model] = [...added].find(([, file]) => file.isModel) ?? [];
    const editor = name && model && (await this.draw(name, model.text));
    for (const [each, file] of added) {
      this.dropEditor(each);
      this.storeFile(each, file);
    }
    if (editor) this.editors.set(name, editor);
    if (this.tab === "Replay" && editor) this.tab = "Properties";
    await this.show(name ?? this.active);
    return "added";
  }

  /** Stores text that the user typed. The diagram is drawn from it when it is next shown. */
  write(name: string, text: string): void {
    this.dropEditor(name);
    this.storeFile(name, { isModel: this.files.get(name)?.isModel ?? false, text, unsaved: true });
  }

  save(): void {
    const file = this.files.get(this.active);
    if (!file) return;
    const href = URL.createObjectURL(new Blob([file.text], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: this.active.split("/").at(-1) }).click();
    URL.revokeObjectURL(href);
    this.storeFile(this.active, { ...file, unsaved: false });
  }

  async close(): Promise<void> {
    const name = this.active;
    if (this.files.get(name)?.unsaved && !confirm(`Close ${name}? The changes that you have not saved will be lost.`)) return;
    await del(name, store);
    this.otherWindows.postMessage(name);
    this.notice = undefined;
    await this.applyStoredFile(name, undefined);
  }

  private async draw(name: string, text: string): Promise<Editor> {
    const drawing = await ask("draw", { files: { [name]: text }, main: name });
    const edited = () =>
      this.runAction(async () => {
        const saved = await editor.save();
        if (this.editors.get(name) !== editor) return;
        const lostTexts = describeLostComments(this.files.get(name)?.text ?? "", saved);
        if (lostTexts.length > 0) this.notice = { tone: "warn", text: `That also removed ${summarizeList(lostTexts)}. Undo takes it back.`, untilEdit: true };
        else if (this.notice?.untilEdit ?? this.notice?.tone === "bad") this.notice = undefined;
        this.storeFile(name, { text: saved, isModel: true, unsaved: true });
      });
    const throwCannotDraw = (error: unknown) => {
      throw new Error(`${name} cannot be drawn: ${messageOf(error).replace(/\s+/g, " ").slice(0, 300)}. The editors read BPMN 2.0, CMMN 1.1 and DMN 1.1 to 1.5.`);
    };
    const editor = await openEditor(drawing, { edited, moved: this.render }).catch(throwCannotDraw);
    // An editor can read some files that it cannot write back.
    const written = await editor.save().catch((error: unknown) => {
      editor.destroy();
      return throwCannotDraw(error);
    });
    const lost = describeLosses(text, written);
    if (lost.length > 0) {
      this.notice = { tone: "warn", text: `An edit to the diagram of ${name} will drop what its editor cannot hold: ${summarizeList(lost)}. To keep all, edit the source.` };
    }
    return editor;
  }

  /** Sets a file, stores it in the browser, and tells the other windows. */
  private storeFile(name: string, file: OpenFile): void {
    const changed = this.files.get(name)?.text !== file.text;
    this.files.set(name, file);
    if (changed) this.rebuildTexts();
    set(name, file, store).then(
      () => this.otherWindows.postMessage(name),
      (error: unknown) => this.update({ notice: { tone: "bad", text: `This browser could not keep ${name} (${messageOf(error)}). Save it before you leave the page.` } }),
    );
  }

  /** Applies a change that this window or another has made to the browser's storage. */
  private async applyStoredFile(name: string, file: OpenFile | undefined): Promise<void> {
    const changed = this.files.get(name)?.text !== file?.text;
    if (file) this.files.set(name, file);
    else this.files.delete(name);
    if (!changed) return;
    this.dropEditor(name);
    this.rebuildTexts();
    if (name === this.active || !this.active) await this.show(name);
  }

  private rebuildTexts(): void {
    this.texts = { ...this.hiddenFiles, ...Object.fromEntries([...this.files].map(([name, { text }]) => [name, text])) };
  }

  private dropEditor(name: string): void {
    this.editors.get(name)?.destroy();
    this.editors.delete(name);
  }
}
