import { compile } from '../../compiler/compile.js';
import { FlowGraph } from '../../model/graph.js';
import { LOCAL_TARGET } from '../../ports/local/machines.js';
import { printJson } from '../output.js';
import { chooseFlow, loadValidProject, withWorkbench } from '../project.js';

export async function compileFlows(path: string, flowName: string | undefined): Promise<void> {
  const project = await withWorkbench((workbench) => loadValidProject(path, workbench));
  const flows = flowName === undefined ? project.manifest.flows : [chooseFlow(project, flowName)];
  printJson(flows.map((flow) => compile(new FlowGraph(flow), { ...LOCAL_TARGET, project: project.name })));
}
