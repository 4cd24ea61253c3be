// Node loads this into every process of a test run. If the process is a test runner, it is made to
// report its results, however many scripts and workspaces lie between the command and the runner.
const fs = require("fs");
const path = require("path");

const main = fs.existsSync(process.argv[1] || "") ? fs.realpathSync(process.argv[1]) : "";
const [, home, runner] = main.match(/^(.*\/node_modules\/(vitest|jest|jest-cli|mocha|ava))\//) || [];
const file = path.join(__dirname, `${process.pid}-${Date.now()}.json`);
const has = (option) => process.argv.some((it) => it.startsWith(option));
const add = (...options) => process.argv.push(...options.filter((it) => !process.argv.includes(it)));

// Mocha has one reporter at a time, so this listens beside it and writes what Jest would.
function listen(Runner) {
  const results = [];
  const emit = Runner.prototype.emit;
  Runner.prototype.emit = function (event, test, error) {
    if (event === "pass" || event === "fail") {
      const failureMessages = error ? [String(error.stack || error)] : [];
      const assertionResults = [{ title: test.fullTitle(), status: `${event}ed`, failureMessages }];
      results.push({ name: test.file || "", assertionResults });
    } else if (event === "end") {
      fs.writeFileSync(file, JSON.stringify({ testResults: results }));
    }
    return emit.apply(this, arguments);
  };
}

if (runner === "mocha") {
  process.argv = process.argv.filter((it) => it !== "--bail" && it !== "-b");
  if (!process.env.MOCHA_WORKER_ID) listen(require(home).Runner);
} else if (runner && !process.env.TALLYRUN_REPORTING) {
  process.env.TALLYRUN_REPORTING = "1"; // not its workers, nor a runner that a test starts
  if (runner === "ava") {
    if (!has("--verbose")) add("--tap");
  } else if (!has("--outputFile")) {
    if (runner === "vitest") add("--reporter=default", "--reporter=json", `--outputFile.json=${file}`);
    else add("--json", `--outputFile=${file}`);
    add("--passWithNoTests");
  }
}
