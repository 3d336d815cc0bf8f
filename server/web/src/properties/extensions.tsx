import { addExtension, extensions, removeExtension, setSingleExtension, swapExtensions, text, type Change, type Part } from "../editors/parts";
import { Select, IconButton, Section, Checkbox } from "../views/controls";
import { Text, type Subject } from "./fields";
import { forms, type Attribute, type Name } from "./vocabulary";

type Values = Record<string, string | undefined>;

/** The forms of the ls: elements that apply to the subject, and a button that removes any others. */
export function Extensions({ of, names }: { of: Subject; names: Name[] }) {
  // ls:prove applies wherever a check does.
  const applicable: string[] = names.includes("check") ? [...names, "prove"] : names;
  const leftovers = extensions(of.part).filter(({ $descriptor }) => !applicable.some((name) => name === $descriptor.ns.localName));
  return (
    <>
      {leftovers.length > 0 && (
        <Section title="Left over" action={<button class="button quiet" onClick={() => of.change(removeExtension(of.part, ...leftovers))}>Remove</button>}>
          <p class="callout warn">These mean nothing on an element of this kind: {[...new Set(leftovers.map(({ $type }) => $type))].join(", ")}.</p>
        </Section>
      )}
      {names.filter((name) => name !== "connector").map((name) => (forms[name].item ? <List key={name} of={of} name={name} /> : <SingleExtension key={name} of={of} name={name} />))}
    </>
  );
}

function SingleExtension({ of, name }: { of: Subject; name: Name }) {
  const { title, inner } = forms[name];
  const [existing] = extensions(of.part, name);
  const set = (values: Values) => of.change(setSingleExtension(of.part, name, values));
  const readOnly = name === "scope" && existing?.allow === "";
  // Adding the first inner element creates the outer one too.
  const withOuter = (): [Part, Change[]] => {
    const [outer, changes] = addExtension(of.part, name, {});
    return existing ? [existing, []] : [outer, changes];
  };
  return (
    <>
      <Section title={title}>
        {name === "scope" && <Checkbox label="Read-only" value={readOnly} set={(checked) => set({ allow: checked ? "" : undefined })} />}
        {!readOnly && <Attributes of={of} name={name} extension={existing} set={set} />}
      </Section>
      {inner && <List of={of} name={inner} items={existing ? extensions(existing, inner) : []} holder={withOuter} />}
    </>
  );
}

interface ListProps {
  of: Subject;
  name: Name;
  items?: Part[];
  /** Returns the part that holds the items, and the changes that create it if it is missing. */
  holder?: () => [Part, Change[]];
}

export function List({ of, name, items = extensions(of.part, name), holder = () => [of.part, []] }: ListProps) {
  const { title, inner, item: { noun, defaults } = { noun: name, defaults: () => ({}) } } = forms[name];
  const add = () => {
    const [owner, made] = holder();
    const isUsed = (number: number) => items.some((item) => Object.entries(defaults(number)).slice(0, 1).some(([key, value]) => item[key] === value));
    let number = items.length + 1;
    while (isUsed(number)) number++;
    of.change([...made, ...addExtension(owner, name, defaults(number))[1]]);
  };
  return (
    <Section title={title} action={<IconButton name="plus" label={`Add ${noun}`} onPress={add} />}>
      {items.map((item, i) => {
        const label = `${noun} ${i + 1}`;
        const above = items[i - 1];
        return (
          <div key={keyOf(item)} class="item" role="group" aria-label={label}>
            <div class="title">
              <span class="meta">{label}</span>
              {above && <IconButton name="up" label={`Move ${label} up`} onPress={() => of.change(swapExtensions(holder()[0], item, above))} />}
              <IconButton name="close" label={`Remove ${label}`} onPress={() => of.change(removeExtension(holder()[0], item))} />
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
  const control = ({ name: key, options, flag, folder, ...fieldOptions }: Attribute) => {
    const value = text(extension, key);
    const setValue = (next: string) => set({ [key]: next || undefined });
    if (flag !== undefined) return <Checkbox label={fieldOptions.label} value={value ? /^(t|1)/i.test(value) : flag} set={(checked) => setValue(checked === flag ? "" : String(checked))} />;
    if (options) return <Select {...fieldOptions} options={options} value={options.some((option) => option[0] === "" && option[1] === value) ? "" : value} set={setValue} />;
    const filesInFolder = folder && of.files.flatMap((file) => new RegExp(`(?:^|/)${folder}/(.*)\\.md$`).exec(file)?.[1] ?? []);
    return <Text {...fieldOptions} suggestions={filesInFolder || fieldOptions.suggestions} value={value} set={setValue} />;
  };
  return <div class="fields">{forms[name].attributes.map((attribute) => <div key={attribute.name} class={attribute.half ? "half" : undefined}>{control(attribute)}</div>)}</div>;
}

const keys = new WeakMap<Part, number>();
let lastKey = 0;

/** Returns a unique key for a part, so that what is typed for one never goes to another. */
export function keyOf(part: Part): number {
  if (!keys.has(part)) {
    lastKey++;
    keys.set(part, lastKey);
  }
  return keys.get(part) ?? 0;
}
