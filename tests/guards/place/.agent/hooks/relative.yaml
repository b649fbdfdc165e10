event: PreToolUse
matcher: Bash(cat *hooked/relative*)
command: sh ./pass.sh
