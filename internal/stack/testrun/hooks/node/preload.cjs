'use strict'
// Every Node process of a suite loads this. Each runner's file, for-NAME.cjs, may export:
//   start()             called at once
//   file, loaded()      a CommonJS module, and what takes that module once it has loaded
//   program, esm, hook  a main script, the class of one of its ES modules, and what takes that class

// These fail only because what they ran did.
const relays = /\/(npm-cli|npx-cli|npm|yarn|yarn-[\d.]+|pnpm|corepack|cross-env|nyc|c8)(\.[cm]?js)?$|\/npm-run-all2?\//

function hookModules(all) {
  const Module = require('module')
  require('./report.cjs').after(Module.prototype, 'load', function (file) {
    for (const runner of all) if (runner.file && runner.file.test(file)) runner.loaded(this)
  })
}

function hookClass({ esm, hook }) {
  const Module = require('module')
  globalThis[Symbol.for('ca-sandbox')] = hook
  if (Module.registerHooks && parseInt(process.versions.node, 10) >= 25) {
    const expose = require('./expose.cjs')
    Module.registerHooks({ load: (url, context, next) => expose(esm, url, next(url, context)) })
  } else if (Module.register) {
    Module.register('./loader.mjs', { parentURL: require('url').pathToFileURL(__filename), data: esm })
  }
}

function main() {
  const { hide, isHidden, restore, step, before, atExit } = require('./report.cjs')
  let program = process.argv[1] || ''
  try {
    program = require('fs').realpathSync(program)
  } catch (_) {} // it is no file
  // A test file that `node --test` started is reported by that.
  if (process.env.NODE_TEST_CONTEXT) return require('./for-node-test.cjs').start()
  const files = require('fs').readdirSync(__dirname).filter((file) => file.startsWith('for-'))
  const all = files.map((file) => require(`./${file}`))
  for (const runner of all) {
    if (runner.start) runner.start()
    if (!runner.program || !runner.program.test(program)) continue
    hide()
    if (runner.esm) hookClass(runner)
  }
  hookModules(all)
  before(require('child_process').ChildProcess.prototype, 'spawn', ({ envPairs }) => {
    if (envPairs && !isHidden()) restore(envPairs)
  })
  if (relays.test(program)) return
  const name = require('path').basename(process.argv[1] || 'node') // an argument may be a secret
  const script = process.env.npm_lifecycle_event
  atExit((code) => {
    if (code) step(script ? `${name} (in the script ${script})` : name)
  })
}

// CTest and Meson report the tests that they start.
const { CA_SANDBOX_REPORTS, CTEST_INTERACTIVE_DEBUG_MODE, MESON_TEST_ITERATION } = process.env
if (CA_SANDBOX_REPORTS && !CTEST_INTERACTIVE_DEBUG_MODE && !MESON_TEST_ITERATION) {
  if (!require('module').builtinModules.includes('worker_threads') || require('worker_threads').isMainThread) main()
}
