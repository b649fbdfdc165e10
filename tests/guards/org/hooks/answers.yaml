event: PreToolUse
matcher: Bash(cat *hooked/*)
locked: true
command: sh {{scripts}}/answer.sh
# Claude Code runs it without the runner, so that its verdicts are its own.
claude: {matcher: Bash}
