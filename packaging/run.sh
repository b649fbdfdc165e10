#!/usr/bin/env sh
# Runs the agent-ctx of this checkout, for the GitHub Action and the pre-commit hooks. The first run
# installs it: from the release that was made of these sources, or else by building them.
#
# AGENT_CTX_ROOT     where it is kept, as bin/agent-ctx (default: target/provided in the checkout)
# AGENT_CTX_REPO     the repository that has the releases (default: the checkout's origin)
# AGENT_CTX_RELEASE  the URL of the release's files, if they are elsewhere
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
root=${AGENT_CTX_ROOT:-$checkout/target/provided}

provide() (
  # Cargo reads rust-toolchain.toml and .cargo/ in the working directory, so leave the user's.
  cd "$checkout"
  unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
  version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
  origin=${AGENT_CTX_REPO:-$(git remote get-url origin 2>/dev/null || true)}
  origin=$(printf '%s' "${origin%.git}" | sed -E 's|^(ssh://)?git@([^:/]+)[:/]|https://\2/|')
  export AGENT_CTX_RELEASE="${AGENT_CTX_RELEASE:-$origin/releases/download/v$version}"

  released=$(curl -fsL "$AGENT_CTX_RELEASE/SOURCE_HASH" 2>/dev/null || true)
  if [ "$released" = "$(sh packaging/source-hash.sh)" ] && AGENT_CTX_BIN=$root/bin sh packaging/install.sh >/dev/null; then
    return
  fi
  echo "agent-ctx has no released binary for this commit and platform, so it is built, once"
  cargo install --locked --path . --root "$root"
)

[ -x "$root/bin/agent-ctx" ] || provide >&2
exec "$root/bin/agent-ctx" "$@"
