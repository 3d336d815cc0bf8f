import type { Change } from "../editors/parts";
import type { Operation } from "../gateway";
import { Empty } from "../views/controls";
import type { Workspace } from "../workspace";
import { ProcessProperties } from "./bpmn";
import { CaseProperties } from "./cmmn";
import { keyOf } from "./extensions";
import { Identity, type Update } from "./Identity";
import { Outline } from "./Outline";

export function Properties({ workspace, operations }: { workspace: Workspace; operations: Operation[] }) {
  const { editor, active, project } = workspace;
  const board = editor?.board();
  if (!active) return <Empty title="No model is open"><p>Select an element of a diagram, and what Lockstep should do there is set here.</p></Empty>;
  if (!project) return <Empty title="A text file"><p>It has no properties. The open models can use it, and are published with it.</p></Empty>;
  if (!editor) return <Empty title="The source"><p>It is checked as you type. Switch to the diagram to select an element.</p></Empty>;
  if (!board) return <Empty title="A decision's logic"><p>Edit it in place; each cell is FEEL. Under Run you can try it, and see which rules match.</p></Empty>;
  const shape = board.selected();
  const runAction = (action: () => void) => workspace.runAction(action);
  const change = (changes: Change[]) => runAction(() => board.change(shape, changes));
  const update: Update = (part, properties) =>
    runAction(() => {
      const drawn = [shape, ...board.shapes()].find(({ businessObject }) => businessObject === part);
      if (drawn) board.get("modeling").updateProperties(drawn, properties);
      else board.change(shape, [[part, { ...properties }]]);
    });
  const of = { part: shape.businessObject, change, refuse: (text: string) => workspace.update({ notice: { tone: "bad", text } }), operations, files: [...workspace.files.keys()] };
  return (
    <>
      <Outline editor={editor} board={board} runAction={runAction} />
      <div key={keyOf(of.part)}>
        {editor.notation === "bpmn" && <ProcessProperties of={of} update={update} />}
        {editor.notation === "cmmn" && <CaseProperties of={of} update={update} />}
        {editor.notation === "dmn" && <Identity of={of} update={update} />}
      </div>
    </>
  );
}
