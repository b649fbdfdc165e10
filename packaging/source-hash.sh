#!/bin/sh
# Prints a hash of the files that the binary is built from. A release has it as SOURCE_HASH, by
# which a checkout can tell whether that release's binary is its own.
set -eu
cd "$(dirname "$0")/.."
# A git hook runs with these set to the user's repository.
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
find Cargo.toml Cargo.lock src templates -type f | LC_ALL=C sort |
  git hash-object --stdin-paths --no-filters | git hash-object --stdin
