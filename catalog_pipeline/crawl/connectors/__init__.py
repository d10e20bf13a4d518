"""The connectors for files, HTTP endpoints and a user's flows, and the choice of a source's connector."""
