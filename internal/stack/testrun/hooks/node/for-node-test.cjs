'use strict'
// Listens to the stream that node:test's reporters read. A reporter of ours would replace the default one.
const EventEmitter = require('events')
const path = require('path')
const { Report, hide, isHidden, restore, before, after, atExit } = require('./report.cjs')

const isChild = Boolean(process.env.NODE_TEST_CONTEXT)
const filtered = /--test-(name-pattern|skip-pattern|only)/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`)

// whenExiting tells listener whether the stream's tests came to their end.
function whenExiting(stream, listener) {
  let waiting = 0
  let planned = false
  stream.on('test:enqueue', () => waiting++)
  stream.on('test:pass', () => waiting--).on('test:fail', () => waiting--)
  stream.on('test:plan', ({ nesting }) => (planned = planned || nesting === 0))
  atExit(() => listener(planned || waiting <= 0))
}

// The parent takes a file that exits with 0 for a pass, however early.
function watchChild(stream) {
  whenExiting(stream, (whole) => {
    if (whole || process.exitCode) return
    const report = new Report('node:test')
    report.write('broken', { file: process.argv[1], message: 'the process exited before its tests had ended' })
    report.write('end')
  })
}

function listen(stream) {
  const report = new Report('node:test')
  const names = []
  const add = (status, { name, nesting, file, line, skip, todo, details = {} }) => {
    const thrown = details.error
    const error = thrown && (thrown.cause && thrown.cause.message ? thrown.cause : thrown)
    const record = { file, line, ms: details.duration_ms, name: [...names.slice(0, nesting), name].join(' > '), error }
    const isFile = nesting === 0 && file && path.resolve(name) === file
    if (details.type === 'suite') {
      report.write(thrown && thrown.failureType !== 'subtestsFailed' && !todo ? 'broken' : 'seen', record)
    } else if (skip || todo || skip === '' || todo === '') {
      report.write('skipped', { ...record, error: null, message: [skip, todo].find((why) => typeof why === 'string') })
    } else {
      // A file whose tests were all filtered out is said to pass.
      report.write(isFile && filtered && status === 'passed' ? 'seen' : status, record)
    }
  }
  stream.on('test:start', ({ name, nesting }) => (names[nesting] = name))
  stream.on('test:pass', (test) => add('passed', test)).on('test:fail', (test) => add('failed', test))
  // A test may be declared by a helper in another file.
  stream.on('test:enqueue', ({ name, file }) => file && path.resolve(name) === file && report.write('seen', { file }))
  whenExiting(stream, (whole) => whole && report.write('end'))
  hide()
  before(require('child_process').ChildProcess.prototype, 'spawn', ({ envPairs = [] }) => {
    if (envPairs.some((pair) => pair.startsWith('NODE_TEST_CONTEXT='))) restore(envPairs)
  })
}

exports.start = () => {
  let found = false
  if (isChild) hide()
  after(EventEmitter, 'init', function () {
    if (found || !this.constructor || this.constructor.name !== 'TestsStream' || (!isChild && isHidden())) return
    found = true
    // The stream is still being made, and a Readable's own on() needs the rest of it.
    const events = { on: (name, listener) => (EventEmitter.prototype.on.call(this, name, listener), events) }
    if (isChild) watchChild(events)
    else listen(events)
  })
}
