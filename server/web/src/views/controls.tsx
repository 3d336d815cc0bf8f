import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";

import type { Variable } from "../engine/topics";

const icons = {
  close: "M4 4l8 8M12 4l-8 8",
  undo: "M6 3L3 6l3 3M3 6h6.5a3.5 3.5 0 010 7H7",
  redo: "M10 3l3 3-3 3M13 6H6.5a3.5 3.5 0 000 7H9",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  up: "M4 10l4-4 4 4",
  back: "M10 3L5 8l5 5",
  forward: "M6 3l5 5-5 5",
};

export const Icon = ({ name }: { name: keyof typeof icons }) => <svg class="glyph" viewBox="0 0 16 16" aria-hidden="true"><path d={icons[name]} /></svg>;

/** A disabled one stays focusable, so that the keyboard keeps its place. */
export function IconButton({ name, label, disabled, onPress }: { name: keyof typeof icons; label: string; disabled?: boolean; onPress: () => void }) {
  const onClick = () => {
    if (!disabled) onPress();
  };
  return <button type="button" class="icon" aria-label={label} title={label} aria-disabled={disabled} onClick={onClick}><Icon name={name} /></button>;
}

export function Tabs<Name extends string>({ names, chosen, choose }: { names: Name[]; chosen: Name; choose: (name: Name) => void }) {
  const move = (event: KeyboardEvent) => {
    const at = names.indexOf(chosen);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % names.length, Home: 0, End: -1 }[event.key];
    const next = to === undefined ? undefined : names.at(to);
    if (!next) return;
    event.preventDefault();
    choose(next);
    document.getElementById(`tab-${next}`)?.focus();
  };
  return (
    <div class="tabs" role="tablist" onKeyDown={move}>
      {names.map((name) => (
        <button key={name} role="tab" id={`tab-${name}`} aria-controls={`panel-${name}`} aria-selected={name === chosen} tabIndex={name === chosen ? 0 : -1} onClick={() => choose(name)}>
          {name}
        </button>
      ))}
    </div>
  );
}

export function Section({ title, action, children }: { title: string; action?: ComponentChildren; children?: ComponentChildren }) {
  return (
    <div class="section" role="group" aria-label={title}>
      <div class="title"><h2>{title}</h2>{action}</div>
      {children}
    </div>
  );
}

export interface Labelled {
  label: string;
  /** A word or two beside the label. */
  note?: string;
  hint?: string;
}

let fieldCount = 0;

function newFieldID(): string {
  fieldCount++;
  return `field-${fieldCount}`;
}

export function Field({ label, note, hint, children }: Labelled & { children: (attributes: { id: string; "aria-describedby"?: string }) => ComponentChildren }) {
  const [id] = useState(newFieldID);
  return (
    <div class="field">
      <div class="label"><label for={id}>{label}</label>{note && <span>{note}</span>}</div>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <p class="hint" id={`${id}-hint`}>{hint}</p>}
    </div>
  );
}

export type Options = (string | [value: string, label: string])[];

/** A value that is not among the options is added to them, so that it shows. */
export function Select({ value, options, set, ...labelled }: Labelled & { value: string; options: Options; set: (value: string) => void }) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  if (!pairs.some(([each]) => each === value)) pairs.unshift([value, value]);
  return (
    <Field {...labelled}>
      {(attributes) => (
        <select {...attributes} value={value} onChange={(event) => set(event.currentTarget.value)}>
          {pairs.map(([each, label]) => <option key={each} value={each}>{label}</option>)}
        </select>
      )}
    </Field>
  );
}

export function Checkbox({ label, value, set }: { label: string; value: boolean; set: (value: boolean) => void }) {
  return <label class="tick"><input type="checkbox" checked={value} onChange={(event) => set(event.currentTarget.checked)} />{label}</label>;
}

export function Code({ value, set, placeholder, tall, ...labelled }: Labelled & { value: string; set: (value: string) => void; placeholder?: string; tall?: boolean }) {
  return (
    <Field {...labelled}>
      {(attributes) => (
        <textarea {...attributes} class={tall ? "code tall" : "code"} rows={tall ? 3 : 1} spellcheck={false} value={value} placeholder={placeholder} onInput={(event) => set(event.currentTarget.value)} />
      )}
    </Field>
  );
}

export function FileButton({ label, folder, primary, onFiles }: { label: string; folder?: boolean; primary?: boolean; onFiles: (files: File[]) => void }) {
  const input = useRef<HTMLInputElement>(null);
  const onPicked = (picker: HTMLInputElement) => {
    onFiles([...(picker.files ?? [])]);
    picker.value = ""; // so that the same file can be chosen again
  };
  return (
    <>
      <button class={primary ? "button primary" : "button"} onClick={() => input.current?.click()}>{label}</button>
      <input ref={input} type="file" multiple hidden {...(folder && { webkitdirectory: true })} onChange={(event) => onPicked(event.currentTarget)} />
    </>
  );
}

export const Empty = ({ title, children }: { title: string; children: ComponentChildren }) => <div class="blank"><h2>{title}</h2>{children}</div>;

export const ErrorMessage = ({ text }: { text?: string }) => (text ? <p class="callout bad" role="alert">{text}</p> : null);

export function Values({ values }: { values: Variable[] }) {
  return (
    <dl class="values">
      {values.map(({ name, value, changed }) => (
        <div key={name} class={changed ? "changed" : undefined}>
          <dt>{name}{changed && <span class="unseen"> (changed)</span>}</dt>
          <dd><code>{value}</code></dd>
        </div>
      ))}
    </dl>
  );
}

export const pluralize = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;
