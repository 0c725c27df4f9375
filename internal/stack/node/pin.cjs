// Prints whether a manager's tarball has the hash of a packageManager pin: right,
// wrong or unreadable. For Yarn 2 and later the hash is that of the program alone.
const { createHash, getHashes } = require('crypto');
const { spawnSync } = require('child_process');

const [pin, tarball] = process.argv.slice(2);
const [algorithm, wanted = ''] = pin.split('.');
const sum = (data) => createHash(algorithm).update(data).digest('hex');
const program = () => spawnSync('tar', ['-xzOf', tarball, 'package/bin/yarn.js'], { maxBuffer: 1 << 28 }).stdout;

if (!getHashes().includes(algorithm) || wanted.length !== sum('').length) console.log('unreadable');
else console.log(sum(require('fs').readFileSync(tarball)) === wanted || sum(program()) === wanted ? 'right' : 'wrong');
