event: PreToolUse
matcher: Bash(cat hooked/variable*)
command: sh "$CLAUDE_PROJECT_DIR"/pass.sh
