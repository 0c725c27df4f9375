'use strict'
// node-tap prints TAP, which is read from the output. What it starts must not report again.
exports.program = /\/tap\/(bin\/run\.js|dist\/esm\/run\.mjs)$/
