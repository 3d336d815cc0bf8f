import { useEffect, useRef, useState } from "preact/hooks";

import { follow, setText, text, type Change, type Part, type Path } from "../editors/parts";
import type { Operation } from "../gateway";
import { Field, type Labelled } from "../views/controls";

/** What each group of properties is given. */
export interface Subject {
  part: Part;
  /** Makes the changes as one step that can be undone. */
  change: (changes: Change[]) => void;
  refuse: (reason: string) => void;
  operations: Operation[];
  /** The names of the open files. */
  files: string[];
}

export interface FieldOptions extends Labelled {
  kind?: "word" | "prose" | "feel";
  placeholder?: string;
  suggestions?: string[];
  /** The value is committed only when the field loses the focus. */
  commitsOnBlur?: boolean;
}

const commitDelayMs = 300;

/** A text field. It commits what is typed after a pause, so that a word is one step to undo, and at the latest when it loses the focus. */
export function Text({ value, set, kind, placeholder, suggestions, commitsOnBlur, ...labelled }: FieldOptions & { value: string; set: (value: string) => void }) {
  const [draft, setDraft] = useState<string>();
  const pending = useRef<{ timer?: number; commit?: () => void }>({});
  const flush = () => {
    const { timer, commit } = pending.current;
    pending.current = {};
    clearTimeout(timer);
    commit?.();
  };
  useEffect(() => () => queueMicrotask(flush), []);
  const onInput = ({ currentTarget: { value: next } }: { currentTarget: { value: string } }) => {
    setDraft(next);
    clearTimeout(pending.current.timer);
    pending.current = { commit: () => set(next), timer: commitsOnBlur ? undefined : window.setTimeout(flush, commitDelayMs) };
  };
  const onBlur = () => {
    flush();
    setDraft(undefined);
  };
  const shared = { value: draft ?? value, placeholder, spellcheck: kind === "prose", onInput, onBlur };
  return (
    <Field note={kind === "feel" ? "FEEL" : undefined} {...labelled}>
      {(attributes) =>
        kind === "prose" || kind === "feel" ? <textarea {...attributes} {...shared} class={kind === "feel" ? "code" : "prose"} rows={kind === "feel" ? 1 : 2} /> : (
          <>
            <input {...attributes} {...shared} type="text" class={kind && "code"} autocomplete="off" list={suggestions && `${attributes.id}-list`} onKeyDown={({ key }) => key === "Enter" && onBlur()} />
            {suggestions && <datalist id={`${attributes.id}-list`}>{suggestions.map((each) => <option key={each} value={each} />)}</datalist>}
          </>
        )}
    </Field>
  );
}

/** A text property of the subject, or of a part inside it. */
export function Property({ of: { part, change }, path = [], name, ...fieldOptions }: FieldOptions & { of: Subject; path?: Path; name: string }) {
  return <Text {...fieldOptions} value={text(follow(part, path), name)} set={(value) => change(setText(part, path, name, value))} />;
}

export const expression = (property: string): Path => [[property, "bpmn:FormalExpression"]];

/** Reads and sets an attribute that is not part of the standard, under whichever prefix the file gave it. */
export function vendorAttribute({ part, change }: Subject, localName: string) {
  const attributes = part.$attrs ?? {};
  const name = Object.keys(attributes).find((each) => each.split(":").at(-1) === localName) ?? localName;
  return { value: attributes[name] ?? "", set: (value: string) => change([[attributes, { [name]: value || undefined }]]) };
}
