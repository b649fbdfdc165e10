event: PreToolUse
matcher: Bash(cat hooked/dollar*)
command: hit=yes; [ -z "${hit:-}" ] || exit 2
