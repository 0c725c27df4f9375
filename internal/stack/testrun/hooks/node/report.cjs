'use strict'
// Writes the records that records.go reads.
const { appendFileSync, openSync, writeSync, closeSync } = require('fs') // tests replace these
const path = require('path')

const hooks = path.dirname(__dirname)
const folder = process.env.CA_SANDBOX_REPORTS
const shims = (process.env.PATH || '').split(':').find((dir) => dir.startsWith(hooks))
const id = `${process.pid}-${Date.now()}-${Math.random().toString(36).slice(2)}`
let runs = 0
let hidden = false

// hide takes the hooks out of the environment: whatever the tests start is no part of the suite.
function hide() {
  hidden = true
  delete process.env.CA_SANDBOX_REPORTS
  delete process.env.CA_SANDBOX_HOOKS
  for (const [name, gap] of [['PATH', ':'], ['PYTHONPATH', ':'], ['NODE_OPTIONS', ' ']]) {
    if (!(process.env[name] || '').includes(hooks)) continue
    process.env[name] = process.env[name].split(gap).filter((part) => !part.includes(hooks)).join(gap)
    if (!process.env[name]) delete process.env[name]
  }
}

// restore puts the hooks back into a child's NAME=value pairs.
function restore(pairs) {
  const set = (name, change) => {
    const at = pairs.findIndex((pair) => pair.startsWith(name + '='))
    pairs[at < 0 ? pairs.length : at] = `${name}=${change(at < 0 ? '' : pairs[at].slice(name.length + 1))}`
  }
  set('CA_SANDBOX_REPORTS', () => folder)
  set('NODE_OPTIONS', (was) => (was.includes(hooks) ? was : `--require=${__dirname}/preload.cjs ${was}`.trim()))
  // Yarn puts a node of its own before the shim.
  const beforeYarn = (was) => was.replace(/(^|:)([^:]*\/(yarn--|xfs-)[^:/]*)(?=:)/, `$1${shims}:$2`)
  if (shims && pairs.some((pair) => pair.startsWith('PATH='))) set('PATH', beforeYarn)
}

// lineIn finds the first frame of a stack that is in file.
function lineIn(stack, file) {
  const after = file && String(stack).split(path.basename(file) + ':').slice(1).find((rest) => /^\d/.test(rest))
  return after ? parseInt(after, 10) : 0
}

const oneField = (field) => String(field).slice(0, 4096).replace(/\t/g, ' ').replace(/\n/g, '\v')

class Report {
  constructor(runner) {
    this.pending = ''
    this.path = `${folder}/${id}-${runs++}.records`
    this.write('begin', { file: process.cwd(), name: runner })
  }

  // error is an Error, something like one, or text.
  write(kind, { file, line, ms, name, error, message } = {}) {
    try {
      file = String(file || '')
      if (file.startsWith('file://')) file = require('url').fileURLToPath(file)
      if (error) {
        line = lineIn(error.stack || error, file) || line
        message = String(error.message || error).split(/\n\s+at /)[0]
      }
      const fields = [kind, file, line || 0, ms || 0, name || '', message || '']
      this.pending += fields.map(oneField).join('\t') + '\n'
    } catch (_) {
      this.pending += `${kind}\t\t\t\ta test whose name or error cannot be read\t\n`
    }
    try {
      const descriptor = openSync(this.path, 'a')
      writeSync(descriptor, this.pending)
      this.pending = ''
      closeSync(descriptor)
    } catch (_) {} // a test may have replaced the file system for now
  }
}

// step names a program that failed and is no test runner.
function step(text) {
  try {
    appendFileSync(`${folder}/all.steps`, text.replace(/\s+/g, ' ').slice(0, 500) + '\n')
  } catch (_) {} // the suite is over
}

// after calls listener after each call of a method, with the same this and arguments.
function after(object, name, listener) {
  const method = object[name]
  object[name] = function (...args) {
    const result = method.apply(this, args)
    listener.apply(this, args)
    return result
  }
}

// before is after's counterpart.
function before(object, name, listener) {
  const method = object[name]
  if (!method) return
  object[name] = function (...args) {
    listener.apply(this, args)
    return method.apply(this, args)
  }
}

// atExit calls listener after the listeners for 'exit', which may set the code or end tests.
const lastListeners = []
function atExit(listener) {
  if (lastListeners.push(listener) > 1) return
  const run = (code) => lastListeners.splice(0).forEach((last) => last(code))
  after(process, 'emit', (event, code) => event === 'exit' && run(process.exitCode || code))
  before(process, 'reallyExit', run)
}

module.exports = { Report, hide, isHidden: () => hidden, restore, step, before, after, atExit }
