event: PreToolUse
matcher: Bash(cat *hooked/*)
locked: true
command: sh {{scripts}}/answer.sh
