import { useEffect, useRef } from "preact/hooks";

import { openFiles, openFolder } from "../opening";
import type { Workspace } from "../workspace";
import { FileButton, IconButton } from "./controls";

export function Toolbar({ workspace }: { workspace: Workspace }) {
  const { active, files, showsSource, project } = workspace;
  const history = workspace.editor?.history();
  const handlerFor = (action: () => unknown) => () => workspace.runAction(action);
  const strip = useRef<HTMLElement>(null);
  useEffect(() => strip.current?.querySelector("[aria-current]")?.parentElement?.scrollIntoView({ block: "nearest", inline: "nearest" }), [active]);
  return (
    <>
      <div class="toolbar">
        <div class="group">
          <button class="button" onClick={() => workspace.update({ dialog: "Process" })}>New</button>
          <FileButton label="Open" onFiles={(chosen) => workspace.runAction(() => openFiles(workspace, chosen))} />
          <FileButton label="Open folder" folder onFiles={(chosen) => workspace.runAction(() => openFolder(workspace, chosen))} />
          <button class="button" onClick={() => workspace.update({ dialog: "server" })}>From server</button>
          <button class="button" disabled={!active} onClick={handlerFor(() => workspace.save())}>Save</button>
        </div>
        {project && !workspace.replaying && (
          <div class="group">
            <IconButton name="undo" label="Undo" disabled={!history?.canUndo()} onPress={handlerFor(() => history?.undo())} />
            <IconButton name="redo" label="Redo" disabled={!history?.canRedo()} onPress={handlerFor(() => history?.redo())} />
            <div class="switch">
              <button aria-pressed={!showsSource} onClick={handlerFor(() => workspace.show(active))}>Diagram</button>
              <button aria-pressed={showsSource} onClick={() => workspace.update({ showsSource: true })}>Source</button>
            </div>
          </div>
        )}
      </div>
      {files.size > 0 && (
        <nav class="files" aria-label="Open files" ref={strip}>
          {[...files].map(([name, { unsaved }]) => (
            <span key={name} class={name === active && !workspace.replaying ? "file shown" : "file"}>
              <button aria-current={name === active || undefined} onClick={handlerFor(() => workspace.choose(name))}>
                {name}{unsaved && <span class="dot" title="Not saved to a file"><span class="unseen"> (not saved)</span></span>}
              </button>
              {name === active && <IconButton name="close" label={`Close ${name}`} onPress={handlerFor(() => workspace.close())} />}
            </span>
          ))}
        </nav>
      )}
    </>
  );
}
