'use strict'
// A reporter on the command line would replace those of the configuration, so this hears what they hear.
const { Report, before } = require('./report.cjs')

exports.program = /\/vitest\/(vitest\.mjs|dist\/cli[^/]*\.m?js)$/
exports.esm = { folder: '/vitest/dist/', name: 'Vitest' }

function addTask(report, file, task, names) {
  const { state, errors = [], duration: ms } = task.result || {}
  const line = task.location && task.location.line
  const record = { file, line, ms, name: names.join(' > '), error: errors[0] }
  if (task.tasks) {
    if (state === 'fail' && errors.length) report.write('broken', record)
    for (const child of task.tasks) addTask(report, file, child, [...names, child.name])
  } else if (state === 'pass' || state === 'fail') {
    if (state === 'fail') report.write('failed', record)
    else report.write('passed', { ...record, error: null }) // an earlier attempt may have one
  } else {
    report.write('skipped', record)
  }
}

exports.hook = (Vitest) => {
  let report
  let outermost
  before(Vitest.prototype, 'report', function (event) {
    if ((outermost = outermost || this) !== this) return
    if (event === 'onPathsCollected' || event === 'onTestRunStart') report = report || new Report('vitest')
    if (!report || (event !== 'onFinished' && event !== 'onTestRunEnd')) return
    for (const file of this.state.getFiles()) {
      report.write('seen', { file: file.filepath })
      addTask(report, file.filepath, file, [])
    }
    if (!this.config.dangerouslyIgnoreUnhandledErrors) {
      for (const error of this.state.getUnhandledErrors()) report.write('broken', { name: 'an unhandled error', error })
    }
    report.write('end')
    report = null
  })
}
