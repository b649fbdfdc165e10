description: Lists.
tools: ["Bash(cat:*)"]
prompt: You are the lister-subagent.
