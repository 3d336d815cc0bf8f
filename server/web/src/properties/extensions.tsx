import { addExtension, extensions, removeExtension, setOnly, swapExtensions, text, type Change, type Part } from "../editors/parts";
import { Choice, IconButton, Section, Tick } from "../views/controls";
import { Text, type Subject } from "./fields";
import { forms, type Attribute, type Name } from "./vocabulary";

type Values = Record<string, string | undefined>;

/** The forms of the ls: elements that mean something on the subject, and a way to remove any others. */
export function Extensions({ of, names }: { of: Subject; names: Name[] }) {
  // ls:prove has no form, and means something wherever a check does.
  const meant: string[] = names.includes("check") ? [...names, "prove"] : names;
  const strays = extensions(of.part).filter(({ $descriptor }) => !meant.some((name) => name === $descriptor.ns.localName));
  return (
    <>
      {strays.length > 0 && (
        <Section title="Left over" action={<button class="button quiet" onClick={() => of.change(removeExtension(of.part, ...strays))}>Remove</button>}>
          <p class="callout warn">These mean nothing on an element of this kind: {[...new Set(strays.map(({ $type }) => $type))].join(", ")}.</p>
        </Section>
      )}
      {names.filter((name) => name !== "connector").map((name) => (forms[name].item ? <List key={name} of={of} name={name} /> : <Only key={name} of={of} name={name} />))}
    </>
  );
}

function Only({ of, name }: { of: Subject; name: Name }) {
  const { title, inner } = forms[name];
  const [only] = extensions(of.part, name);
  const set = (values: Values) => of.change(setOnly(of.part, name, values));
  const readOnly = name === "scope" && only?.allow === "";
  // The first inner element brings the outer one with it.
  const withOuter = (): [Part, Change[]] => {
    const [outer, changes] = addExtension(of.part, name, {});
    return only ? [only, []] : [outer, changes];
  };
  return (
    <>
      <Section title={title}>
        {name === "scope" && <Tick label="Read-only" value={readOnly} set={(ticked) => set({ allow: ticked ? "" : undefined })} />}
        {!readOnly && <Attributes of={of} name={name} extension={only} set={set} />}
      </Section>
      {inner && <List of={of} name={inner} items={only ? extensions(only, inner) : []} holder={withOuter} />}
    </>
  );
}

interface ListProps {
  of: Subject;
  name: Name;
  items?: Part[];
  /** What holds the items, and the changes that make it if it is missing. */
  holder?: () => [Part, Change[]];
}

export function List({ of, name, items = extensions(of.part, name), holder = () => [of.part, []] }: ListProps) {
  const { title, inner, item: { noun, fresh } = { noun: name, fresh: () => ({}) } } = forms[name];
  const add = () => {
    const [owner, made] = holder();
    const taken = (number: number) => items.some((item) => Object.entries(fresh(number)).slice(0, 1).some(([key, value]) => item[key] === value));
    let number = items.length + 1;
    while (taken(number)) number++;
    of.change([...made, ...addExtension(owner, name, fresh(number))[1]]);
  };
  return (
    <Section title={title} action={<IconButton name="plus" label={`Add ${noun}`} act={add} />}>
      {items.map((item, i) => {
        const [called, above] = [`${noun} ${i + 1}`, items[i - 1]];
        return (
          <div key={keyOf(item)} class="item" role="group" aria-label={called}>
            <div class="title">
              <span class="meta">{called}</span>
              {above && <IconButton name="up" label={`Move ${called} up`} act={() => of.change(swapExtensions(holder()[0], item, above))} />}
              <IconButton name="close" label={`Remove ${called}`} act={() => of.change(removeExtension(holder()[0], item))} />
            </div>
            <Attributes of={of} name={name} extension={item} set={(values) => of.change([[item, values]])} />
            {inner && <List of={{ ...of, part: item }} name={inner} />}
          </div>
        );
      })}
    </Section>
  );
}

export function Attributes({ of, name, extension, set }: { of: Subject; name: Name; extension?: Part; set: (values: Values) => void }) {
  const control = ({ name: key, options, flag, folder, ...look }: Attribute) => {
    const [value, setValue] = [text(extension, key), (next: string) => set({ [key]: next || undefined })];
    if (flag !== undefined) return <Tick label={look.label} value={value ? /^(t|1)/i.test(value) : flag} set={(ticked) => setValue(ticked === flag ? "" : String(ticked))} />;
    if (options) return <Choice {...look} options={options} value={options.some((option) => option[0] === "" && option[1] === value) ? "" : value} set={setValue} />;
    const beside = folder && of.files.flatMap((file) => new RegExp(`(?:^|/)${folder}/(.*)\\.md$`).exec(file)?.[1] ?? []);
    return <Text {...look} suggestions={beside || look.suggestions} value={value} set={setValue} />;
  };
  return <div class="fields">{forms[name].attributes.map((attribute) => <div key={attribute.name} class={attribute.half ? "half" : undefined}>{control(attribute)}</div>)}</div>;
}

const keys = new WeakMap<Part, number>();
let issued = 0;

/** Tells parts apart, so that what is typed for one never goes to another. */
export function keyOf(part: Part): number {
  if (!keys.has(part)) keys.set(part, ++issued);
  return keys.get(part) ?? 0;
}
