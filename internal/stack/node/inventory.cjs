// Prints the packages in the current folder's node_modules, at any depth. The repository's own are links.
const fs = require('fs');
const path = require('path');

function read(file) {
  try {
    return JSON.parse(fs.readFileSync(file, 'utf8').replace(/^\uFEFF/, '')) || {};
  } catch (error) {
    return {};
  }
}

function folders(dir) {
  if (!fs.existsSync(dir)) return [];
  return fs.readdirSync(dir, { withFileTypes: true }).filter((entry) => entry.isDirectory()).map((entry) => entry.name);
}

// Only npm records where each came from.
const recorded = read('node_modules/.package-lock.json').packages || {};

function list(dir) {
  for (const folder of folders(dir)) {
    const inner = path.join(dir, folder);
    if (folder.startsWith('@')) {
      list(inner);
    } else if (folder.startsWith('.')) {
      // These are the stores of pnpm, Bun and Yarn.
      for (const stored of folders(inner)) list(path.join(inner, stored, 'node_modules'));
    } else {
      const { name, version } = read(path.join(inner, 'package.json'));
      const source = (recorded[inner] || {}).resolved;
      const fields = [name || folder, version || 'unknown', source || ''];
      console.log(fields.map((field) => String(field).replace(/\s/g, ' ')).join('\t'));
      list(path.join(inner, 'node_modules'));
    }
  }
}

list('node_modules');
