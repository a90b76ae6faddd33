// Opens a web page of Axiscope from its file, acts as a reader would, and prints as JSON what is seen at each "look".
// usage: on_page.mjs FILE PROFILE_FOLDER STEP...    A step is one of `steps`, with its argument after a space.
import fs from "node:fs";
import { pathToFileURL } from "node:url";
import { launchChromium } from "./chromium.mjs";

const [file, profile, ...script] = process.argv.slice(2);
const browser = await launchChromium(profile);
const looks = [];

/** Runs in the page. */
function look() {
  const boxOf = (element) => element.getBoundingClientRect().toJSON();
  return {
    level: document.querySelector("[aria-pressed=true]").textContent,
    missingLevels: [...document.querySelectorAll("#levels :disabled")].map((each) => each.textContent),
    count: document.getElementById("count").textContent,
    notice: document.getElementById("notice").textContent,
    text: `${document.title}\n${document.body.innerText}`,
    requests: performance.getEntriesByType("resource").length,
    panes: [...document.querySelectorAll(".pane")].map((pane) => {
      const drawing = pane.querySelector(".drawing").shadowRoot;
      return {
        details: pane.querySelector("aside").innerText,
        labels: [...drawing.querySelectorAll("text")].map((each) => each.textContent).join("\n"),
        styles: drawing.querySelector("svg style").textContent,
        view: boxOf(pane.querySelector(".view")),
        picture: boxOf(drawing.querySelector("svg")),
        selection: boxOf(pane.querySelector(".selection")),
      };
    }),
  };
}

/** Runs in the page: the middle of the last button with this text, or else of the last such label in a picture. */
function placeOf(text) {
  const roots = [...document.querySelectorAll(".drawing")].map((each) => each.shadowRoot);
  const candidates = [...roots.flatMap((root) => [...root.querySelectorAll("text")]), ...document.querySelectorAll("button")];
  const found = candidates.findLast((each) => each.textContent === text);
  (found.closest("button") ?? document.getElementById("viewer")).scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = found.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

try {
  const page = await browser.open("about:blank");
  await page.send("Emulation.setDeviceMetricsOverride", { width: 1366, height: 768, deviceScaleFactor: 1, mobile: false });
  await page.send("Page.navigate", { url: pathToFileURL(file).href });
  await page.evaluate(`new Promise((done) => document.readyState === "complete" ? done() : addEventListener("load", done))`);
  const mouse = (type, more) => page.send("Input.dispatchMouseEvent", { type, x: 400, y: 300, ...more });
  const left = { button: "left", clickCount: 1 };
  const steps = {
    look: async () => looks.push(await page.evaluate(`(${look})()`)),
    async click(text) {
      const place = await page.evaluate(`(${placeOf})(${JSON.stringify(text)})`);
      for (const type of ["mousePressed", "mouseReleased"]) await mouse(type, { ...place, ...left });
    },
    async drag(distance) {
      const end = { x: 400 + Number(distance), y: 300 + Number(distance), ...left };
      await mouse("mousePressed", left);
      await mouse("mouseMoved", { ...end, buttons: 1 });
      await mouse("mouseReleased", end);
    },
    wheel: (distance) => mouse("mouseWheel", { deltaX: 0, deltaY: Number(distance) }),
    async find(text) {
      await page.evaluate(`document.getElementById("search").focus(), document.getElementById("search").select()`);
      await page.send("Input.insertText", { text });
    },
    enter: () => page.send("Input.dispatchKeyEvent", { type: "keyDown", key: "Enter" }),
    prefer: (value) => page.send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value }] }),
    photograph: async (path) => fs.writeFileSync(path, (await page.send("Page.captureScreenshot")).data, "base64"),
  };
  for (const [name, ...words] of script.map((step) => step.split(" "))) {
    await steps[name](words.join(" "));
    await page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
  }
  console.log(JSON.stringify(looks));
} finally {
  await browser.close();
}
