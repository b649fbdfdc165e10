event: PreToolUse
matcher: Bash(cat hooked/slow*)
timeout: 1
command: sleep 9
