import { Braces, Layers, type LucideIcon, Split, SquareTerminal, Workflow } from 'lucide-react';

const KINDS: Record<string, [string, LucideIcon]> = {
  job: ['Job', Braces],
  fanOut: ['Fan-out', Split],
  chunks: ['Chunk step', Layers],
  embed: ['Embedded flow', Workflow],
};

export function kindOf(kind: string): [word: string, icon: LucideIcon] {
  return KINDS[kind] ?? ['Command', SquareTerminal];
}
