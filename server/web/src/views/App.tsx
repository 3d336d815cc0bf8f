import { useEffect, useState } from "preact/hooks";

import { ask } from "../engine/ask";
import type { Report } from "../engine/topics";
import { gateway, type Operation } from "../gateway";
import { useAsyncResult } from "../hooks";
import { fetchCalledWorkflows, openFiles } from "../opening";
import { Properties } from "../properties/Properties";
import type { Tab, Workspace } from "../workspace";
import { Icon, Tabs } from "./controls";
import { Decide } from "./Decide";
import { Dialogs } from "./Dialogs";
import { Playground } from "./Playground";
import { Problems } from "./Problems";
import { Publish } from "./Publish";
import { Replay } from "./Replay";
import { Run } from "./Run";
import { Scenarios } from "./Scenarios";
import { Stage } from "./Stage";
import { Toolbar } from "./Toolbar";

const tabs: Tab[] = ["Properties", "Run", "FEEL", "Replay", "Publish"];

export function App({ workspace }: { workspace: Workspace }) {
  const { active, texts, project, tab, notice } = workspace;
  const operations = useAsyncResult(() => gateway.operations(), []).value;
  const validated = useAsyncResult(async (signal) => project && { of: active, ...(await ask("validate", { ...project, operations }, signal)) }, [texts, active, operations]);
  const report = validated.value?.of === active ? validated.value : undefined;
  useEffect(() => {
    if (report?.wanted.length) workspace.runAction(() => fetchCalledWorkflows(workspace, report.wanted));
  }, [report]);
  const dragging = useWindowEvents(workspace);
  return (
    <div class={dragging ? "modeller dragging" : "modeller"} aria-busy={!workspace.restored || validated.stale}>
      <h1 class="unseen">Modeller</h1>
      <Toolbar workspace={workspace} />
      <div role="status">
        {notice && (
          <div class={`notice ${notice.tone}`}>
            <p>{notice.text}</p>
            <button class="icon" aria-label="Dismiss" onClick={() => workspace.update({ notice: undefined })}><Icon name="close" /></button>
          </div>
        )}
      </div>
      <div class="panes">
        <div class="work">
          <Stage workspace={workspace} />
          {project && !workspace.replaying && <Problems workspace={workspace} report={report} error={validated.error} />}
        </div>
        <aside class="side" aria-label="Tools">
          <Tabs names={tabs} chosen={tab} choose={(name) => workspace.update({ tab: name })} />
          {tabs.map((name) => (
            <div key={name} class="panel" role="tabpanel" id={`panel-${name}`} aria-labelledby={`tab-${name}`} tabIndex={0} hidden={name !== tab}>
              <Panel name={name} workspace={workspace} report={report} operations={operations ?? []} />
            </div>
          ))}
        </aside>
      </div>
      <Dialogs workspace={workspace} />
    </div>
  );
}

function Panel({ name, workspace, report, operations }: { name: Tab; workspace: Workspace; report?: Report; operations: Operation[] }) {
  const { active, tab } = workspace;
  switch (name) {
    case "Properties":
      return tab === name ? <Properties workspace={workspace} operations={operations} /> : null;
    case "Run":
      if (active.endsWith(".scenarios.yaml")) return <Scenarios key={active} workspace={workspace} />;
      return workspace.holdsDecisions ? <Decide key={active} workspace={workspace} /> : <Run key={active} workspace={workspace} workflows={report?.workflows ?? []} />;
    case "FEEL":
      return <Playground workspace={workspace} />;
    case "Replay":
      return <Replay workspace={workspace} />;
    case "Publish":
      return tab === name ? <Publish key={active} workspace={workspace} report={report} /> : null;
  }
}

/** Handles Ctrl+S and dropped files. Returns whether files are being dragged over the page. */
function useWindowEvents(workspace: Workspace): boolean {
  const [dragging, setDragging] = useState(false);
  useEffect(() => {
    const whenDraggingFiles = (handle: (event: DragEvent) => void) => (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      handle(event);
    };
    window.ondragover = whenDraggingFiles(() => setDragging(true));
    window.ondragleave = whenDraggingFiles((event) => setDragging(event.relatedTarget !== null));
    window.ondrop = whenDraggingFiles((event) => {
      setDragging(false);
      workspace.runAction(() => openFiles(workspace, [...(event.dataTransfer?.files ?? [])]));
    });
    window.onkeydown = (event) => {
      if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      // Leaving a field commits what is being typed in it.
      const field = document.activeElement as HTMLElement;
      field.blur();
      field.focus();
      setTimeout(() => workspace.runAction(() => workspace.save()));
    };
  }, []);
  return dragging;
}
