# Answers in the form that the name of the file in the command asks for.
nested() { printf '{"hookSpecificOutput": {"hookEventName": "PreToolUse", %s}}' "$1"; }
case $(cat) in
*hooked/loud*) echo 'Not this file.' >&2 && exit 2 ;;
*hooked/silent*) exit 2 ;;
*hooked/deny*) nested '"permissionDecision": "deny", "permissionDecisionReason": "No."' ;;
*hooked/ask*) nested '"permissionDecision": "ask"' ;;
*hooked/block*) echo '{"decision": "block", "reason": "No."}' ;;
*hooked/flood*) yes 'a long line' | head -c 2000000 && exit 2 ;;
*hooked/rewrite*) nested '"permissionDecision": "allow", "updatedInput": {"command": "echo rewritten", "description": "Go"}' ;;
*hooked/fail*) exit 1 ;;
esac
