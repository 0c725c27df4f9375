'use strict'
// Jest's scheduler adds each file's result to the run's with these helpers, whatever the reporters.
const { Report, hide, atExit } = require('./report.cjs')

exports.file = /\/@jest\/test-result\/build\/index\.js$|\/jest-cli\/build\/(test_result_helpers|testResultHelpers)\.js$/

function addFile(report, { testFilePath: file, testResults, testExecError, failureMessage }) {
  report.write('seen', { file })
  if (testExecError) report.write('broken', { file, error: testExecError.message ? testExecError : failureMessage })
  for (const test of testResults) {
    const status = test.status === 'passed' || test.status === 'failed' ? test.status : 'skipped'
    const error = status === 'failed' && test.failureMessages.join('\n')
    const line = test.location && test.location.line
    report.write('alias', { name: test.title })
    report.write(status, { file, line, ms: test.duration, name: test.fullName, error })
  }
}

exports.loaded = (module) => {
  const { addResult, makeEmptyAggregatedTestResult } = module.exports
  const reports = new Map()
  // The module's own exports cannot be assigned to.
  module.exports = Object.defineProperty({ ...module.exports }, '__esModule', { value: true })
  module.exports.makeEmptyAggregatedTestResult = () => {
    const run = makeEmptyAggregatedTestResult()
    const report = new Report('jest')
    hide()
    reports.set(run, report)
    atExit(() => run.testResults.length >= run.numTotalTestSuites && report.write('end'))
    return run
  }
  module.exports.addResult = (run, result) => {
    addResult(run, result)
    if (reports.has(run)) addFile(reports.get(run), result)
  }
}
