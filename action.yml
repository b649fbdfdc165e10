name: agent-ctx
description: Fails when the committed agent context is out of date, and annotates what lint finds.

inputs:
  path:
    description: The folder at and below which every place is checked.
    default: .
  lint:
    description: Whether to lint that folder and those places too. One of false, true and strict. Lint needs a checkout with the full history.
    default: "false"

runs:
  using: composite
  steps:
    - id: source
      name: Identify the source
      shell: bash
      run: |
        echo "hash=$(sh "$GITHUB_ACTION_PATH/packaging/source-hash.sh")" >>"$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/agent-ctx/bin" >>"$GITHUB_PATH"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/agent-ctx
        key: agent-ctx-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - name: Install agent-ctx
      shell: bash
      env:
        AGENT_CTX_ROOT: ${{ runner.temp }}/agent-ctx
        AGENT_CTX_REPO: ${{ github.server_url }}/${{ github.action_repository }}
      run: sh "$GITHUB_ACTION_PATH/packaging/run.sh" --version
    - name: Check the agent context
      shell: bash
      env:
        PLACE: ${{ inputs.path }}
        LINT: ${{ inputs.lint }}
      run: |
        agent-ctx check --all --diff --keep-decisions -- "$PLACE"
        case $LINT in
          false) ;;
          true) agent-ctx lint --all --format github -- "$PLACE" ;;
          strict) agent-ctx lint --all --strict --format github -- "$PLACE" ;;
          *) echo "::error::lint must be false, true or strict" && exit 2 ;;
        esac
