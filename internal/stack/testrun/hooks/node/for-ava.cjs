'use strict'
// AVA's workers tell a RunStatus of each test. AVA itself fails a worker that exits early.
const { Report, before, atExit } = require('./report.cjs')

exports.program = /\/ava\/(entrypoints\/)?cli\.m?js$/
exports.esm = { folder: '/ava/lib/run-status.js', name: 'RunStatus' }
exports.file = /\/ava\/lib\/run-status\.js$/
exports.loaded = (module) => module.exports.prototype && exports.hook(module.exports)

exports.hook = (RunStatus) => {
  let report
  before(RunStatus.prototype, 'emitStateChange', (test) => {
    const { type, testFile: file, title: name, duration: ms, err } = test
    if (!report) {
      report = new Report('ava')
      atExit(() => report.write('end'))
    }
    const error = err && { stack: err.stack, message: err.message || err.summary || `${err.assertion} failed` }
    if (type === 'test-passed') report.write(test.knownFailing ? 'skipped' : 'passed', { file, name, ms })
    if (type === 'test-failed') report.write('failed', { file, name, ms, error })
    if (type === 'selected-test' && (test.skip || test.todo)) report.write('skipped', { file, name })
    if (/^(hook-failed|uncaught-exception|unhandled-rejection)$/.test(type)) {
      report.write('broken', { file, name, error })
    }
    if (type === 'worker-finished') report.write('seen', { file })
  })
}
