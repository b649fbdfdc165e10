event: PreToolUse
matcher: Bash(git commit*)
command: exit 2
