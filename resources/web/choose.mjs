/**
 * Loads the model with the first of these backends that works here.
 * @template Model
 * @param {string[]} backends
 * @param {Record<string, () => Promise<{ load: (options: object) => Promise<Model> }>>} modules
 * @param {{ folder?: string | URL }} options
 * @returns {Promise<Model>}
 */
export async function loadFirst(backends, modules, options) {
  const unknown = backends.find((name) => !Object.hasOwn(modules, name));
  if (unknown !== undefined) {
    throw new RangeError(`There is no backend "${unknown}". Use one of: ${Object.keys(modules).join(", ")}.`);
  }
  const errors = [];
  let reasons = "";
  for (const name of backends) {
    try {
      const folder = options.folder === undefined ? undefined : String(options.folder).replace(/\/*$/, `/${name}`);
      return await (await modules[name]()).load({ ...options, folder });
    } catch (error) {
      // No other backend would take those sizes either.
      if (error instanceof Error && "symbols" in error) throw error;
      errors.push(error);
      reasons += `\n  ${name}: ${error instanceof Error ? error.message : error}`;
    }
  }
  throw new AggregateError(errors, `No backend can run the model here.${reasons}`);
}
