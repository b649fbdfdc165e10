# A GitHub Actions workflow that opens a pull request when a source has a newer tag, or its branch has moved.
# Save it as .github/workflows/agent-context-refresh.yml, and fill in the three values under `env`.
# In the repository's settings, allow GitHub Actions to create pull requests.
name: Refresh the agent context

on:
  schedule:
    - cron: "17 5 * * 1-5"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: agent-context-refresh

env:
  # An exact version, the one that the team builds with. Another may compile differently.
  AGENT_CTX_VERSION: 0.2.0
  # The repository from which you install agent-ctx. It needs the tag v<version>.
  AGENT_CTX_REPO: https://github.com/your-org/agent-ctx
  # The org repository, as the manifest's `repo` spells it.
  CONTEXT_REPO: https://github.com/your-org/agent-context.git

jobs:
  refresh:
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

      - name: Move the pins
        env:
          # A private org repository needs a token that can read its contents.
          CONTEXT_TOKEN: ${{ secrets.AGENT_CONTEXT_READ_TOKEN }}
          GIT_CONFIG_COUNT: 1
          GIT_CONFIG_KEY_0: credential.${{ env.CONTEXT_REPO }}.helper
          GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$CONTEXT_TOKEN"; }; f'
        run: agent-ctx refresh --all --latest --keep-decisions >"$RUNNER_TEMP/report.txt"

      - name: Open or update the pull request
        env:
          # With the job's own token, the pull request starts no other workflow.
          GH_TOKEN: ${{ github.token }}
          BRANCH: agent-context/refresh
        run: |
          git add --all
          git diff --cached --quiet && exit 0
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message 'Refresh the agent context'
          git push --force origin "HEAD:refs/heads/$BRANCH"
          # The report leads with the hooks, servers and scripts that changed. Indented, it stays text.
          # It leaves out people's own settings, and masks tokens.
          sed -n '1,300s/^/    /p' "$RUNNER_TEMP/report.txt" | cut -c 1-200 >"$RUNNER_TEMP/body.md"
          if [ -n "$(gh pr list --head "$BRANCH" --json number --jq '.[].number')" ]; then
            gh pr edit "$BRANCH" --body-file "$RUNNER_TEMP/body.md"
          else
            gh pr create --head "$BRANCH" --title 'Refresh the agent context' --body-file "$RUNNER_TEMP/body.md"
          fi
