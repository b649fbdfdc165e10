- id: agent-ctx-build
  name: Build the agent context
  description: Rebuilds every place, and fails if that changed a file, so that you can add it.
  entry: packaging/run.sh build --all --keep-decisions
  language: script
  pass_filenames: false
  always_run: true
- id: agent-ctx-check
  name: Check the agent context
  description: Fails if a build would change anything.
  entry: packaging/run.sh check --all --keep-decisions
  language: script
  pass_filenames: false
  always_run: true
- id: agent-ctx-lint
  name: Lint the agent context
  description: Finds dead paths, unknown commands, secrets and more in what agents read.
  entry: packaging/run.sh lint --all
  language: script
  pass_filenames: false
  always_run: true
