"""Takes, verdicts, overrides and the ledger of outputs, kept on disk so that a killed run can resume."""
