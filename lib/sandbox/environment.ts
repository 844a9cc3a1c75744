const OWN_SECRETS = /^MILLRACE_.*(TOKEN|SECRET|PASSWORD|SMTP_URL)/;

/** This process's environment, less Millrace's own tokens and the given secrets. */
export function jobEnvironment(hidden: readonly string[] = []): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !OWN_SECRETS.test(name) && !hidden.includes(name)),
  );
}
