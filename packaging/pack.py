"""Pack a built binary for release, beside the wheel that maturin makes. Nothing is published.

`platform TRIPLE BINARY` writes that platform's archive and its npm package. `common URL` then
writes what all platforms share: the main npm package, the installer, the source hash and the
checksums. URL is the folder from which the release's files will be served.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parent
CRATE = tomllib.loads((TOP / "Cargo.toml").read_text())["package"]
VERSION: str = CRATE["version"]
# Node's names for each system and processor, by their words in a Rust triple.
SYSTEMS = {"linux": "linux", "darwin": "darwin", "windows": "win32"}
PROCESSORS = {"x86_64": "x64", "aarch64": "arm64"}
PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"]


def fill(folder: Path, files: dict[str, Path]) -> Path:
    for name, source in {"LICENSE": TOP / "LICENSE", **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / name)
    return folder


def pack_npm(fields: dict[str, object], files: dict[str, Path], dist: Path) -> None:
    shared = {key: CRATE[key] for key in ("version", "description", "license")}
    with tempfile.TemporaryDirectory() as scratch:
        folder = fill(Path(scratch), files)
        (folder / "package.json").write_text(json.dumps(fields | shared, indent=2) + "\n")
        npm = shutil.which("npm") or "npm"
        subprocess.run(
            [npm, "pack", "--silent", "--pack-destination", dist], cwd=folder, check=True
        )


def pack_platform(triple: str, binary: Path, dist: Path) -> None:
    words = triple.split("-")
    system = next(SYSTEMS[word] for word in words if word in SYSTEMS)
    processor = PROCESSORS[words[0]]
    fields: dict[str, object] = {
        "name": f"@agent-ctx/{system}-{processor}",
        "os": [system],
        "cpu": [processor],
    }
    pack_npm(fields, {f"bin/{binary.name}": binary}, dist)

    name = f"agent-ctx-v{VERSION}-{triple}"
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(scratch) / name, {binary.name: binary, "README.md": TOP / "README.md"})
        form = "zip" if system == "win32" else "gztar"
        shutil.make_archive(str(dist / name), form, scratch, name)


def pack_common(release: str, dist: Path) -> None:
    fields: dict[str, object] = {
        "name": "agent-ctx",
        "bin": {"agent-ctx": "agent-ctx.js"},
        "engines": {"node": ">=16"},
        "optionalDependencies": {f"@agent-ctx/{platform}": VERSION for platform in PLATFORMS},
    }
    pack_npm(
        fields, {"agent-ctx.js": HERE / "npm/agent-ctx.js", "README.md": TOP / "README.md"}, dist
    )

    installer = (HERE / "install.sh").read_text()
    (dist / "install.sh").write_text(installer.replace("@RELEASE@", release))
    (dist / "SOURCE_HASH").write_bytes(subprocess.check_output(["sh", HERE / "source-hash.sh"]))
    files = sorted(path for path in dist.iterdir() if path.name != "SHA256SUMS")
    sums = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in files)
    (dist / "SHA256SUMS").write_text("".join(sums))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dist", type=Path, default=TOP / "target/dist")
    commands = parser.add_subparsers(dest="command", required=True)
    platform = commands.add_parser("platform")
    platform.add_argument("triple")
    platform.add_argument("binary", type=Path)
    commands.add_parser("common").add_argument("url")
    args = parser.parse_args()

    args.dist.mkdir(parents=True, exist_ok=True)
    if args.command == "platform":
        pack_platform(args.triple, args.binary, args.dist.resolve())
    else:
        pack_common(args.url, args.dist.resolve())


if __name__ == "__main__":
    main()
