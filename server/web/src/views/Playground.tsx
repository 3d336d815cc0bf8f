import { ask } from "../engine/ask";
import type { Evaluated } from "../engine/topics";
import { useSessionStorage, useAsyncResult } from "../hooks";
import type { Workspace } from "../workspace";
import { Code, ErrorMessage, Section } from "./controls";

export function Playground({ workspace }: { workspace: Workspace }) {
  const [expression, setExpression] = useSessionStorage("expression", 'if sum(items.price) > limit then "review" else "accept"');
  const [input, setInput] = useSessionStorage("variables", "{limit: 100, items: [{price: 40}, {price: 72.5}]}");
  const shown = workspace.tab === "FEEL";
  const { value, error } = useAsyncResult(
    (signal) => (shown && expression.trim() ? ask("evaluate", { expression, input, now: new Date().toISOString() }, signal) : undefined),
    [expression, input, shown],
  );
  return (
    <Section title="FEEL playground">
      <Code label="Expression" tall value={expression} set={setExpression} />
      <Code label="Variables" note="JSON or FEEL" tall value={input} set={setInput} />
      {workspace.context && <button class="link" onClick={() => setInput(workspace.context)}>Use the variables of the run</button>}
      <ErrorMessage text={error} />
      {value && <Result result={value} />}
    </Section>
  );
}

export function Result({ result: { value, kind, reason } }: { result: Evaluated }) {
  return (
    <div class="result">
      <div class="label"><span>Result</span><span>{kind}</span></div>
      <output aria-label="Result">{value}</output>
      {reason && <p class="hint">{reason}</p>}
    </div>
  );
}
