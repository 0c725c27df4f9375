// Prints the optional packages for this platform that an install passed over.
// Every manager is silent when such a download fails. Runs on Node 12.
// On its way it lists the packages that have an install script, for the report.
const fs = require('fs');
const path = require('path');
const { spawnSync } = require('child_process');

const libc = (process.report && process.report.getReport().header.glibcVersionRuntime) ? 'glibc' : 'musl';
const archAliases = { x64: ['64', 'amd64'], arm64: ['aarch64'] }[process.arch] || [];
const ours = new Set([process.platform, process.arch, libc, libc === 'glibc' ? 'gnu' : '', ...archAliases]);
// Most packages for another platform say so in their names, which saves asking about each.
const platformWord = new RegExp('^(aix|android|darwin|macos|(free|net|open)bsd|openharmony|sunos|win(32|dows)?|' +
  'linux(musl)?|wasm\\d*|32|64|x64|amd64|ia32|x86|aarch64|arm(64|v\\d)?|loong64|mips64(el|le)|ppc64(le)?|riscv64|' +
  's390x|musl|gnu|glibc)$');
const forOthers = (name) => name.split(/[/_-]/).some((word) => platformWord.test(word) && !ours.has(word));

function attempt(f, otherwise) {
  try {
    return f();
  } catch (error) {
    return otherwise;
  }
}

function isInstalled(name, from) {
  const found = fs.existsSync(path.join(from, 'node_modules', name, 'package.json'));
  return found || (from !== '/' && isInstalled(name, path.dirname(from)));
}

// Yarn 2 and later say in their log which scripts they ran.
const watched = !fs.existsSync('node_modules/.yarn-state.yml') && !fs.existsSync('/tmp/scripts-unwatched');

const hasScript = (scripts) => ['preinstall', 'install', 'postinstall'].some((event) => (scripts || {})[event]);

function listScript(dir, { name, version, scripts, gypfile }) {
  const runsCode = hasScript(scripts) || (gypfile !== false && fs.existsSync(path.join(dir, 'binding.gyp')));
  if (watched && name && dir.includes('/node_modules/') && runsCode) {
    fs.appendFileSync('/tmp/scripts-listed', `${name}@${version || ''}\n`);
  }
}

const absent = new Map();
function visit(dir) {
  const entries = attempt(() => fs.readdirSync(dir, { withFileTypes: true }), []);
  const isModules = /(^|\/)node_modules(\/@[^/]+|\/\.pnpm|\/\.bun|\/\.store)?$/.test(dir);
  const manifest = isModules ? {} : attempt(() => JSON.parse(fs.readFileSync(`${dir}/package.json`, 'utf8')), {});
  listScript(dir, manifest);
  for (const [name, range] of Object.entries(manifest.optionalDependencies || {})) {
    if (/^[\^~>=]*\d/.test(range) && !forOthers(name) && !isInstalled(name, dir)) absent.set(name, range);
  }
  for (const entry of entries) {
    const leadsToPackages = isModules || entry.name === 'node_modules' || !dir.includes('/node_modules');
    if (entry.isDirectory() && leadsToPackages) visit(path.join(dir, entry.name));
  }
}

const allows = (list, value) => {
  list = [].concat(list || []);
  const onlyExcludes = list.every((item) => item.startsWith('!') || item === 'any');
  return !list.includes('!' + value) && (list.includes(value) || onlyExcludes);
};

// A package that has to be built, or that wants another Node, fails alike every time.
function shouldBeInstalled(name, range) {
  const args = ['view', '--json', '--cache=/tmp/npm-view', '--fetch-retries=0', '--', `${name}@${range}`];
  const view = spawnSync('npm', args, { cwd: '/', maxBuffer: 1 << 28 });
  const info = attempt(() => [].concat(JSON.parse(view.stdout)).pop(), null);
  if (!info || info.error) return !info || info.error.code !== 'E404';
  const leastNode = /^>= ?v?(\d+)[\d.]*$/.exec((info.engines || {}).node);
  return allows(info.os, process.platform) && allows(info.cpu, process.arch) && allows(info.libc, libc) &&
    !hasScript(info.scripts) && !(leastNode && leastNode[1] > parseInt(process.versions.node));
}

if (fs.existsSync('node_modules')) visit(process.cwd());
const missing = [...absent].slice(0, 20).filter(([name, range]) => shouldBeInstalled(name, range));
console.log(missing.map(([name]) => name).join(', '));
