deny:
  - Bash(head *)
  - Bash(git grep *)
  - Read(./token.txt)
  - Read(./secrets)
  - Read(private/)
  - Read(*.pem)
  - Write(./frozen/**)
  - mcp__docs__erase
ask:
  - Bash(nl *)
