import type { SubtaskView } from './subtasks.js';

/** What a spreadsheet would take for a formula, even after blanks. */
const FORMULA = /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/;

/** Tells Excel that the file is UTF-8. */
const BYTE_ORDER_MARK = '\uFEFF';

function resultCell(result: unknown): unknown {
  return typeof result === 'object' && result !== null ? JSON.stringify(result) : result;
}

const COLUMNS: Record<string, (subtask: SubtaskView) => unknown> = {
  attempts: ({ attempts }) => attempts,
  result: ({ result }) => resultCell(result),
  error_code: ({ error }) => error?.code,
  error_message: ({ error }) => error?.message,
  output_file: ({ outputFile }) => outputFile,
  started_at: ({ startedAt }) => startedAt,
  ended_at: ({ endedAt }) => endedAt,
  worker: ({ worker }) => worker,
  trace_id: ({ traceId }) => traceId,
};

/** One piece of an export. The first has the header. */
export async function subtaskCsv(subtasks: SubtaskView[], labelNames: string[], isFirst: boolean): Promise<string> {
  const { default: Papa } = await import('papaparse');
  const rows = subtasks.map((subtask) => [
    subtask.id,
    subtask.status,
    ...labelNames.map((name) => (Object.hasOwn(subtask.labels, name) ? subtask.labels[name] : undefined)),
    ...Object.values(COLUMNS).map((cell) => cell(subtask)),
  ]);
  const header = ['id', 'status', ...labelNames.map((name) => `label:${name}`), ...Object.keys(COLUMNS)];
  const text = Papa.unparse(isFirst ? [header, ...rows] : rows, { escapeFormulae: FORMULA });
  return (isFirst ? BYTE_ORDER_MARK : '') + (text && `${text}\r\n`);
}
