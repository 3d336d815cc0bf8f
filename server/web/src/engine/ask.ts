import type { Topics } from "./topics";

const timeoutSeconds = 120;

let worker: Worker | undefined;
let queue: Promise<unknown> = Promise.resolve();

/** Sends a question to the engines. Questions are sent one at a time, and one whose signal is aborted while it waits is never sent. */
export function ask<T extends keyof Topics>(topic: T, question: Topics[T][0], signal?: AbortSignal): Promise<Topics[T][1]> {
  const answer = queue.then(async () => {
    signal?.throwIfAborted();
    const { result, error } = JSON.parse(await exchange(topic, JSON.stringify(question))) as { result: Topics[T][1]; error?: string };
    if (error !== undefined) throw new Error(error);
    return result;
  });
  queue = answer.catch(() => undefined);
  return answer;
}

/** Sends one question to the worker. The engines keep no state between questions, so after any failure the next question gets a new worker. */
function exchange(topic: string, question: string): Promise<string> {
  worker ??= new Worker("/modeller/worker.js", { type: "module" });
  const current = worker;
  return new Promise((resolve, reject) => {
    const fail = (message: string) => {
      clearTimeout(timer);
      current.terminate();
      worker = undefined;
      reject(new Error(message));
    };
    const timer = setTimeout(fail, timeoutSeconds * 1000, `The engines gave no answer in ${timeoutSeconds} seconds. Try this with the lockstep command.`);
    current.onerror = () => fail("The engines did not load. Check that the server runs and that you are signed in, then reload the page.");
    current.onmessage = ({ data }: MessageEvent<{ answer?: string; error?: string }>) => {
      clearTimeout(timer);
      if (data.answer) resolve(data.answer);
      else fail(`The engines stopped (${data.error ?? "no answer"}). Try again, or use the lockstep command.`);
    };
    current.postMessage([topic, question]);
  });
}
