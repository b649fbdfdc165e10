#!/bin/sh
# {{notice}}
#
# Engines call this at the top of the place: sh run.sh ENGINE EVENT, with the event on stdin.
if found=$(command -v agent-ctx); then
  # npm links a script that starts Node. The binary itself is beside it, and starts much faster.
  if [ -L "$found" ]; then
    for modules in .. ../lib/node_modules ../lib/node_modules/agent-ctx/node_modules; do
      set -- "$1" "$2" "${found%/*}/$modules"/@agent-ctx/*/bin/agent-ctx
      [ $# -eq 3 ] && [ -x "$3" ] && exec "$3" hook "$1" "$2"
    done
  fi
  exec agent-ctx hook "$1" "$2"
fi

# The rest stands in for agent-ctx where that is not installed.
export {{variables}}
input=$(cat)
tool=$(printf '%s\n' "$input" | grep -Eo '"(tool_name|name)": *"[^"]*"' | head -n 1 | cut -d '"' -f 4)
words=$(printf '%s' "$input" | tr '\n' ' ' | sed -E 's/"(cwd|transcript_path)": *"[^"]*"//g; s/\\[nrt]/ /g; s/ /  /g')
output=

is() { printf '%s\n' "$tool" | grep -Eiq "^($1)\$"; }
holds() { printf '%s\n' "$words" | grep -Eiq -e "$1"; }
answer() {
  printf '%s' "$1"
  printf '%s' "$2" >&2
  exit "$3"
}
finish() { answer "${output:-$1}" '' 0; }
run() {
  printed=$(printf '%s\n' "$input" | sh -c -- "$1")
  [ $? -ne 2 ] || exit 2
  case $printed in
  *'"deny"'* | *'"block"'*) answer "$printed" '' 0 ;;
  *) output=${output:-$printed} ;;
  esac
}

case "$1 $2" in
{{branches}}
esac
