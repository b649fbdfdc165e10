# Tells each agent, as it starts, what has changed since the context was built.
# Save it as hooks/recall.yaml in the org layer. It never blocks a session.
event: SessionStart
command: agent-ctx recall --hook {{engine}}
timeout: 10
