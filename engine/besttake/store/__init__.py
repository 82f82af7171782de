"""Takes, verdicts, finished lines, pins and the ledger of outputs, kept so that a killed run can resume."""
