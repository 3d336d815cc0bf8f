import { useState } from "preact/hooks";

import { ask } from "../engine/ask";
import type { Report } from "../engine/topics";
import { gateway } from "../gateway";
import { useAsyncResult } from "../hooks";
import { messageOf, type Notice, type Workspace } from "../workspace";
import { Select, pluralize, Empty, ErrorMessage, Section } from "./controls";
import { countErrors } from "./Problems";

export function Publish({ workspace, report }: { workspace: Workspace; report?: Report }) {
  const { project, texts } = workspace;
  const [chosen, choose] = useState("");
  const [outcome, setOutcome] = useState<Notice>();
  const workflows = report?.workflows ?? [];
  const id = (workflows.find((each) => each.id === chosen) ?? workflows[0])?.id ?? "";
  const bundle = useAsyncResult((signal) => project && ask("bundle", project, signal), [texts]);
  const models = useAsyncResult(() => gateway.models(), [outcome]);
  if (!project || workspace.holdsDecisions) {
    return <Empty title="Nothing to publish"><p>Open a process or a case. The decisions, techniques and resources that it uses are published with it.</p></Empty>;
  }
  const errors = countErrors(report?.problems ?? []);
  const model = models.value?.find((each) => each.id === id);
  const showOutcome = (work: Promise<string>) => void work.then((text) => setOutcome({ tone: "good", text }), (error: unknown) => setOutcome({ tone: "bad", text: messageOf(error) }));
  const publish = async () => {
    const { version, created } = await gateway.publish(id, await ask("bundle", project));
    return created ? `Published as version ${version}. No session gets it until you activate it.` : `Nothing has changed since version ${version}.`;
  };
  const activate = (version: number) => gateway.activate(id, version).then(() => `Version ${version} is active. Running sessions keep theirs.`);
  return (
    <>
      <Section title="Publish">
        <p class="meta">A version is kept permanently, with these files:</p>
        <ul class="names">{Object.keys(bundle.value?.files ?? {}).map((name) => <li key={name}><code>{name}</code></li>)}</ul>
        {workflows.length > 1 && <Select label="Workflow" value={id} set={choose} options={workflows.map((each) => [each.id, each.title])} />}
        {errors > 0 && <p class="callout warn">First fix the {pluralize(errors, "error")} under Problems.</p>}
        <div class="group"><button class="button primary" disabled={!id || errors > 0} onClick={() => showOutcome(publish())}>Publish {id}</button></div>
        <ErrorMessage text={bundle.error ?? models.error} />
        {outcome && <p role="status" class={`callout ${outcome.tone}`}>{outcome.text}</p>}
      </Section>
      <Section title="Versions" action={Boolean(model?.active) && <a href={`/workflows/${encodeURIComponent(id)}`}>In the console</a>}>
        {!model && <p class="meta">None is published yet.</p>}
        {model?.versions.toReversed().map(({ version, declared_version: declared, published, by }) => (
          <div key={version} class="version">
            <div>
              <strong>Version {version}</strong> {declared && <code>{declared}</code>}
              <p class="meta">{new Date(published).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}{by && `, by ${by}`}</p>
            </div>
            {version === model.active ? <span class="tag good">Active</span> : <button class="button" aria-label={`Activate version ${version}`} onClick={() => showOutcome(activate(version))}>Activate</button>}
          </div>
        ))}
      </Section>
    </>
  );
}
