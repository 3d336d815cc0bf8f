import { child, children, create, createWithID, extensions, follow, is, namespaces, rootOf, setText, text, type Change, type Part, type Path } from "../editors/parts";
import { Select, Section, Checkbox } from "../views/controls";
import { Connector } from "./Connector";
import { Extensions } from "./extensions";
import { Property, Text, type Subject } from "./fields";
import { Documentation, Identity, type Update } from "./Identity";
import { activityExtensions, workflowExtensions, type Name } from "./vocabulary";

const condition: Path = [["condition", "cmmn:Expression"]];

/** Returns the ls: elements that apply to a part. */
function extensionsFor(part: Part): Name[] {
  if (is(part, "cmmn:Case")) return workflowExtensions;
  if (is(part, "cmmn:HumanTask")) return ["checkpoint"];
  if (is(part, "cmmn:DecisionTask")) return ["decision"];
  if (part.$type !== "cmmn:Task") return [];
  return extensions(part, "connector").length > 0 ? ["connector"] : activityExtensions;
}

export function CaseProperties({ of: selection, update }: { of: Subject; update: Update }) {
  // A connection stands for the element that it refers to, and the diagram itself for its first case.
  const part = child(selection.part, "cmmnElementRef") ?? (is(selection.part, "cmmndi:CMMNDiagram") ? children(rootOf(selection.part), "cases")[0] : selection.part);
  if (!part) return null;
  const item = { ...selection, part };
  const isItem = is(part, "cmmn:PlanItem", "cmmn:DiscretionaryItem");
  const of = { ...selection, part: (isItem && child(part, "definitionRef")) || part };
  const names = extensionsFor(of.part);
  const sentry = child(part, "sentryRef");
  const isPlanModel = is(part, "cmmn:Stage") && is(part.$parent, "cmmn:Case");
  return (
    <>
      <Identity of={item} named={part.name ? part : of.part} update={update}>
        <Documentation of={of} label={names === activityExtensions ? "Instructions" : is(of.part, "cmmn:HumanTask") ? "Question" : "Description"} />
        {is(of.part, "cmmn:Stage") && <Checkbox label="Completes by itself when no required work is left" value={of.part.autoComplete === true} set={(autoComplete) => of.change([[of.part, { autoComplete }]])} />}
        {is(of.part, "cmmn:ProcessTask") && <Property of={of} name="processRef" label="Called process's id" kind="word" />}
        {is(of.part, "cmmn:CaseTask") && <Property of={of} name="caseRef" label="Called case's id" kind="word" />}
        {is(of.part, "cmmn:TimerEventListener") && <Property of={of} path={[["timerExpression", "cmmn:Expression"]]} name="body" label="Time" note="ISO 8601, or FEEL" kind="word" placeholder="PT30M" />}
        {is(part, "cmmn:OnPart") && <Select label="Listens for" value={text(part, "standardEvent")} options={is(part, "cmmn:PlanItemOnPart") ? itemEvents : fileEvents} set={(standardEvent) => update(part, { standardEvent })} />}
        {is(part, "cmmn:Criterion") && sentry && <IfPart of={{ ...of, part: sentry }} />}
        {is(part, "cmmn:DiscretionaryItem") && <Applicability of={item} />}
      </Identity>
      {isItem && is(of.part, "cmmn:Task", "cmmn:Stage", "cmmn:Milestone") && <Control of={item} />}
      {of.part.$type === "cmmn:Task" && <Connector of={of} />}
      <Extensions of={of} names={names} />
      {(isItem || isPlanModel) && <Operations of={item} />}
      {isPlanModel && part.$parent && <CaseProperties of={{ ...of, part: part.$parent }} update={update} />}
    </>
  );
}

const itemEvents = "complete occur start create enable manualStart disable reenable suspend resume fault reactivate terminate exit".split(" ");
const fileEvents = "create update replace delete addChild removeChild addReference removeReference".split(" ");

function IfPart({ of: { part, change } }: { of: Subject }) {
  const path: Path = [["ifPart", "cmmn:IfPart"], ...condition];
  return <Text label="Only if" kind="feel" value={text(follow(part, path), "body")} set={(body) => change(body ? setText(part, path, "body", body) : [[part, { ifPart: undefined }]])} />;
}

const itemsOf = (table: Part): Part[] => children(table, "tableItems").flatMap((item) => [item, ...itemsOf(item)]);

/** Edits the item's first applicability rule. A rule that other items share is left unchanged for them. */
function Applicability({ of: { part, change } }: { of: Subject }) {
  const bodyOf = (rule?: Part) => text(follow(rule, condition), "body");
  const changesFor = (body: string): Change[] => {
    const [rule, ...others] = children(part, "applicabilityRuleRefs");
    const table = part.$parent;
    const ruleTable = rule?.$parent;
    const isUnshared = rule && ruleTable && ![ruleTable, ...itemsOf(ruleTable)].some((item) => item !== part && children(item, "applicabilityRuleRefs").includes(rule));
    if (isUnshared && body) return setText(rule, condition, "body", body);
    if (isUnshared) return [[part, { applicabilityRuleRefs: others }], [ruleTable, { applicabilityRules: children(ruleTable, "applicabilityRules").filter((each) => each !== rule) }]];
    if (!body || !table) return [[part, { applicabilityRuleRefs: others }]];
    const created = createWithID(table, "cmmn:ApplicabilityRule");
    return [[table, { applicabilityRules: [...children(table, "applicabilityRules"), created] }], [part, { applicabilityRuleRefs: [created, ...others] }], ...setText(created, condition, "body", body)];
  };
  const [first, ...further] = children(part, "applicabilityRuleRefs");
  return (
    <Text label="Offered only when" kind="feel" placeholder="always" commitsOnBlur={further.length > 0} hint={further.length > 0 ? `And when ${further.map(bodyOf).join(", and ")}.` : undefined}
      value={bodyOf(first)} set={(body) => change(changesFor(body))} />
  );
}

const rules = [["requiredRule", "RequiredRule", "Required"], ["manualActivationRule", "ManualActivationRule", "Started by hand"], ["repetitionRule", "RepetitionRule", "Repeats"]] as const;

function Control({ of }: { of: Subject }) {
  const { part, change } = of;
  const definition = child(part, "definitionRef");
  const control = child(part, "itemControl") ?? child(definition, "defaultControl");
  const toggle = (property: string, type: string, checked: boolean) => {
    const holder = control ?? create(part, "cmmn:PlanItemControl");
    change([[part, control ? {} : { itemControl: holder }], [holder, { [property]: checked ? create(holder, type) : undefined }]]);
  };
  return (
    <Section title="Control">
      {rules.filter(([property]) => property !== "manualActivationRule" || !is(definition, "cmmn:Milestone")).map(([property, type, label]) => {
        const rule = child(control, property);
        return (
          <div key={property} class="fields">
            <Checkbox label={label} value={rule !== undefined} set={(checked) => toggle(property, `cmmn:${type}`, checked)} />
            {rule && <Property of={{ ...of, part: rule }} path={condition} name="body" label={`${label} only when`} kind="feel" placeholder="always" />}
          </div>
        );
      })}
    </Section>
  );
}

function Operations({ of: { part, change } }: { of: Subject }) {
  const attributes = part.$attrs ?? {};
  const declarations = rootOf(part).$attrs ?? {};
  const declaration = Object.keys(declarations).find((name) => declarations[name] === namespaces.ls && name.startsWith("xmlns:")) ?? "xmlns:ls";
  const name = `${declaration.replace("xmlns:", "")}:operations`;
  const allowed = attributes[name]?.split(/\s+/) ?? [];
  const toggle = (operation: string, checked: boolean) => {
    const next = [...allowed.filter((each) => each !== operation), ...(checked ? [operation] : [])].join(" ");
    change([[declarations, { [declaration]: namespaces.ls }], [attributes, { [name]: next || undefined }]]);
  };
  return (
    <Section title="The agent may">
      <div class="group">{["suspend", "disable", "terminate"].map((each) => <Checkbox key={each} label={each} value={allowed.includes(each)} set={(checked) => toggle(each, checked)} />)}</div>
    </Section>
  );
}
