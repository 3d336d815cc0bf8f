// The calls that the modeller makes to /api/v1, authenticated by the console's cookie.
import type { Project } from "./engine/topics";

export interface Schema {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: unknown;
}

export interface Operation {
  name: string;
  description: string;
  input_schema: Schema;
}

export interface Version {
  version: number;
  declared_version?: string;
  published: string;
  by?: string;
}

export interface Model {
  id: string;
  active: number;
  versions: Version[];
}

export interface Listed {
  id: string;
  title: string;
  description: string;
}

const call = async <T>(path: string, body?: object) => (await (await send(path, body)).json()) as T;

async function send(path: string, body?: object): Promise<Response> {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/v1${path}`, options).catch(() => {
    throw new Error("The server cannot be reached. Start it again with `lockstep ui`; your work is kept in this browser.");
  });
  if (response.status === 401) throw new Error("You are signed out. Run `lockstep ui` for a new link; your work is kept in this browser.");
  if (response.ok) return response;
  const refusal = (await response.json().catch(() => ({}))) as { error?: { message: string } };
  throw new Error(refusal.error?.message ?? `The server answered with status ${response.status}. Try again.`);
}

/** Fetches every page of a list. */
async function listAll<T>(name: string, cursor = ""): Promise<T[]> {
  const page = await call<Record<string, unknown>>(`/${name}?cursor=${encodeURIComponent(cursor)}`);
  return [...(page[name] as T[]), ...(typeof page.next_cursor === "string" ? await listAll<T>(name, page.next_cursor) : [])];
}

export const gateway = {
  operations: () => listAll<Operation>("connectors"),
  workflows: () => listAll<Listed>("workflows"),
  models: () => listAll<Model>("models"),
  /** Fetches the files of a published version or, if none is named, of what a new session would run. */
  bundle: async (id: string, version?: string | null) => {
    const name = encodeURIComponent(id);
    return (await call<{ bundle: Project }>(version ? `/models/${name}/versions/${encodeURIComponent(version)}` : `/workflows/${name}`)).bundle;
  },
  record: async (session: string) => (await send(`/sessions/${encodeURIComponent(session)}/export`)).blob(),
  publish: (id: string, bundle: Project) => call<Version & { created: boolean }>(`/models?workflow_id=${encodeURIComponent(id)}`, bundle),
  activate: (id: string, version: number) => call<Model>(`/models/${encodeURIComponent(id)}/activate`, { version }),
};
