import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Mark } from "../editors/board";
import { ask } from "../engine/ask";
import type { Declared, Moment } from "../engine/topics";
import { useMarks, useAsyncResult } from "../hooks";
import { messageOf, type Workspace } from "../workspace";
import { Select, Code, Empty, ErrorMessage, Field, IconButton, Section, Values } from "./controls";
import { routeMarks } from "./route";

/** The moves of a run, and how many of them have been made. The engines replay them from the start for each step. */
interface Script {
  input: string;
  moves: string[];
  at: number;
}

const tones: Record<string, string> = { completed: "good", checkpoint: "warn", incident: "bad", failed: "bad", terminated: "plain" };

export function Run({ workspace, workflows }: { workspace: Workspace; workflows: Declared[] }) {
  const { project, texts, editor } = workspace;
  const [chosen, choose] = useState("");
  const [input, setInput] = useState("");
  const [script, setScript] = useState<Script>();
  const [errorText, setErrorText] = useState("");
  const workflow = workflows.some(({ id }) => id === chosen) ? chosen : "";
  const shown = workspace.tab === "Run";
  const { value: now, error, stale } = useAsyncResult(
    (signal) => (project && script && shown ? ask("simulate", { ...project, workflow, input: script.input, moves: script.moves.slice(0, script.at) }, signal) : undefined),
    [texts, workflow, script, shown],
  );
  useMarks(editor, "run", now, marksOf);
  useEffect(() => {
    if (!now) return;
    editor?.board()?.follow(now.waits[0]?.element ?? now.happened.rows.findLast(({ element }) => element)?.element ?? "");
    workspace.update({ context: now.context });
  }, [now]);
  if (!project) return <Empty title="Nothing to run"><p>Open a process or a case to step through it, a decision to try it, or a scenario file to test with it.</p></Empty>;

  const showScript = (next?: Script) => {
    setErrorText("");
    setScript(next);
  };
  const play = () =>
    void ask("play", { ...project, workflow, input }).then((run) => {
      showScript({ input: run.input, moves: run.moves, at: run.moves.length });
      setErrorText(run.stuck);
    }, (refusal: unknown) => setErrorText(messageOf(refusal)));
  if (!script || !now) {
    return (
      <Section title="Step through it">
        <p class="meta">The real engine, on a virtual clock. No check, connector or agent is called: you say how each ends.</p>
        {workflows.length > 1 && <Select label="Workflow" value={workflow} set={choose} options={[["", "The first that can start"], ...workflows.map(({ id, title }): [string, string] => [id, title])]} />}
        <Code label="Starting variables" note="JSON or FEEL" tall placeholder="{amount: 120}" hint="A required input that you leave out is made up." value={input} set={setInput} />
        <div class="group">
          <button class="button primary" onClick={() => showScript({ input, moves: [], at: 0 })}>Start</button>
          <button class="button" onClick={play}>Play to an end</button>
        </div>
        <ErrorMessage text={errorText || error} />
      </Section>
    );
  }
  const makeMove = (move: string) => {
    if (stale) return;
    // A different move discards the ones that had followed.
    const moves = script.moves[now.made] === move ? script.moves : [...script.moves.slice(0, now.made), move];
    showScript({ ...script, at: now.made + 1, moves });
  };
  const at = stale ? script.at : now.made;
  return (
    <div aria-busy={stale}>
      <div class="transport">
        <IconButton name="back" label="Step back" disabled={at === 0} onPress={() => showScript({ ...script, at: at - 1 })} />
        <IconButton name="forward" label="Step forward" disabled={at >= script.moves.length} onPress={() => showScript({ ...script, at: at + 1 })} />
        <span role="status">Step {now.made} of {script.moves.length} <span class={`tag ${tones[now.status] ?? "busy"}`}>{now.status}</span></span>
        <button class="button quiet" onClick={() => showScript()}>Stop</button>
      </div>
      <Next now={now} makeMove={makeMove} errorText={errorText || now.refusal} />
      <Section title={now.made === 0 ? "At the start" : "In this step"} action={<span class="meta">{now.time}</span>}>
        <ol class="rows">
          {now.happened.rows.map(({ kind, type, name, text }, i) => <li key={i} class={kind} title={type}><strong>{name}</strong> <span>{text}</span></li>)}
          {now.happened.omitted > 0 && <li>and {now.happened.omitted} more rows</li>}
        </ol>
      </Section>
      <Section title="Variables">{now.variables.length > 0 ? <Values values={now.variables} /> : <p class="meta">None are set.</p>}</Section>
    </div>
  );
}

function Next({ now, makeMove, errorText }: { now: Moment; makeMove: (move: string) => void; errorText: string }) {
  const [typed, setTyped] = useState("");
  const offers = useRef<HTMLDivElement>(null);
  // The button that was pressed has gone, so the keyboard moves on to the next.
  useEffect(() => {
    if (document.activeElement === document.body) (offers.current?.querySelector("button") ?? document.getElementById("panel-Run"))?.focus({ preventScroll: true });
  }, [now]);
  useLayoutEffect(() => setTyped(""), [now.made]);
  if (now.waits.length === 0 && now.offers.length === 0 && !errorText) return null;
  const submit = (event: Event) => {
    event.preventDefault();
    if (typed.trim()) makeMove(typed);
  };
  return (
    <Section title="What happens next?">
      <ErrorMessage text={errorText} />
      {now.waits.map(({ kind, name, text }, i) => (
        <details key={`${name} ${i}`} class="wait" open={text.length < 200}>
          <summary><strong>{name}</strong> <span class="meta">{kind}</span></summary>
          {text && text !== name && <p>{text}</p>}
        </details>
      ))}
      <div class="offers moves" ref={offers}>
        {now.offers.map(({ label, detour }) => <button key={label} class={detour ? "detour" : undefined} onClick={() => makeMove(label)}>{label}</button>)}
      </div>
      <form class="inline" onSubmit={submit}>
        <Field label="Or a step of your own" note="as in a scenario">
          {(attributes) => <input {...attributes} class="code" autocomplete="off" placeholder="complete plan, outputs: {risk: high}" value={typed} onInput={(event) => setTyped(event.currentTarget.value)} />}
        </Field>
        <button class="button">Do</button>
      </form>
    </Section>
  );
}

function marksOf({ route, waits }: Moment): Mark[] {
  return [...routeMarks(route), ...waits.map(({ element, kind }): Mark => ({ element, tone: kind === "incident" ? "error" : "open" }))];
}
