export const EXIT = { succeeded: 0, didNotSucceed: 1, badInput: 2, refused: 3 } as const;
