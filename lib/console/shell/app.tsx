import { Compass } from 'lucide-react';
import { Component, type ReactNode, useEffect, useLayoutEffect, useRef } from 'react';
import { Link, Route, Switch, useLocation } from 'wouter';
import { AuditPage } from '../admin/audit-page.js';
import { PoolsPage } from '../admin/pools-page.js';
import { TokensPage } from '../admin/tokens-page.js';
import { token } from '../api/call.js';
import { FanOutPage } from '../fan-out/fan-out-page.js';
import { ExecutePage } from '../launch/execute-page.js';
import { OverviewPage } from '../overview/overview-page.js';
import { FlowPage } from '../projects/flow-page.js';
import { ProjectPage } from '../projects/project-page.js';
import { ProjectsPage } from '../projects/projects-page.js';
import { RunPage } from '../run/run-page.js';
import { RunsPage } from '../run/runs-page.js';
import { EditSchedulePage } from '../schedules/edit-page.js';
import { SchedulePage } from '../schedules/schedule-page.js';
import { SchedulesPage } from '../schedules/schedules-page.js';
import { useSetting } from '../ui/setting.js';
import { Empty } from '../ui/states.js';
import { SignIn } from './sign-in.js';
import { TopBar, themeSetting } from './top-bar.js';

/** A fault in one page leaves the others within reach. */
class Boundary extends Component<{ children: ReactNode }, { fault?: Error }> {
  override state: { fault?: Error } = {};

  static getDerivedStateFromError(fault: Error): { fault: Error } {
    return { fault };
  }

  override render(): ReactNode {
    const { fault } = this.state;
    return fault ? (
      <Empty title="This page failed. Reload it to try again.">{fault.message}</Empty>
    ) : (
      this.props.children
    );
  }
}

function Pages(): ReactNode {
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(path);
  useEffect(() => {
    if (shown.current === path) return;
    shown.current = path;
    // As after a page load, the keyboard and a screen reader start from the top of the new content.
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [path]);
  return (
    <main id="content" ref={main} tabIndex={-1}>
      <Boundary key={path}>
        <Switch>
          <Route path="/" component={OverviewPage} />
          <Route path="/projects" component={ProjectsPage} />
          <Route path="/projects/:project" component={ProjectPage} />
          <Route path="/projects/:project/flow" component={FlowPage} />
          <Route path="/projects/:project/execute" component={ExecutePage} />
          <Route path="/runs" component={RunsPage} />
          <Route path="/runs/:run" component={RunPage} />
          <Route path="/runs/:run/subtasks" component={FanOutPage} />
          <Route path="/schedules" component={SchedulesPage} />
          <Route path="/schedules/:project" component={SchedulePage} />
          <Route path="/schedules/:project/edit" component={EditSchedulePage} />
          <Route path="/pools" component={PoolsPage} />
          <Route path="/tokens" component={TokensPage} />
          <Route path="/audit" component={AuditPage} />
          <Route>
            <Empty icon={Compass} title="There is no such page">
              <Link href="/">Go to the overview</Link>
            </Empty>
          </Route>
        </Switch>
      </Boundary>
    </main>
  );
}

export function App(): ReactNode {
  const theme = useSetting(themeSetting);
  useLayoutEffect(() => {
    if (theme) document.documentElement.dataset.theme = theme;
  }, [theme]);
  const signedIn = useSetting(token);
  if (!signedIn) return <SignIn />;
  return (
    <div key={signedIn}>
      <TopBar />
      <Pages />
    </div>
  );
}
