//! The token goes to Notion over HTTPS, in one header, and nowhere else.

use std::io::ErrorKind;

use super::{
    org::Org,
    server::{Reply, Server, identity},
    workspace::{DECISIONS, TOKEN, text},
};
use crate::support::{Node, listen};

#[track_caller]
fn assert_in_no_file(org: &Org) {
    for (path, node) in org.sandbox.folder("").tree() {
        if let Node::File(bytes, _) = node {
            assert!(memchr::memmem::find(&bytes, TOKEN.as_bytes()).is_none(), "it is in {path}");
        }
    }
}

#[test]
fn the_token_is_sent_in_one_header_and_kept_nowhere() {
    let org = Org::with_rules(1);
    org.run_with("mirror", &[("NOTION_TOKEN", &format!("{TOKEN}\n"))]).exits(0).omits(TOKEN);
    let log = org.server.take_log();
    assert_eq!(format!("{log:?}").matches(TOKEN).count(), log.len());
    assert_in_no_file(&org);
}

#[test]
fn a_token_that_an_error_echoes_is_masked() {
    let org = Org::mirrored(1);
    org.answer_queries(|_| true, Reply::error(401, &format!("Bearer {TOKEN} is invalid.")));
    org.fails().says("Bearer *** is invalid").omits(TOKEN);
    org.run("mirror --format json").exits(2).prints("is invalid").omits(TOKEN);
    for status in [200, 500] {
        org.answer_queries(|_| true, Reply::text(status, TOKEN));
        org.fails().omits(TOKEN);
    }
    assert_in_no_file(&org);
}

#[test]
fn a_token_that_was_pasted_into_notion_reaches_no_file_and_no_output() {
    let org = Org::with_rules(1);
    org.notion().page(1).set("Decision", text(&format!("Use {TOKEN}."))).set(TOKEN, text("a"));
    org.bind_fields("Topic: ntn_made_up_for_these_tests_012345678");
    org.mirror().says("no property").omits(TOKEN);
    org.run("build --decisions-cache").exits(0);
    assert_eq!(org.decisions("decision"), ["Use ***."]);
    assert_in_no_file(&org);

    org.notion().databases.get_mut(&DECISIONS).unwrap().push((TOKEN, 9));
    org.fails().says("several data sources").omits(TOKEN);
}

#[test]
fn a_redirect_is_not_followed() {
    let (org, elsewhere) = (Org::mirrored(1), Server::start(|_| Reply::text(200, "{}")));
    for status in [301, 302, 303, 307, 308] {
        let reply = Reply::text(status, "").header("Location", &elsewhere.url());
        org.answer_queries(|_| true, reply);
        org.fails().says("redirect is never followed");
    }
    assert!(elsewhere.take_log().is_empty());
}

#[test]
fn an_address_that_is_not_plain_https_is_refused_before_any_connection() {
    let (org, (listener, address)) = (Org::new(), listen());
    for url in [
        format!("http://{address}"),
        format!("https://me:hunter2@{address}"),
        format!("https://{address}/?a"),
        format!("https://{address}/#a"),
    ] {
        org.run_with("mirror", &[("NOTION_API_URL", &url)])
            .exits(2)
            .says("plain `https`")
            .omits("hunter2");
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_server_that_is_not_trusted_gets_no_request() {
    let org = Org::new();
    org.sandbox.folder("home").write("trusted.pem", identity().cert.pem());
    org.fails().says("certificate").says("SSL_CERT_FILE");
    assert!(org.server.take_log().is_empty());
}

#[test]
fn a_missing_or_malformed_token_is_named_and_not_shown() {
    let org = Org::new();
    for token in ["", " ", "hunter2\nmore"] {
        org.run_with("mirror", &[("NOTION_TOKEN", token)])
            .exits(2)
            .says("`NOTION_TOKEN` is not")
            .omits("hunter2");
    }
    assert!(org.server.take_log().is_empty());
}
