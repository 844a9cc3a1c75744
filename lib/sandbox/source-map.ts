import { readFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import type { Source } from '../model/spec.js';
import { CODE_FILE } from './protocol.js';

const FRAME = new RegExp(`file://\\S*/${CODE_FILE}:(\\d+):(\\d+)`, 'g');

/** Maps stacks back to users' files. The map is read on first use, so a job that succeeds never pays for it. */
export class StackMapper {
  private map: SourceMap | undefined;

  constructor(private readonly mapFile: string) {}

  /** The stack with its places in users' files, less the runner's own frames. */
  rewrite(stack: string): string {
    const mapped = (frame: string): string =>
      frame.replace(FRAME, (place, line, column) => {
        const source = this.sourceOf(line, column);
        return source ? `${source.file}:${source.line}` : place;
      });
    return stack
      .split('\n')
      .filter((line) => !/^\s+at /.test(line) || line.includes(CODE_FILE))
      .map(mapped)
      .join('\n');
  }

  locate({ stack = '' }: Error): Source | undefined {
    const sources = [...stack.matchAll(FRAME)].map(([, line, column]) => this.sourceOf(line, column));
    return sources.find((source) => source && !source.file.includes('node_modules'));
  }

  private sourceOf(line: string | undefined, column: string | undefined): Source | undefined {
    this.map ??= new SourceMap(JSON.parse(readFileSync(this.mapFile, 'utf8')));
    const entry = this.map.findEntry(Number(line) - 1, Number(column) - 1);
    return 'originalSource' in entry
      ? { file: decodeURI(entry.originalSource), line: entry.originalLine + 1 }
      : undefined;
  }
}
