import { useState } from "preact/hooks";

import type { Mark } from "../editors/board";
import { ask } from "../engine/ask";
import type { Decided } from "../engine/topics";
import { useMarks, useAsyncResult } from "../hooks";
import type { Workspace } from "../workspace";
import { Select, Code, ErrorMessage, Section, Values } from "./controls";
import { Result } from "./Playground";

export function Decide({ workspace }: { workspace: Workspace }) {
  const { project, texts, editor } = workspace;
  const [chosen, choose] = useState("");
  const [values, setValues] = useState<Record<string, string>>({});
  const decision = chosen || (editor?.views().find(({ shown }) => shown)?.id ?? "");
  const shown = workspace.tab === "Run";
  const { value: decided, error } = useAsyncResult(
    (signal) => (project && shown ? ask("decide", { ...project, decision, values, now: new Date().toISOString() }, signal) : undefined),
    [texts, decision, values, shown],
  );
  useMarks(editor, "run", decided, marksOf);
  return (
    <>
      <Section title="Try the decision">
        <ErrorMessage text={error} />
        {decided && decided.decisions.length > 1 && <Select label="Decision" value={decided.decision} set={choose} options={decided.decisions.map(({ id, title }) => [id, title])} />}
        {decided?.inputs.map((name) => (
          <Code key={name} label={name} note="FEEL" placeholder={'"text", 12 or true'} value={Object.hasOwn(values, name) ? (values[name] ?? "") : ""} set={(text) => setValues({ ...values, [name]: text })} />
        ))}
        {decided?.faults.map((message) => <ErrorMessage key={message} text={message} />)}
        {decided && <Result result={decided} />}
      </Section>
      {decided && decided.required.length > 0 && <Section title="Decisions that it needs"><Values values={decided.required} /></Section>}
      {decided?.tables.map(({ name, hitPolicy, rules }, i) => (
        <Section key={i} title={`Matched rules of ${name}`} action={<span class="tag">{hitPolicy}</span>}>
          {rules.length === 0 && <p class="meta">No rule matches.</p>}
          {rules.map(({ index, when, then }) => <p key={index} class="callout good"><strong>Rule {index}</strong> <code>{when.join(", ")} → {then.join(", ")}</code></p>)}
        </Section>
      ))}
    </>
  );
}

function marksOf({ tables }: Decided): Mark[] {
  return tables.flatMap(({ element, rules }) => rules.map(({ index }): Mark => ({ element, rule: index, tone: "passed" })));
}
