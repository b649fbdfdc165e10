#!/bin/sh
# Installs a released binary of agent-ctx, after checking it against the release's checksums.
#
# AGENT_CTX_BIN      the folder to install it in (default: ~/.local/bin)
# AGENT_CTX_RELEASE  the URL or the path of the folder that holds the release's files
set -eu

# The release fills in its own URL here.
release=@RELEASE@
# A copy of the whole release, with this script in it, serves itself.
here=$(dirname "$0")
if [ -f "$0" ] && [ -f "$here/SHA256SUMS" ] && ls "$here"/agent-ctx-v* >/dev/null 2>&1; then
  release=$here
fi
release=${AGENT_CTX_RELEASE:-$release}
bin=${AGENT_CTX_BIN:-$HOME/.local/bin}

fail() {
  echo "error: $1" >&2
  exit 1
}

case $(uname -m) in
x86_64 | amd64) cpu=x86_64 ;;
aarch64 | arm64) cpu=aarch64 ;;
*) fail "agent-ctx has no release for the processor $(uname -m); build it with cargo" ;;
esac
case $(uname -s) in
Linux) ending="$cpu-unknown-linux-[a-z]*\.tar\.gz" program=agent-ctx ;;
Darwin) ending="$cpu-apple-darwin\.tar\.gz" program=agent-ctx ;;
MINGW* | MSYS* | CYGWIN*) ending='x86_64-pc-windows-msvc\.zip' program=agent-ctx.exe ;;
*) fail "agent-ctx has no release for $(uname -s); build it with cargo" ;;
esac

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
download() {
  case $release in
  *://*) curl -fsSL "$release/$1" -o "$scratch/$1" ;;
  *) cp "$release/$1" "$scratch/$1" ;;
  esac || fail "cannot download $release/$1"
}

download SHA256SUMS
line=$(grep -E -m 1 "  agent-ctx-v[^/]*-$ending\$" "$scratch/SHA256SUMS") ||
  fail "this release has no binary for $(uname -sm); build it with cargo"
archive=${line##* }
download "$archive"
sum=$({ sha256sum || shasum -a 256; } <"$scratch/$archive" 2>/dev/null)
[ "${sum%% *}" = "${line%% *}" ] || fail "$archive does not have its checksum; try again"

case $archive in
*.zip) unzip -q "$scratch/$archive" -d "$scratch" ;;
*) tar -xzf "$scratch/$archive" -C "$scratch" ;;
esac
# A rename replaces a binary that is running, where a copy would fail.
mkdir -p "$bin"
cp "$scratch"/agent-ctx-v*/"$program" "$bin/.$program.$$"
mv -f "$bin/.$program.$$" "$bin/$program"

echo "installed $("$bin/$program" --version) in $bin"
case :$PATH: in
*:"$bin":*) ;;
*) echo "add $bin to your PATH" ;;
esac
