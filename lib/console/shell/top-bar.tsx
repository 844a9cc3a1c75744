import { Globe, LogOut, Moon, Sun } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { type Name, token } from '../api/call.js';
import { useActor, useMay } from '../api/hooks.js';
import { setting, useSetting } from '../ui/setting.js';
import { LOCAL_ZONE, useZone, zoneSetting } from '../ui/time.js';

export const themeSetting = setting('theme');

function Section({ href, needs, children }: { href: string; needs: Name; children: string }): ReactNode {
  const [path] = useLocation();
  const here = href === '/' ? path === href : path.startsWith(href);
  return (
    useMay(needs) && (
      <Link href={href} aria-current={here ? 'page' : undefined}>
        {children}
      </Link>
    )
  );
}

export function TopBar(): ReactNode {
  const actor = useActor();
  const zone = useZone();
  const theme = useSetting(themeSetting);
  const dark = theme ? theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  const otherTheme = dark ? 'light' : 'dark';
  return (
    <header className="top">
      <a href="#content" className="unseen skip">
        Skip to the content
      </a>
      <Link href="/" className="brand">
        Millrace
      </Link>
      <nav aria-label="Sections">
        <Section href="/" needs="listRuns">
          Overview
        </Section>
        <Section href="/projects" needs="listProjects">
          Projects
        </Section>
        <Section href="/runs" needs="listRuns">
          Runs
        </Section>
        <Section href="/schedules" needs="listSchedules">
          Schedules
        </Section>
        <Section href="/pools" needs="listPools">
          Pools
        </Section>
        <Section href="/audit" needs="listAudit">
          Activity
        </Section>
        <Section href="/tokens" needs="listTokens">
          Tokens
        </Section>
      </nav>
      <div className="row push">
        <button
          type="button"
          className="button quiet"
          title={`Times are shown in ${zone}. Switch between UTC and this device’s zone.`}
          onClick={() => zoneSetting.set(zone === LOCAL_ZONE ? 'UTC' : null)}
        >
          <Globe />
          {zone.split('/').at(-1)?.replaceAll('_', ' ')}
        </button>
        <button
          type="button"
          className="button quiet icon"
          aria-label={`Use the ${otherTheme} theme`}
          title={`Use the ${otherTheme} theme`}
          onClick={() => themeSetting.set(otherTheme)}
        >
          {dark ? <Sun /> : <Moon />}
        </button>
        {actor && (
          <span className="who clip minor">
            {actor.name} {actor.name !== actor.role && <span className="muted">{actor.role}</span>}
          </span>
        )}
        <button
          type="button"
          className="button quiet icon"
          aria-label="Sign out"
          title="Sign out"
          onClick={() => token.set(null)}
        >
          <LogOut />
        </button>
      </div>
    </header>
  );
}
