import type { ComponentChildren } from "preact";

import { child, children, create, idPattern, idRule, is, text, type Part } from "../editors/parts";
import { Section } from "../views/controls";
import { Text, type Subject } from "./fields";

/** Sets what the diagram shows or is indexed by, which only its editor can do. */
export type Update = (part: Part, properties: object) => void;

export const kindOf = ({ $descriptor }: Part) => $descriptor.ns.localName.replace(/^Participant$/, "Pool").replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** The section with an element's name and id. */
export function Identity({ of: { part, refuse }, named = part, update, children: more }: { of: Subject; named?: Part; update: Update; children?: ComponentChildren }) {
  const setID = (id: string) => {
    if (id === part.id) return;
    if (!idPattern.test(id)) refuse(`"${id}" cannot be an id. ${idRule}`);
    else if (part.$model.ids?.assigned(id)) refuse(`Another element has the id ${id}. Choose a different one.`);
    else update(part, { id });
  };
  const kind = kindOf(child(named, "definitionRef") ?? named);
  return (
    <Section title={is(part, "cmmn:DiscretionaryItem") ? `Discretionary ${kind.toLowerCase()}` : kind}>
      <div class="fields">
        {named.$descriptor.propertiesByName?.name && <div class="half"><Text label="Name" value={text(named, "name")} set={(name) => update(named, { name: name || undefined })} /></div>}
        <div class="half"><Text label="Id" kind="word" commitsOnBlur value={text(part, "id")} set={(id) => setID(id.trim())} /></div>
      </div>
      {more}
    </Section>
  );
}

export function Documentation({ of: { part, change }, label }: { of: Subject; label: "Instructions" | "Question" | "Description" }) {
  const set = (value: string) => {
    const [first, ...others] = children(part, "documentation");
    if (first && value) change([[first, { text: value }]]);
    else change([[part, { documentation: value ? [create(part, part.$type.replace(/:.*/, ":Documentation"), { text: value })] : others }]]);
  };
  return <Text label={label} kind="prose" note={label === "Description" ? undefined : "may hold {{ FEEL }}"} value={text(children(part, "documentation")[0], "text")} set={set} />;
}
