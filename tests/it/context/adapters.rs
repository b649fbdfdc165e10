//! Content from files, git, SQLite and the web.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::project;
use crate::support::{Folder, Run, Sandbox, listen};

impl Folder<'_> {
    /// Makes `uri` the content of the object `docs.a`.
    fn pointing_at(&self, uri: &str) -> &Self {
        self.write("docs/a.json", json!({ "content_uri": uri }).to_string())
    }

    /// The content and the trust of `docs.a`.
    #[track_caller]
    fn fetched(&self) -> Value {
        content_and_trust(&self.context("resolve"))
    }

    /// Asserts that `docs.a` does not resolve, and that `validate` has this finding.
    #[track_caller]
    fn cannot_fetch(&self, code: &str, why: &str) {
        self.context("validate").exits(1).prints(&format!("[{code}]")).prints(why);
        assert_eq!(self.verdicts(""), ["docs.a source-unavailable"]);
    }
}

#[track_caller]
fn content_and_trust(resolve: &Run) -> Value {
    let object = &resolve.json()["objects"][0];
    json!([object["content"], object["trust"]])
}

#[test]
fn a_file_is_parsed_redacted_and_held_to_its_digest() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "redact: [path: k]");
    let text = r#"{"k": 1, "m": 2}"#;
    project.write("data.json", text).pointing_at("file://./data.json");
    assert_eq!(project.fetched(), json!([{ "m": 2 }, "trusted"]));

    let digest = format!("sha256:{}", hex::encode(Sha256::digest(text)));
    let object = json!({ "content_uri": "data.json", "sources": [{ "uri": "data.json", "digest": digest }] });
    project.write("docs/a.json", object.to_string());
    assert_eq!(project.answer("get docs.a")["content_type"], "application/json");
    project.append("data.json", " ").cannot_fetch("source-unavailable", "digest");
    project
        .write("data.json", "{\"k\": 1")
        .pointing_at("data.json")
        .cannot_fetch("source-unavailable", "JSON");
}

#[test]
fn the_lowest_trust_is_kept_and_an_adapter_can_be_switched_off() {
    let sandbox = Sandbox::new();
    for (manifest, trust) in [
        ("defaults: {trust: untrusted}", "untrusted"),
        ("adapters: {file: {trust: verified}}", "verified"),
    ] {
        let project = project(&sandbox, manifest);
        assert_eq!(project.write("a.txt", "A").pointing_at("a.txt").fetched(), json!(["A", trust]));
    }
    project(&sandbox, "adapters: {file: {enabled: false}}")
        .cannot_fetch("source-unavailable", "off");
}

#[test]
fn git_reads_a_revision_or_a_mapped_checkout() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "adapters: {git: {repos: {example.com/us/other: ../other}}}");
    sandbox.repository("project").write("a/b/c.md", "Old").commit();
    project.git(&["tag", "v1.0"]);
    project.write("a/b/c.md", "New").commit();
    sandbox.repository("other").write("d.md", "Theirs").commit();
    for (uri, expected) in [
        ("git://v1.0/a/b/c.md", ["Old", "trusted"]),
        ("git://main/a/b/c.md", ["New", "trusted"]),
        ("git://example.com/us/other/d.md", ["Theirs", "verified"]),
    ] {
        assert_eq!(project.pointing_at(uri).fetched(), json!(expected));
    }
    for (uri, code, why) in [
        ("git://main/absent.md", "source-unavailable", "absent.md"),
        ("git://main/a", "source-unavailable", "cannot be loaded"),
        ("git://--help/a.md", "source-unavailable", "revision"),
        ("git://example.com/us/unmapped/d.md", "source-unavailable", "adapters.git.repos"),
        ("git://main/../other/d.md", "path-traversal", "out of the root"),
    ] {
        project.pointing_at(uri).cannot_fetch(code, why);
    }
}

#[test]
fn sqlite_reads_one_cell() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    let rows = r#"CREATE TABLE t (id TEXT, content TEXT, n INTEGER);
        INSERT INTO t VALUES ('a''s', 'Text', 1), ('b', '{"k": 1}', 2), ('c', NULL, 3);"#;
    rusqlite::Connection::open(project.path.join("a.db")).unwrap().execute_batch(rows).unwrap();
    for (query, content) in [
        ("id=a%27s", json!("Text")),
        ("id=b", json!({ "k": 1 })),
        ("id=c", json!("")),
        ("id=2&key=n&column=id", json!("b")),
    ] {
        let uri = format!("sqlite://./a.db?table=t&{query}");
        assert_eq!(project.pointing_at(&uri).fetched(), json!([content, "verified"]));
    }
    for (address, code, why) in [
        ("a.db?table=t&id=z", "source-unavailable", "no such row"),
        ("a.db?table=t&id=b&column=typo", "source-unavailable", "no such column"),
        ("a.db?table=t;x&id=b", "source-unavailable", "plain name"),
        ("absent.db?table=t&id=b", "source-unavailable", "absent.db"),
        ("../a.db?table=t&id=b", "path-traversal", "out of the root"),
    ] {
        project.pointing_at(&format!("sqlite://{address}")).cannot_fetch(code, why);
    }
    assert!(!project.exists("absent.db"));
}

#[test]
fn plain_http_must_be_allowed_and_a_silent_server_times_out() {
    let sandbox = Sandbox::new();
    let (_listener, address) = listen();
    let project = project(&sandbox, "");
    project
        .pointing_at(&format!("http://{address}/a"))
        .cannot_fetch("source-unavailable", "allow_insecure");
    project.append("opencontext.yaml", "adapters: {http: {allow_insecure: true, timeout_ms: 50}}");
    project.cannot_fetch("source-unavailable", "timed out");
}

#[test]
fn neither_an_offline_command_nor_a_build_connects() {
    let sandbox = Sandbox::new();
    let (listener, address) = listen();
    let place = sandbox.place("");
    let manifest = format!("context: {{a: 'https://{address}/a'}}\ndefaults: {{owner: us}}");
    place.write(".agent/opencontext.yaml", manifest).build().says("needs an adapter");
    assert_eq!(
        place.findings("validate --offline", 0),
        ["source-unavailable .agent/opencontext.yaml:1"]
    );
    assert_eq!(place.verdicts("--offline"), ["a source-unavailable"]);
    place.context("resolve --offline").exits(0).says("`--offline` leaves 1 object");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[cfg(target_os = "linux")]
#[test]
fn the_web_is_untrusted_and_bounded() {
    use crate::notion::server::{Reply, Server, certificate};

    let sandbox = Sandbox::new();
    let (_listener, plain) = listen();
    let server = Server::start(move |request| match request.target.as_str() {
        "/moved" => Reply::text(302, "").header("Location", "/data"),
        "/data" => Reply::text(200, "\u{feff}{\"k\": 1}")
            .header("Content-Type", "Application/JSON; charset=utf-8"),
        "/plain" => Reply::text(302, "").header("Location", &format!("http://{plain}/")),
        "/large" => Reply::text(200, &"a".repeat((5 << 20) + 1)),
        "/cut" => Reply::text(200, "Half of this.").cut(),
        _ => Reply::text(404, "Not here."),
    });
    let project = project(&sandbox, "");
    project.write("ca.pem", certificate());
    let run = |path: &str, command: &str| {
        project.pointing_at(&(server.url() + path));
        project.run_with(&format!("context {command}"), &[("SSL_CERT_FILE", "ca.pem")])
    };
    assert_eq!(content_and_trust(&run("/moved", "resolve")), json!([{ "k": 1 }, "untrusted"]));
    for (path, why) in
        [("/absent", "404"), ("/plain", "scheme"), ("/large", "5 MiB"), ("/cut", "body")]
    {
        run(path, "validate").exits(1).prints("[source-unavailable]").prints(why);
    }
    project.append("opencontext.yaml", "adapters: {https: {trust: verified}}");
    assert_eq!(content_and_trust(&run("/data", "resolve"))[1], "verified");
}
