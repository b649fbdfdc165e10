//! Commands that no manifest defines.

use super::{assert_rule, lint, project};
use crate::support::Sandbox;

const PACKAGE: (&str, &str) = ("package.json", r#"{"scripts": {"build": "a", "test:unit": "b"}}"#);

#[test]
fn a_script_must_be_in_a_package_json() {
    assert_rule(
        "unknown-command",
        &[PACKAGE],
        &["`npm run bundle`", "`pnpm lint`", "`cd src && yarn test:e2e`", "`CI=1 npm test`"],
        &["`npm run build`", "`yarn test:unit --watch`", "`npm run bundle --if-present`"],
    );
}

#[test]
fn a_target_must_be_in_a_makefile() {
    let makefile = "A := b:c\nall docs: x\n\techo deploy: now\nrun-%:\n\ttrue\n\
        define HELP\nusage: make\nendef\n$(info tip: none)\n";
    assert_rule(
        "unknown-command",
        &[("Makefile", makefile), ("rules/extra.mk", "extra:\n")],
        &["`make deploy`", "`make usage`", "`make tip`"],
        &[
            "`make docs`, `make run-web`, `make extra`, `make -C other deploy`, `make deploy -C other`",
        ],
    );
}

#[test]
fn a_makefile_that_is_generated_could_define_anything() {
    assert_rule("unknown-command", &[("CMakeLists.txt", "")], &[], &["`make install`"]);
    assert_rule("unknown-command", &[("Makefile", "$(eval $(RULES))\n")], &[], &["`make install`"]);
}

#[test]
fn a_recipe_must_be_in_a_justfile() {
    assert_rule(
        "unknown-command",
        &[("justfile", "port := '80'\nalias t := test\nmod web\n@test filter='':\n  true\n")],
        &["`just serve`", "`just port`"],
        &["`just test unit`, `just t`, `just web::build`, `just --list`"],
    );
}

#[test]
fn only_blocks_of_shell_hold_commands() {
    let text = "```sh\n$ npm run gone\n```\n\n```python\nmake gone\n```\n\n```\nmake sure it works\n```\n\n\
        ```sh\ngit clone https://example.com/other\nmake gone\n```\n";
    assert_eq!(lint(&[PACKAGE, ("AGENTS.md", text)]), ["unknown-command AGENTS.md:2"]);
}

#[test]
fn the_remedy_names_the_nearest_script() {
    let sandbox = Sandbox::new();
    let folder = project(&sandbox, &[PACKAGE, ("AGENTS.md", "Run `npm run biuld`.\n")]);
    folder.run("lint").prints("did you mean `build`?");
}
