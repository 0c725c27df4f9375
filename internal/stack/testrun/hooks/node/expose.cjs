'use strict'
// Makes the ES module below folder that declares the class name hand it to our hook.
module.exports = ({ folder, name }, url, loaded) => {
  if (loaded.format !== 'module' || !url.includes(folder) || !loaded.source) return loaded
  const source = Buffer.from(loaded.source).toString()
  if (!new RegExp(`^(export default class|class) ${name} |^var ${name} = class `, 'm').test(source)) return loaded
  return { ...loaded, source: `${source}\n;globalThis[Symbol.for('ca-sandbox')]?.(${name})\n` }
}
