import type { Mark } from "../editors/board";
import type { Problem, Report } from "../engine/topics";
import { useMarks } from "../hooks";
import type { Workspace } from "../workspace";
import { pluralize } from "./controls";

const maxListed = 100;

export const countErrors = (problems: Problem[]) => problems.filter(({ severity }) => severity === "error").length;

export function Problems({ workspace, report, error }: { workspace: Workspace; report?: Report; error?: string }) {
  const problems = report?.problems ?? [];
  useMarks(workspace.editor, "problems", report, () => marksOf(problems.filter(({ file }) => file === workspace.active)));
  const errors = countErrors(problems);
  return (
    <section class="problems" aria-label="Problems">
      <div class="title" role="status">
        <h2>Problems</h2>
        {error && <span class="toned bad">{error}</span>}
        {report && problems.length === 0 && <span class="tag good">None</span>}
        {errors > 0 && <span class="tag bad">{pluralize(errors, "error")}</span>}
        {problems.length > errors && <span class="tag warn">{pluralize(problems.length - errors, "warning")}</span>}
      </div>
      {problems.length > 0 && (
        <ul>
          {problems.toSorted((a, b) => a.severity.localeCompare(b.severity)).slice(0, maxListed).map((problem, i) => (
            <li key={i}>
              <button onClick={() => workspace.runAction(() => goTo(workspace, problem))}>
                <span class={problem.severity === "error" ? "toned bad" : "toned warn"}>{problem.severity === "error" ? "Error" : "Warning"}</span>
                <span>{problem.message}</span>
                <code>{problem.file === workspace.active ? problem.element || `line ${problem.line}` : `${problem.file}:${problem.line}`}</code>
              </button>
            </li>
          ))}
          {problems.length > maxListed && <li class="meta">The first {maxListed} are listed.</li>}
        </ul>
      )}
    </section>
  );
}

function marksOf(problems: Problem[]): Mark[] {
  const byElement = new Map<string, Problem[]>();
  for (const problem of problems) byElement.set(problem.element, [...(byElement.get(problem.element) ?? []), problem]);
  return [...byElement].map(([element, elementProblems]) => {
    const tone = countErrors(elementProblems) > 0 ? "error" : "warning";
    return { element, tone, badge: { tone, text: elementProblems.length > 1 ? String(elementProblems.length) : "!", title: elementProblems.map(({ message }) => message).join("\n") } };
  });
}

async function goTo(workspace: Workspace, { file, element, line }: Problem): Promise<void> {
  if (file !== workspace.active && workspace.files.has(file)) await workspace.show(file);
  if (file !== workspace.active) return;
  workspace.update({ tab: "Properties" });
  if (workspace.editor && element) workspace.editor.reveal(element);
  else showLine(workspace, line);
}

export function showLine(workspace: Workspace, line: number): void {
  workspace.update({ showsSource: true });
  requestAnimationFrame(() => selectLine(document.getElementById("source") as HTMLTextAreaElement, line));
}

function selectLine(source: HTMLTextAreaElement, line: number): void {
  const lines = source.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
  source.focus();
  source.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  source.scrollTo(0, (line - 4) * parseFloat(getComputedStyle(source).lineHeight));
}
