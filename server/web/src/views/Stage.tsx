import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

import type { Board } from "../editors/board";
import type { Editor } from "../editors/editor";
import { models } from "../starters";
import type { Workspace } from "../workspace";
import { IconButton } from "./controls";

export function Stage({ workspace }: { workspace: Workspace }) {
  const { active, files, restored } = workspace;
  const editor = workspace.replaying ? workspace.viewer : workspace.editor;
  if (editor) return <Canvas workspace={workspace} editor={editor} />;
  if (!restored) return <p class="welcome meta">Opening your files…</p>;
  if (!active) return <Welcome workspace={workspace} />;
  return (
    <textarea key={active} id="source" class="source" aria-label={`The text of ${active}`} spellcheck={false} wrap={active.endsWith(".md") ? "soft" : "off"}
      value={files.get(active)?.text} onInput={({ currentTarget }) => workspace.runAction(() => workspace.write(active, currentTarget.value))} />
  );
}

/** The smallest scale at which a diagram is first shown. */
const minLegibleScale = 0.55;

/** The width at which each board was last fitted. It is fitted again when the width changes. */
const fittedWidths = new WeakMap<Board, number>();

function Canvas({ workspace, editor }: { workspace: Workspace; editor: Editor }) {
  const slot = useRef<HTMLDivElement>(null);
  const board = editor.board();
  const views = editor.views();
  const fit = (minScale: number) => {
    const { offsetWidth: left = 0, offsetHeight: top = 0 } = editor.host.querySelector<HTMLElement>(".djs-palette") ?? {};
    board?.fit(left > top ? { left: 0, top } : { left, top: 0 }, minScale);
  };
  useLayoutEffect(() => slot.current?.replaceChildren(editor.host), [editor]);
  useEffect(() => {
    const observer = new ResizeObserver(() => {
      const width = editor.host.clientWidth;
      if (!board || width === 0) return;
      if (fittedWidths.get(board) === width) board.get("canvas").resized();
      else fit(minLegibleScale);
      fittedWidths.set(board, width);
    });
    observer.observe(editor.host);
    return () => observer.disconnect();
  }, [editor, board]);
  return (
    <>
      {views.length > 1 && (
        <nav class="views" aria-label="Views">
          {views.map(({ id, name, shown }) => <button key={id} aria-current={shown || undefined} onClick={() => workspace.runAction(() => editor.show(id))}>{name}</button>)}
        </nav>
      )}
      <div class={workspace.tab === "Run" ? "stage running" : "stage"}>
        <div class="slot" ref={slot} />
        {board && (
          <div class="zoom">
            <IconButton name="minus" label="Zoom out" onPress={() => board.zoom(0.8)} />
            <IconButton name="plus" label="Zoom in" onPress={() => board.zoom(1.25)} />
            <IconButton name="fit" label="Show all" onPress={() => fit(0)} />
          </div>
        )}
      </div>
    </>
  );
}

const sketches: Record<string, string> = {
  Process: "M6 32a8 8 0 1016 0a8 8 0 10-16 0M22 32h12M38 19h28a4 4 0 014 4v18a4 4 0 01-4 4H38a4 4 0 01-4-4V23a4 4 0 014-4M70 32h12l14-14 14 14-14 14-14-14",
  Case: "M8 14h104v44H8zM14 14l4-8h30l4 8M20 26h30v20H20zM70 26h30v20H70zM66 36l4-6 4 6-4 6zM53 36h2M59 36h2",
  Decision: "M14 8h92v48H14zM14 24h92M14 40h92M30 8v48M72 8v48M75 8v48",
};

function Welcome({ workspace }: { workspace: Workspace }) {
  return (
    <div class="welcome">
      <h2>Draw a workflow, and try it before it runs</h2>
      <p class="lead">Lockstep's own engines run in this page. Nothing reaches the server until you publish.</p>
      <div class="starters">
        {models.map(({ label, about }) => (
          <button key={label} onClick={() => workspace.update({ dialog: label })}>
            <svg viewBox="0 0 120 64" aria-hidden="true"><path d={sketches[label]} /></svg>
            <strong>New {label.toLowerCase()}</strong>
            <span class="meta">{about}</span>
          </button>
        ))}
      </div>
      <p class="lead">
        Or drop a model or a session's export here, or <button class="link" onClick={() => workspace.update({ dialog: "server" })}>start from one of the server's workflows</button>.
      </p>
      <p class="meta"><a href="/modeller/licences.txt">Licences of the editors</a></p>
    </div>
  );
}
