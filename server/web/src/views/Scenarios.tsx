import { ask } from "../engine/ask";
import { useAsyncResult } from "../hooks";
import type { Workspace } from "../workspace";
import { ErrorMessage, Section } from "./controls";
import { showLine } from "./Problems";

export function Scenarios({ workspace }: { workspace: Workspace }) {
  const { texts, active } = workspace;
  const shown = workspace.tab === "Run";
  const { value: tested, error } = useAsyncResult((signal) => (shown ? ask("test", { files: texts, main: active }, signal) : undefined), [texts, shown]);
  const passed = tested?.scenarios.filter(({ failure }) => !failure).length;
  return (
    <>
      <Section title="Scenarios" action={tested && <span role="status" class={tested.passed ? "tag good" : "tag bad"}>{passed} of {tested.scenarios.length} pass</span>}>
        <ErrorMessage text={error} />
        {tested?.scenarios.map(({ name, failure }, i) => (
          <div key={i} class={failure ? "callout bad" : "callout good"}>
            {name}
            {failure && <p><button class="link" onClick={() => showLine(workspace, failure.line)}>Fails at line {failure.line}</button>: {failure.message}</p>}
          </div>
        ))}
      </Section>
      {tested?.coverage.map(({ workflow, reached, total, missed }) => (
        <Section key={workflow} title={`Coverage of ${workflow}`} action={<span class="meta">{reached} of {total} elements</span>}>
          {missed && <p class="meta">Not reached: {missed.map(({ id }) => id).join(", ")}</p>}
        </Section>
      ))}
    </>
  );
}
