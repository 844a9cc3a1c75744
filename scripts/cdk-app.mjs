// What the CDK CLI runs: makes the checkout ready, then synthesises bin/app.ts.
await import('./setup.mjs');
await import('../dist/cdk/app.js');
