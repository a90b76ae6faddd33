// Bundles a program around the export in PROJECT/model, as docs/exported-code.md says: for a browser into SITE, and for
// node into PROGRAM. Each gets a model.mjs, whose `load` runs the demo's check with the given backends.
// usage: node bundle.mjs BUNDLER PROJECT SITE PROGRAM
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";

const [bundler, project, site, program] = process.argv.slice(2);

/** @param {boolean} copiesFolder Whether the bundler leaves the weights to its user. */
function writeEntry(output, copiesFolder) {
  const entry = path.join(project, "entry.mjs");
  fs.writeFileSync(entry, `
    import { check } from "./model/demo.mjs";
    import { load as loadModel } from "./model/model.mjs";
    const expected = ${fs.readFileSync(path.join(project, "model/expected.json"), "utf8")};
    const folder = ${copiesFolder ? 'new URL("copied", import.meta.url)' : "undefined"};
    export async function load(backends) {
      const verdicts = [];
      for (const backend of backends) {
        const model = await loadModel({ backends: [backend], sizes: expected[backend].sizes, folder });
        const { isRight, errors } = await check(model, expected);
        verdicts.push(model.backend + " " + (isRight && errors.length > 0));
      }
      return verdicts.join(", ");
    }`);
  const filter = (file) => !path.extname(file) || /\.(bin|wasm)$/.test(file);
  if (copiesFolder) fs.cpSync(path.join(project, "model"), path.join(output, "copied"), { recursive: true, filter });
  return entry;
}

const bundlers = {
  async vite(outDir, forNode) {
    const { build } = await import("vite");
    const input = writeEntry(outDir, forNode);
    const output = { entryFileNames: "model.mjs", chunkFileNames: "[name]-[hash].mjs" };
    const rollupOptions = { input, output, preserveEntrySignatures: "strict" };
    await build({ root: project, base: "./", logLevel: "error", build: { outDir, emptyOutDir: false, ssr: forNode, rollupOptions } });
  },

  async webpack(folder, forNode) {
    const { default: webpack } = await import("webpack");
    const output = forNode ? { filename: "main.cjs", library: { type: "commonjs2" } }
      : { filename: "model.mjs", library: { type: "module" } };
    const stats = await promisify(webpack)({
      mode: "production",
      target: forNode ? "node" : "web",
      entry: writeEntry(folder, false),
      output: { path: folder, ...output },
      experiments: { outputModule: !forNode },
    });
    if (stats.hasErrors() || stats.hasWarnings()) console.log(stats.toString("errors-warnings"));
    if (forNode) fs.writeFileSync(path.join(folder, "model.mjs"), 'import main from "./main.cjs";\nexport const { load } = main;\n');
  },

  async esbuild(folder, forNode) {
    const { build } = await import("esbuild");
    await build({
      entryPoints: [writeEntry(folder, true)],
      bundle: true,
      format: "esm",
      platform: forNode ? "node" : "browser",
      outfile: path.join(folder, "model.mjs"),
    });
  },
};

await bundlers[bundler](site, false);
await bundlers[bundler](program, true);
