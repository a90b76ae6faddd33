// The least of the DevTools protocol that runs a function in a page. The usual drivers also record all network
// traffic, which slows the loading that is to be timed.
import { spawn } from "node:child_process";
import { once } from "node:events";

const FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  "--enable-unsafe-webgpu",
  "--use-webgpu-adapter=swiftshader",
  "--use-angle=swiftshader",
  "--enable-unsafe-swiftshader",
  "--disable-gpu-watchdog",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--no-proxy-server",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-renderer-backgrounding",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

export async function launchChromium(profile) {
  const child = spawn(process.env.CHROMIUM ?? "chromium", [...FLAGS, `--user-data-dir=${profile}`], {
    stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
  });
  await once(child, "spawn").catch((error) => {
    throw new Error(`Chromium did not start (${error.message}). Install it, or set CHROMIUM to its path.`);
  });
  child.stdio[3].on("error", () => {}); // A broken pipe means that Chromium ended, which `send` reports.
  const exited = once(child, "exit");
  const waiting = [];
  let unread = "";
  child.stdio[4].setEncoding("utf8").on("data", (text) => {
    const messages = (unread + text).split("\0");
    unread = messages.pop();
    for (const message of messages.map((json) => JSON.parse(json))) waiting[message.id]?.(message);
  });

  async function send(method, params, sessionId) {
    child.stdio[3].write(`${JSON.stringify({ id: waiting.length, method, params, sessionId })}\0`);
    const answer = new Promise((resolve) => waiting.push(resolve));
    const { result, error } = await Promise.race([answer, exited.then(() => ({ error: { message: "Chromium ended" } }))]);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  /** In a context of its own, so that nothing is cached. */
  async function open(url) {
    const context = await send("Target.createBrowserContext");
    const target = await send("Target.createTarget", { url: "about:blank", ...context });
    const { sessionId } = await send("Target.attachToTarget", { ...target, flatten: true });
    await send("Page.navigate", { url }, sessionId);
    return {
      async evaluate(expression) {
        const params = { expression, awaitPromise: true, returnByValue: true };
        const { result, exceptionDetails } = await send("Runtime.evaluate", params, sessionId);
        if (exceptionDetails) throw new Error(result.description ?? result.value);
        return result.value;
      },
      send: (method, params) => send(method, params, sessionId),
      close: () => send("Target.disposeBrowserContext", context),
    };
  }

  const { product } = await send("Browser.getVersion");
  return { product, open, close: () => send("Browser.close").then(() => exited, () => {}) };
}
