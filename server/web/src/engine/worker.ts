// Runs the engines off the page's thread, so that drawing never waits for them.
import "go-runtime";

declare const Go: new () => { importObject: WebAssembly.Imports; run(instance: WebAssembly.Instance): Promise<void> };
declare const askLockstep: (topic: string, question: string) => string;

const go = new Go();
const started = WebAssembly.instantiateStreaming(fetch(new URL("engines.wasm", import.meta.url)), go.importObject).then(({ instance }) => {
  void go.run(instance);
});

onmessage = async ({ data: [topic, question] }: MessageEvent<[string, string]>) => {
  try {
    await started;
    postMessage({ answer: askLockstep(topic, question) });
  } catch (error) {
    postMessage({ error: String(error) });
  }
};
