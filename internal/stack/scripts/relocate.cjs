// Moves the node_modules of the given packages to the same paths under /deps,
// and lays out under /deps/links the folders of links that stand for them in a
// box. Real folders there let tools write their caches. Runs on Node 12.
const fs = require('fs');
const path = require('path');
const { execFileSync } = require('child_process');

const repo = '/work/repo';
// The managers' own records can hold the address of the user's mirror.
const records = ['.package-lock.json', '.yarn-integrity', '.modules.yaml', '.pnpm/lock.yaml', '.pnpm-workspace-state.json', '.pnpm-workspace-state-v1.json'];

const list = (dir) => fs.readdirSync(dir, { withFileTypes: true });
const quote = (text) => `'${text.replace(/'/g, "'\\''")}'`;
const isSource = (file) => (file + '/').startsWith(repo + '/') && !file.split('/').includes('node_modules');

function realpath(file) {
  try {
    return fs.realpathSync(file);
  } catch (error) {
    return path.resolve(path.dirname(file), fs.readlinkSync(file));
  }
}

// A bin of the repository may not be executable, or not built yet.
function writeLauncher(file, target) {
  const program = quote(target);
  fs.writeFileSync(file, `#!/bin/sh\n[ ! -x ${program} ] || exec ${program} "$@"\nexec node ${program} "$@"\n`, { mode: 0o755 });
}

// Makes each link into the source absolute, so that it survives the move.
function pin(dir) {
  for (const entry of list(dir)) {
    const file = path.join(dir, entry.name);
    if (entry.isDirectory()) {
      pin(file);
    } else if (entry.isSymbolicLink()) {
      const target = realpath(file);
      if (!isSource(target)) continue;
      fs.unlinkSync(file);
      if (path.basename(dir) === '.bin') writeLauncher(file, target);
      else fs.symlinkSync(target, file);
    } else if (file.endsWith('/build/config.gypi')) {
      fs.unlinkSync(file); // node-gyp's copy of npm's settings
    }
  }
}

function mirror(from, to) {
  fs.mkdirSync(to, { recursive: true });
  for (const entry of list(from)) {
    const [source, link] = [from, to].map((dir) => path.join(dir, entry.name));
    if (entry.isDirectory() && /^(@|\.bin$|\.cache$)/.test(entry.name)) mirror(source, link);
    // pnpm's launchers find their programs relative to where they lie.
    else if (entry.isFile() && path.basename(from) === '.bin') fs.copyFileSync(source, link);
    else fs.symlinkSync(source, link);
  }
}

// A package that two projects link to is moved by the first.
const packages = process.argv.slice(2).filter((dir) => {
  return fs.existsSync(path.join(repo, dir, 'node_modules')) && !fs.existsSync(path.join('/deps', dir, 'node_modules'));
});
for (const dir of packages) {
  const modules = path.join(repo, dir, 'node_modules');
  records.map((name) => path.join(modules, name)).filter((file) => fs.existsSync(file)).forEach((file) => fs.unlinkSync(file));
  pin(modules);
}
for (const dir of packages) {
  const name = path.join(dir, 'node_modules');
  fs.mkdirSync(path.join('/deps', dir), { recursive: true });
  execFileSync('mv', [path.join(repo, name), path.join('/deps', name)]);
  mirror(path.join('/deps', name), path.join('/deps/links', name));
  // For node_link.sh: links follow a new install, and a copy does not.
  fs.writeFileSync(path.join('/deps/links', name, '.sandbox-stamp'), 'links\n');
  fs.writeFileSync(path.join('/deps', name, '.sandbox-stamp'), `copy ${Date.now()}\n`);
  fs.appendFileSync('/deps/links/.list', name + '\n');
}
