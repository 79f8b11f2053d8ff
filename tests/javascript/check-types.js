// `tsc --checkJs`, for every file that biome.jsonc doesn't exempt. The command itself has no way to
// leave out a file that a checked one imports, so this calls the same compiler as a library.
//
// It reads the routes' OpenAPI description from standard input, and generates their types afresh.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import openapiTS, { astToString } from "openapi-typescript";
import ts from "typescript";

const description = JSON.parse(await text(process.stdin));
const types = await openapiTS(description, { rootTypes: true, rootTypesNoSchemaPrefix: true });
mkdirSync("build", { recursive: true });
writeFileSync("build/routes.d.ts", astToString(types));

/** @param {string} file */
const read = (file) => ts.readConfigFile(file, ts.sys.readFile).config;

/** @type {string[]} */
const patterns = read("biome.jsonc").files.includes;
const exempt = patterns.filter((one) => one.startsWith("!")).map((one) => resolve(one.slice(1)));
// Or a new file of the same name would be exempt too.
const gone = exempt.filter((file) => !existsSync(file));
for (const file of gone) console.error(`${file} is gone. Take it off the list in biome.jsonc.`);

const config = ts.parseJsonConfigFileContent(read("tsconfig.json"), ts.sys, resolve("."));
const program = ts.createProgram(config.fileNames, config.options);
const checked = config.fileNames.filter((file) => !exempt.includes(resolve(file)));
const faults = ts.sortAndDeduplicateDiagnostics([
  ...config.errors,
  ...checked.flatMap((file) => ts.getPreEmitDiagnostics(program, program.getSourceFile(file))),
]);
process.stderr.write(ts.formatDiagnostics(faults, ts.createCompilerHost(config.options)));
console.log(`Type errors in ${checked.length} files: ${faults.length}`);
process.exitCode = faults.length + gone.length > 0 ? 1 : 0;
