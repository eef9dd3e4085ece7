"""People, roles, the protocol, the audit trail and jobs."""
