event: PreToolUse
matcher: Read|Edit|Write
command: |
  if grep -q '"file_path":"[^"]*/guarded/'; then exit 2; fi
