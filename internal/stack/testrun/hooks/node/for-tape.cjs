'use strict'
// tape's output is often piped into a formatter, which hides its exit code too. It counts assertions.
const { Report, hide, before, atExit } = require('./report.cjs')

exports.file = /\/tape\/lib\/results\.js$/

function caller() {
  const limit = Error.stackTraceLimit
  Error.stackTraceLimit = 30
  const lines = String(new Error().stack).split('\n')
  const frames = lines.map((line) => /(?:\(|at )((?:file:\/)?\/.*?):\d+:\d+/.exec(line))
  Error.stackTraceLimit = limit
  const own = frames.find((frame) => frame && !frame[1].includes('/node_modules/'))
  return own && own[1]
}

exports.loaded = ({ exports: Results }) => {
  let outermost
  let report
  let unfinished = 0
  before(Results.prototype, Results.prototype._watch ? '_watch' : 'watch', function (test) {
    if (!outermost) {
      outermost = this
      report = new Report('tap')
      hide()
      atExit(() => (unfinished <= 0 || this._only) && report.write('end'))
    }
    if (this !== outermost) return
    const file = caller()
    report.write('seen', { file })
    unfinished++
    test.once('end', () => unfinished--)
    test.on('result', (result) => {
      if (typeof result === 'string') return
      const status = result.skip || result.todo ? 'skipped' : result.ok ? 'passed' : 'failed'
      const { inspect } = require('util')
      const values = 'expected' in result ? `: expected ${inspect(result.expected)}, got ${inspect(result.actual)}` : ''
      const error = status === 'failed' && { stack: result.at, message: result.name + values }
      report.write(status, { file, name: `${test.name} > ${result.name}`, error })
    })
  })
}
