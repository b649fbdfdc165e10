//! The Stack and Commands sections: what a repository is written in, and how it is built.

use std::collections::HashSet;

use crate::base::repo::{
    Repository, languages,
    stack::{Ecosystem, Stack},
    tasks::Runner,
};

/// The commands that matter most come first, and so are the last to be cut.
const FIRST_COMMANDS: [&str; 9] =
    ["test", "build", "lint", "check", "typecheck", "fmt", "format", "dev", "start"];

/// A dependency that shapes a whole project, and its name.
#[rustfmt::skip]
const FRAMEWORKS: [(&str, &str); 11] = [
    ("laravel/framework", "Laravel"), ("symfony/framework-bundle", "Symfony"), ("next", "Next.js"),
    ("nuxt", "Nuxt"), ("@angular/core", "Angular"), ("@sveltejs/kit", "SvelteKit"),
    ("@nestjs/core", "NestJS"), ("django", "Django"), ("Django", "Django"), ("fastapi", "FastAPI"),
    ("flask", "Flask"),
];

/// A build tool that the name of a file at the top or in `bin/` gives away.
struct BuildTool {
    /// The end of that file's name.
    file: &'static str,
    name: &'static str,
    /// The languages that it builds, the usual one first.
    languages: &'static [&'static str],
    commands: &'static [&'static str],
}

#[rustfmt::skip]
const BUILD_TOOLS: [BuildTool; 17] = {
    const JVM: &[&str] = &["Java", "Kotlin", "Scala", "Groovy"];
    const fn tool(
        file: &'static str,
        name: &'static str,
        languages: &'static [&'static str],
        commands: &'static [&'static str],
    ) -> BuildTool {
        BuildTool { file, name, languages, commands }
    }
    [
        tool("pom.xml", "Maven", JVM, &["mvn test"]),
        tool("gradlew", "Gradle", JVM, &["./gradlew test", "./gradlew build"]),
        tool(".gradle", "Gradle", JVM, &[]),
        tool(".gradle.kts", "Gradle", JVM, &[]),
        tool("build.sbt", "sbt", &["Scala"], &["sbt test"]),
        tool(".sln", ".NET", &["C#", "F#"], &["dotnet test", "dotnet build"]),
        tool(".csproj", ".NET", &["C#"], &["dotnet build"]),
        tool("bin/rails", "Rails", &["Ruby"], &[]),
        tool("Gemfile", "Bundler", &["Ruby"], &[]),
        tool("Package.swift", "Swift Package Manager", &["Swift"], &["swift test", "swift build"]),
        tool("mix.exs", "Mix", &["Elixir"], &["mix test"]),
        tool("pubspec.yaml", "pub", &["Dart"], &[]),
        tool("build.zig", "`zig build`", &["Zig"], &["zig build"]),
        tool("CMakeLists.txt", "CMake", &["C++", "C"], &[]),
        tool("deno.json", "Deno", &["TypeScript", "JavaScript"], &[]),
        tool("requirements.txt", "pip", &["Python"], &[]),
        tool("setup.py", "pip", &["Python"], &[]),
    ]
};

/// What one manifest says.
struct Toolchain {
    languages: Vec<&'static str>,
    /// What follows the language's name, such as ", edition 2024".
    details: String,
    /// The commands that the manifest defines.
    defined: Vec<String>,
    /// The commands that such a project usually has.
    usual: Vec<String>,
}

/// The lines of the two sections. A usual command is left out if `own_code`, the code in the
/// hand-written text, runs its program in some way of its own.
pub(super) fn describe(
    repository: &Repository,
    own_code: &HashSet<&str>,
) -> (Vec<String>, Vec<String>) {
    let read = Ecosystem::ALL.into_iter().filter_map(|ecosystem| {
        Some(of_manifest(
            ecosystem,
            &ecosystem.detect(repository, ecosystem.manifest())?.ok()?,
            repository,
        ))
    });
    let at_top: Vec<_> = repository
        .files
        .iter()
        .filter(|path| !path.trim_start_matches("bin/").contains('/'))
        .collect();
    let tools =
        BUILD_TOOLS.iter().filter(|tool| at_top.iter().any(|file| file.ends_with(tool.file)));
    let tools = tools.map(|tool| Toolchain {
        languages: tool.languages.into(),
        details: format!(", {}", tool.name),
        defined: Vec::new(),
        usual: tool.commands.iter().map(|&command| command.to_owned()).collect(),
    });
    let toolchains: Vec<_> = read.chain(tools).collect();

    let mut main = languages::main(repository);
    if main.is_empty() {
        main = toolchains.iter().map(|toolchain| toolchain.languages[0]).collect();
    }
    let (mut lines, mut used) = (Vec::new(), Vec::new());
    for language in main {
        let own = toolchains.iter().position(|it| it.languages.contains(&language));
        let own = own.filter(|index| !used.contains(index));
        lines.push(language.to_owned() + own.map_or("", |index| &toolchains[index].details));
        used.extend(own);
    }
    lines.dedup();

    let usual = used.iter().flat_map(|&index| &toolchains[index].usual);
    let usual = usual.filter(|it| !own_code.contains(it.split(' ').next().unwrap_or_default()));
    let mut commands: Vec<_> =
        usual.chain(toolchains.iter().flat_map(|it| &it.defined)).cloned().collect();
    commands.extend(defined(repository, Runner::Make, "make"));
    commands.extend(defined(repository, Runner::Just, "just"));
    commands.sort_by_key(|command| {
        let is_in_it = |first: &&str| command.split(' ').any(|word| word == *first);
        FIRST_COMMANDS.iter().position(is_in_it).unwrap_or(usize::MAX)
    });
    (lines, commands.iter().map(|command| format!("`{command}`")).collect())
}

fn of_manifest(ecosystem: Ecosystem, stack: &Stack, repository: &Repository) -> Toolchain {
    let mut details = match (ecosystem, &stack.version) {
        (Ecosystem::Cargo, Some(edition)) => format!(", edition {edition}"),
        (Ecosystem::Node, Some(version)) => format!(", Node.js `{version}`"),
        (Ecosystem::Node, None) => ", Node.js".to_owned(),
        (Ecosystem::Go, Some(version)) => format!(" {version}"),
        (_, Some(version)) => format!(" `{version}`"),
        (_, None) => String::new(),
    };
    let module = stack.module.as_ref().map(|module| format!("module `{module}`"));
    let workspace = stack.is_workspace.then_some("a Cargo workspace");
    let framework =
        FRAMEWORKS.iter().find(|(package, _)| stack.dependencies.iter().any(|it| it == package));
    for detail in [module.as_deref(), workspace, stack.manager, framework.map(|it| it.1)]
        .into_iter()
        .flatten()
    {
        details.extend([", ", detail]);
    }
    let mut toolchain = Toolchain {
        languages: vec![stack.language],
        details,
        defined: Vec::new(),
        usual: Vec::new(),
    };
    match ecosystem {
        Ecosystem::Cargo => {
            let all = if stack.is_workspace { " --workspace" } else { "" };
            toolchain.usual = vec![format!("cargo build{all}"), format!("cargo test{all}")];
        }
        Ecosystem::Node => {
            toolchain.languages.extend(["TypeScript", "JavaScript"]);
            toolchain.defined = defined(
                repository,
                Runner::Package,
                &format!("{} run", stack.manager.unwrap_or("npm")),
            );
        }
        Ecosystem::Go => {
            toolchain.usual = vec!["go build ./...".to_owned(), "go test ./...".to_owned()];
        }
        Ecosystem::Python => {
            let run = stack.manager.map(|manager| format!("{manager} run ")).unwrap_or_default();
            let tools = [("pytest", "pytest"), ("ruff", "ruff check"), ("mypy", "mypy .")];
            let used = tools.into_iter().filter(|(tool, _)| stack.uses(tool));
            toolchain.usual = used.map(|(_, command)| format!("{run}{command}")).collect();
        }
        Ecosystem::Composer => {}
    }
    toolchain
}

/// The commands that `runner`'s file at the repository's root defines, without lifecycle hooks such
/// as `pretest`.
fn defined(repository: &Repository, runner: Runner, program: &str) -> Vec<String> {
    let file = repository
        .files
        .iter()
        .find(|file| runner.starts_from(file))
        .and_then(|file| repository.text(file));
    let names = file.map(|file| runner.names(&file)).unwrap_or_default();
    let is_plain = |name: &&String| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || ":_-".contains(c))
    };
    let all: HashSet<_> = names.iter().map(String::as_str).collect();
    let is_hook = |name: &str| {
        ["pre", "post"].iter().filter_map(|start| name.strip_prefix(start)).any(|rest| {
            ["install", "pare", "publishOnly", "pack"].contains(&rest) || all.contains(rest)
        })
    };
    names
        .iter()
        .filter(is_plain)
        .filter(|name| !is_hook(name))
        .map(|name| format!("{program} {name}"))
        .collect()
}
