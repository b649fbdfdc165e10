event: PreToolUse
matcher: mcp__prod-db__.*
command: exit 2
