import { useEffect, useState } from "preact/hooks";

import type { Mark } from "./editors/board";
import type { Editor } from "./editors/editor";
import { messageOf } from "./workspace";

export interface AsyncResult<T> {
  value?: T;
  error?: string;
  /** The value or the error belongs to earlier inputs. */
  stale: boolean;
}

/** Runs the work whenever the inputs change, and returns its latest result. The work may return undefined if there is nothing to do. */
export function useAsyncResult<T>(work: (signal: AbortSignal) => Promise<T> | undefined, inputs: unknown[]): AsyncResult<T> {
  const [result, setResult] = useState<{ value?: T; error?: string; inputs?: unknown[] }>({});
  useEffect(() => {
    const controller = new AbortController();
    const settle = (settled: { value?: T; error?: string }) => {
      if (!controller.signal.aborted) setResult({ ...settled, inputs });
    };
    Promise.resolve(work(controller.signal)).then((value) => settle({ value }), (error: unknown) => settle({ error: messageOf(error) }));
    return () => controller.abort();
  }, inputs);
  return { value: result.value, error: result.error, stale: inputs.some((input, i) => input !== result.inputs?.[i]) };
}

/** Shows marks on a diagram for as long as their source is defined. */
export function useMarks<T>(editor: Editor | undefined, layer: string, source: T | undefined, marksOf: (source: T) => Mark[]): void {
  const view = editor?.views().find(({ shown }) => shown)?.id;
  useEffect(() => editor?.mark(layer, source === undefined ? [] : marksOf(source)), [editor, view, source]);
}

/** Like useState for a text, but the text is kept across a reload. */
export function useSessionStorage(key: string, initial: string): [string, (text: string) => void] {
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? initial);
  const store = (next: string) => {
    setText(next);
    try {
      sessionStorage.setItem(key, next);
    } catch {
      // The text is too long to store. It still works until the next reload.
    }
  };
  return [text, store];
}
