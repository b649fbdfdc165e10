event: PreToolUse
matcher: Bash(cat hooked/missing*)
command: ./no-such-script.sh
