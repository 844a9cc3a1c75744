// The workloads as workflow code, for systems in which a workflow is a program. `step` runs one durable no-op.

export function programs(step) {
  return {
    async chain(length) {
      for (let at = 0; at < length; at++) await step();
    },
    // Layer by layer, since steps must start in the same order on every replay.
    async dag(jobs) {
      const depths = new Map();
      for (const { name, after } of jobs)
        depths.set(name, Math.max(-1, ...after.map((parent) => depths.get(parent))) + 1);
      for (let depth = 0; [...depths.values()].includes(depth); depth++) {
        await Promise.all(jobs.filter(({ name }) => depths.get(name) === depth).map(() => step()));
      }
    },
    async fanout(subtasks) {
      for (let done = 0; done < subtasks; done += 500) {
        await Promise.all(Array.from({ length: Math.min(500, subtasks - done) }, () => step()));
      }
      await step();
    },
  };
}

/** `run(program, argument)` resolves with a workflow's id once it has ended; `stepsOf(id)` counts its recorded steps. */
export function workloads(sizes, run, stepsOf) {
  const counted = async (...runs) => {
    const ids = await Promise.all(runs);
    return async () => (await Promise.all(ids.map(stepsOf))).reduce((sum, steps) => sum + steps);
  };
  return {
    chain: () => counted(run('chain', sizes.chain)),
    dag: () => counted(run('dag', sizes.dag)),
    burst: () => counted(...Array.from({ length: sizes.burst }, () => run('chain', 3))),
    fanout: () => counted(run('fanout', sizes.fanout)),
  };
}
