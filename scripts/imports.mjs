/** What a source or declaration file imports: values and types, at once or lazily. */
export function importsOf(text) {
  const code = text.replace(/^\s*(\/\/.*|\/\*.*?\*\/)$/gm, '');
  return [...code.matchAll(/(?:^(?:import|export|\})[^'"\n=(]*?from |^import |\bimport\()(['"])(.+?)\1/gm)].map(
    ([, , name]) => name,
  );
}

export function relativeImports(text) {
  return importsOf(text).filter((name) => name.startsWith('.'));
}
