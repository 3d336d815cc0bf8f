import { useEffect, useState } from "preact/hooks";

import type { Mark } from "../editors/board";
import { openEditor } from "../editors/open";
import { ask } from "../engine/ask";
import type { Finding, Replayed } from "../engine/topics";
import { useMarks, useAsyncResult } from "../hooks";
import { openFiles } from "../opening";
import type { Workspace } from "../workspace";
import { pluralize, Empty, ErrorMessage, FileButton, IconButton, Section, Checkbox } from "./controls";
import { routeMarks } from "./route";

const fieldDescriptions: Record<Finding["field"], string> = {
  type: "another kind of row",
  elementID: "another element",
  attrs: "other values",
  length: "another number of rows",
  findings: "other findings in the change",
  input: "an input that the engine rejects",
};

export function Replay({ workspace }: { workspace: Workspace }) {
  const { record, key, viewer, active } = workspace;
  const [usesOpenModel, setUsesOpenModel] = useState(false);
  const openModel = workspace.holdsDecisions ? undefined : workspace.project;
  const model = usesOpenModel && workspace.tab === "Replay" ? openModel : undefined;
  const { value: replayed, error, stale } = useAsyncResult(
    (signal) => record && ask("replay", { export: record.text, key, model }, signal),
    [record, key, model?.files, model?.main],
  );
  useViewer(workspace, replayed);
  useMarks(viewer, "run", replayed, marksOf);
  useEffect(() => viewer?.board()?.follow(replayed?.findings[0]?.element ?? ""), [viewer, replayed]);
  const onFiles = (files: File[]) => workspace.runAction(() => openFiles(workspace, files));
  if (!record) {
    return (
      <Empty title="Replay a session">
        <p>Drop in what <code>lockstep export</code> wrote. Its inputs go to a fresh engine, and each row that comes out differently is marked on the diagram.</p>
        <FileButton label="Open an export" primary onFiles={onFiles} />
      </Empty>
    );
  }
  return (
    <div aria-busy={stale}>
      <Section title={record.name} action={<IconButton name="close" label="Close the export" onPress={() => workspace.update({ record: undefined })} />}>
        <ErrorMessage text={error} />
        {replayed && <Verdict replayed={replayed} />}
        {openModel && <Checkbox label={`Replay on ${active}, not on the recorded model`} value={usesOpenModel} set={setUsesOpenModel} />}
        <div class="group"><FileButton label={key ? "Check with another key" : "Check with a public key"} onFiles={onFiles} /></div>
        {!key && <p class="hint"><code>lockstep key</code> prints it. Only the signature shows that the inputs were not edited along with the rest.</p>}
      </Section>
      {replayed && replayed.count > 0 && (
        <Section title="Divergences" action={replayed.count > replayed.findings.length && <span class="meta">the first {replayed.findings.length}</span>}>
          <div class="offers">
            {replayed.findings.map(({ seq, element, name, field, recorded, replayed: derived }, i) => (
              <button key={i} class="finding" onClick={() => viewer?.reveal(element)}>
                <span><strong>{name || "The session"}</strong> <span class="meta">row {seq}: {fieldDescriptions[field]}</span></span>
                <span class="meta">Recorded</span><code>{recorded}</code>
                <span class="meta">Replayed</span><code>{derived}</code>
              </button>
            ))}
          </div>
        </Section>
      )}
    </div>
  );
}

function Verdict({ replayed: { holds, match, versionSkew, count, rows, chain, signature, title, session } }: { replayed: Replayed }) {
  let verdict = match ? "The rows match, but the record was changed." : `${pluralize(count, "divergence")}.`;
  if (holds) verdict = `All ${rows} derived rows match.`;
  if (versionSkew) verdict = "It was recorded with engine semantics that this build lacks. Use a newer Lockstep.";
  return (
    <>
      <p role="status" class={holds ? "callout good" : "callout bad"}><strong>{verdict}</strong></p>
      <dl class="values">
        <div><dt>Workflow</dt><dd>{title}</dd></div>
        <div><dt>Session</dt><dd><code>{session}</code></dd></div>
        <div><dt>Hash chain</dt><dd><span class={chain === "intact" ? "tag good" : "tag bad"}>{chain}</span></dd></div>
        <div><dt>Signature</dt><dd><span class={{ valid: "tag good", invalid: "tag bad", unchecked: "tag" }[signature]}>{signature}</span></dd></div>
      </dl>
    </>
  );
}

/** Shows the model that was replayed in place of the open one. */
function useViewer(workspace: Workspace, replayed?: Replayed): void {
  useEffect(() => {
    if (!replayed) return;
    let isCurrent = true;
    workspace.runAction(async () => {
      const viewer = await openEditor(replayed.drawing);
      if (isCurrent) workspace.viewer = viewer;
      else viewer.destroy();
    });
    return () => {
      isCurrent = false;
      workspace.viewer?.destroy();
      workspace.runAction(() => {
        workspace.viewer = undefined;
      });
    };
  }, [replayed?.drawing.xml]);
}

function marksOf({ route, diverged }: Replayed): Mark[] {
  const marks = Object.entries(diverged).map(([element, count]): Mark => ({ element, tone: "error", badge: { tone: "error", text: count > 1 ? `≠ ${count}` : "≠", title: pluralize(count, "divergence") } }));
  return [...routeMarks(route).filter(({ element }) => !Object.hasOwn(diverged, element)), ...marks];
}
