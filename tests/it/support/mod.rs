//! A sandbox in which a test reads as input, then command, then outcome.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod fault;
mod inspect;
mod mcp;
mod run;

use std::{
    collections::BTreeMap,
    env, fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::Command,
    time::SystemTime,
};

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use fault::Fault;
pub use inspect::{diagnostics, gemini_command, hook_commands, page, saved};
pub use mcp::Mcp;
pub use run::Run;

pub const BINARY: &str = env!("CARGO_BIN_EXE_agent-ctx");

/// A temporary home with a cache and a state directory, and no trace of the user's own.
pub struct Sandbox {
    _temporary: tempfile::TempDir,
    root: PathBuf,
}

impl Sandbox {
    pub fn new() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(temporary.path()).unwrap();
        let config = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
        fs::create_dir(root.join("home")).unwrap();
        fs::write(root.join("home/.gitconfig"), config).unwrap();
        Self { _temporary: temporary, root }
    }

    /// The folder `name`, created if need be. The sandbox uses `home`, `cache` and `state`.
    pub fn folder(&self, name: &str) -> Folder<'_> {
        let path = self.root.join(name);
        fs::create_dir_all(&path).unwrap();
        Folder { sandbox: self, path }
    }

    /// The folder `place`, with this manifest.
    pub fn place(&self, manifest: &str) -> Folder<'_> {
        let place = self.folder("place");
        place.write(".agent/manifest.yaml", manifest);
        place
    }

    /// A new git repository in the folder `name`.
    pub fn repository(&self, name: &str) -> Folder<'_> {
        let folder = self.folder(name);
        folder.git(&["init", "--quiet"]);
        folder
    }
}

/// The manifest of a place that extends `acme` from the repository `../org` at `reference`.
pub fn pinned(reference: &str) -> String {
    format!("extends: [org: acme]\nsources:\n  org:acme:\n    repo: ../org\n    ref: {reference}\n")
}

/// The manifest of a place that extends `acme` and its solution `billing` from the folder `../org`.
pub const LAYERED: &str =
    "extends: [org: acme, solution: billing]\nsources:\n  org:acme: {path: ../org}\n";

/// What is at a path: a file's bytes and execute bit, a link's target, or a folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Node {
    File(Vec<u8>, bool),
    Link(PathBuf),
    Folder,
}

pub struct Folder<'a> {
    sandbox: &'a Sandbox,
    pub path: PathBuf,
}

impl Folder<'_> {
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Writes a skill in the `skill.yaml` layout, at `folder` such as `.agent/skills/a`.
    pub fn skill(&self, folder: &str, body: &str) -> &Self {
        self.write(&format!("{folder}/skill.yaml"), "description: A skill.\n")
            .write(&format!("{folder}/body.md"), body)
    }

    /// Writes the document `id` into the repo layer's library, with these lines of front matter.
    pub fn shelve(&self, id: &str, fields: &str, body: &str) -> &Self {
        self.write(&format!(".agent/library/{id}.md"), format!("---\n{fields}\n---\n{body}\n"))
    }

    pub fn append(&self, path: &str, text: &str) -> &Self {
        self.write(path, self.read(path) + text)
    }

    /// Replaces text that must be in the file.
    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "`{old}` is not in {path}:\n{text}");
        self.write(path, text.replace(old, new))
    }

    pub fn remove(&self, path: &str) -> &Self {
        let path = self.path.join(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn chmod(&self, path: &str, mode: u32) -> &Self {
        use std::os::unix::fs::PermissionsExt;
        fs::set_permissions(self.path.join(path), fs::Permissions::from_mode(mode)).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn link(&self, path: &str, target: &str) -> &Self {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, path).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path.join(path).symlink_metadata().is_ok()
    }

    /// Everything below this folder but `.git`, by relative path.
    pub fn tree(&self) -> BTreeMap<String, Node> {
        self.entries(|path, metadata| {
            if metadata.is_symlink() {
                Node::Link(fs::read_link(path).unwrap())
            } else if metadata.is_dir() {
                Node::Folder
            } else {
                Node::File(fs::read(path).unwrap(), is_executable(metadata))
            }
        })
    }

    /// When each file and folder was last written, to show that a command touched none.
    pub fn times(&self) -> BTreeMap<String, SystemTime> {
        self.entries(|_, metadata| metadata.modified().unwrap())
    }

    fn entries<T>(&self, describe: impl Fn(&Path, &fs::Metadata) -> T) -> BTreeMap<String, T> {
        let walk = walkdir::WalkDir::new(&self.path).min_depth(1).into_iter();
        walk.filter_entry(|entry| entry.file_name() != ".git")
            .map(|entry| {
                let entry = entry.unwrap();
                let name = entry
                    .path()
                    .strip_prefix(&self.path)
                    .unwrap()
                    .to_string_lossy()
                    .replace('\\', "/");
                (name, describe(entry.path(), &entry.path().symlink_metadata().unwrap()))
            })
            .collect()
    }

    /// `program` in this folder, with the sandbox's environment and agent-ctx on its `PATH`.
    pub fn command(&self, program: &str) -> Command {
        let root = &self.sandbox.root;
        let ours = Path::new(BINARY).parent().unwrap().to_owned();
        let path = env::join_paths(
            [ours].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())),
        );
        let mut command = Command::new(program);
        command.current_dir(&self.path).env_clear().env("PATH", path.unwrap());
        for name in ["SYSTEMROOT", "TEMP", "TMP", "TMPDIR"] {
            command.envs(env::var_os(name).map(|value| (name, value)));
        }
        command.env("HOME", root.join("home")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("AGENT_CACHE", root.join("cache")).env("AGENT_STATE", root.join("state"));
        command
    }

    /// Runs agent-ctx here. `arguments` are split at spaces.
    pub fn run(&self, arguments: &str) -> Run {
        self.run_with(arguments, &[])
    }

    pub fn run_with(&self, arguments: &str, variables: &[(&str, &str)]) -> Run {
        Run::of(
            self.command(BINARY).args(arguments.split_whitespace()).envs(variables.iter().copied()),
            &self.sandbox.root,
        )
    }

    /// Runs a build that must succeed.
    #[track_caller]
    pub fn build(&self) -> Run {
        self.run("build").exits(0)
    }

    /// Runs a command that must exit 2 with a hint, and change nothing here.
    #[track_caller]
    pub fn refuses(&self, arguments: &str) -> Run {
        let before = self.tree();
        let run = self.run(arguments).exits(2).says("hint:");
        assert!(self.tree() == before, "the place changed:\n{run}");
        run
    }

    pub fn try_git(&self, arguments: &[&str]) -> Run {
        Run::of(self.command("git").args(arguments), &self.sandbox.root)
    }

    /// Runs a git command that must succeed, and returns its trimmed output.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        self.try_git(arguments).exits(0).stdout.trim().to_owned()
    }

    /// Commits everything, and returns the commit's SHA.
    #[track_caller]
    pub fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", "Change"]);
        self.git(&["rev-parse", "HEAD"])
    }
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}

/// Commits `text` as the org's one document, and returns the commit's SHA.
pub fn publish(org: &Folder<'_>, text: &str) -> String {
    org.write("rules.md", text).commit()
}

/// A loopback listener and its address. Left alone, it takes connections and answers none.
pub fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}
