# A GitHub Actions workflow that fails when the committed agent context is out of date.
# Save it as .github/workflows/agent-context.yml, and fill in the three values under `env`.
name: Agent context

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  # An exact version, the one that the team builds with. Another may compile differently.
  AGENT_CTX_VERSION: 0.2.0
  # The repository from which you install agent-ctx. It needs the tag v<version>.
  AGENT_CTX_REPO: https://github.com/your-org/agent-ctx
  # The org repository, as the manifest's `repo` spells it.
  CONTEXT_REPO: https://github.com/your-org/agent-context.git

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      - name: Install agent-ctx
        # From its release, or from source if that repository has none.
        run: |
          if curl -fsSL "${AGENT_CTX_REPO%.git}/releases/download/v$AGENT_CTX_VERSION/install.sh" -o "$RUNNER_TEMP/install.sh"; then
            AGENT_CTX_BIN=$RUNNER_TEMP/bin sh "$RUNNER_TEMP/install.sh"
          else
            cd "$RUNNER_TEMP" && cargo install --locked --root . --git "$AGENT_CTX_REPO" --tag "v$AGENT_CTX_VERSION" agent-ctx
          fi
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"

      - name: Check the agent context
        env:
          # A private org repository needs a token that can read its contents: the job's own
          # token reaches this repository only. Git takes it from a credential helper for that
          # one URL, so it is never in a URL, a file or agent-ctx.
          CONTEXT_TOKEN: ${{ secrets.AGENT_CONTEXT_READ_TOKEN }}
          GIT_CONFIG_COUNT: 1
          GIT_CONFIG_KEY_0: credential.${{ env.CONTEXT_REPO }}.helper
          GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$CONTEXT_TOKEN"; }; f'
        # CI has no mirror, so it takes the committed decisions as they are.
        # The diff leaves out people's own settings and masks tokens.
        run: agent-ctx build --check --all --diff --keep-decisions
