'use strict'
// Listens to Mocha's outermost runner, which in parallel mode relays its workers' events.
const { Report, hide, before } = require('./report.cjs')

const statuses = { pass: 'passed', fail: 'failed', pending: 'skipped' }
let report
let outermost

function begin() {
  hide()
  report = report || new Report('mocha')
}

exports.file = /\/lib\/mocha\.c?js$/

exports.loaded = ({ exports: Mocha }) => {
  if (!Mocha || !Mocha.Runner || !Mocha.prototype || !Mocha.prototype.loadFiles) return
  for (const method of ['loadFiles', 'loadFilesAsync', 'run']) {
    before(Mocha.prototype, method, function () {
      begin()
      if (!outermost) for (const file of this.files || []) report.write('seen', { file })
    })
  }
  before(Mocha.Runner.prototype, 'emit', function (event, test, error) {
    if (event === 'start' && !outermost) {
      begin()
      outermost = this
    }
    if (this !== outermost) return
    if (statuses[event]) {
      const file = test.file || (test.parent && test.parent.file)
      report.write('alias', { name: test.title })
      report.write(statuses[event], { file, ms: test.duration, name: test.fullTitle(), error })
    } else if (event === 'end') {
      report.write('end')
      report = outermost = null
    }
  })
}
