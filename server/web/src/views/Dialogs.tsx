import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { gateway } from "../gateway";
import { useAsyncResult } from "../hooks";
import { createFromStarter, openFromServer } from "../opening";
import { starters } from "../starters";
import { messageOf, type Workspace } from "../workspace";
import { ErrorMessage, Field, IconButton } from "./controls";

export function Dialogs({ workspace }: { workspace: Workspace }) {
  const { dialog } = workspace;
  if (!dialog) return null;
  return (
    <Dialog title={dialog === "server" ? "Open from the server" : "New file"} onClose={() => workspace.update({ dialog: undefined })}>
      {(close) => (dialog === "server" ? <FromServer workspace={workspace} close={close} /> : <NewFile workspace={workspace} kind={dialog} close={close} />)}
    </Dialog>
  );
}

function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: (close: () => void) => ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const close = () => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <div class="title"><h2>{title}</h2><IconButton name="close" label="Close" onPress={close} /></div>
      {children(close)}
    </dialog>
  );
}

function NewFile({ workspace, kind, close }: { workspace: Workspace; kind: string; close: () => void }) {
  const [chosen, choose] = useState(kind);
  const [id, setID] = useState("");
  const [errorText, setErrorText] = useState("");
  const create = (event: Event) => {
    event.preventDefault();
    const starter = starters.find(({ label }) => label === chosen);
    if (starter) workspace.runAction(() => createFromStarter(workspace, starter, id.trim()).then(close, (error: unknown) => setErrorText(messageOf(error))));
  };
  return (
    <form onSubmit={create}>
      <div class="kinds" role="radiogroup" aria-label="Kind">
        {starters.map(({ label, about }) => (
          <label key={label}>
            <input type="radio" name="kind" checked={label === chosen} onChange={() => choose(label)} />
            <span><strong>{label}</strong> <span class="meta">{about}</span></span>
          </label>
        ))}
      </div>
      <Field label="Id" hint="Agents and other models refer to it by this.">
        {(attributes) => <input {...attributes} autofocus required autocomplete="off" placeholder="refund-order" value={id} onInput={(event) => setID(event.currentTarget.value)} />}
      </Field>
      <ErrorMessage text={errorText} />
      <button class="button primary">Create</button>
    </form>
  );
}

function FromServer({ workspace, close }: { workspace: Workspace; close: () => void }) {
  const { value: workflows, error } = useAsyncResult(() => gateway.workflows(), []);
  const open = (id: string) => {
    close();
    workspace.runAction(() => openFromServer(workspace, id));
  };
  return (
    <div class="offers">
      <ErrorMessage text={error} />
      {workflows?.map(({ id, title, description }) => (
        <button key={id} onClick={() => open(id)}><strong>{title}</strong> <code>{id}</code><span class="meta">{description}</span></button>
      ))}
    </div>
  );
}
