description: Reads.
tools: [Read, Grep]
prompt: You are the reader-subagent.
