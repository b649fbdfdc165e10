- id: agent-ctx-build
  name: Build the agent context
  description: Rebuilds every place, and fails if that changed a file, so that you can add it.
  entry: agent-ctx build --all --keep-decisions
  language: rust
  pass_filenames: false
  always_run: true
- id: agent-ctx-check
  name: Check the agent context
  description: Fails if a build would change anything.
  entry: agent-ctx check --all --keep-decisions
  language: rust
  pass_filenames: false
  always_run: true
- id: agent-ctx-lint
  name: Lint the agent context
  description: Finds dead paths, unknown commands, secrets and more in what agents read.
  entry: agent-ctx lint --all
  language: rust
  pass_filenames: false
  always_run: true
