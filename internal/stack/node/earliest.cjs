// earliest.cjs SPEC [hold] prints when the first release that fits SPEC came out. With hold, it takes
// such a dependency out of package.json, and then says "held".
const { execFileSync } = require('child_process')
const fs = require('fs')

const [, name, given] = /^(.[^@]*)(?:@(.*))?$/.exec(process.argv[2])
const manifest = JSON.parse(fs.readFileSync('package.json', 'utf8'))
const tables = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies']
  .map((field) => manifest[field])
  .filter((table) => table && name in table && (!given || table[name] === given))
const view = (spec, field) =>
  JSON.parse(execFileSync('npm', ['view', '--json', '--', spec, field], { maxBuffer: 1 << 28 }))

const range = given || (tables.length && tables[0][name]) || '*'
const times = view(name, 'time')
const fitting = [].concat(view(`${name}@${/^(\*|latest)$/.test(range) ? '>=0' : range}`, 'version'))
const first = fitting.map((version) => times[version]).filter(Boolean).sort()[0]
const held = process.argv[3] && tables.length > 0
if (held) {
  for (const table of tables) delete table[name]
  fs.writeFileSync('package.json', JSON.stringify(manifest))
}
console.log(new Date(Date.parse(first) + 1000).toISOString(), held ? 'held' : 'needed')
