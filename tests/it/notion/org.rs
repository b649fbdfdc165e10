//! An org that is bound to the imitation of Notion, and a place that extends it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex, MutexGuard, mpsc},
    time::Duration,
};

use rusqlite::Connection;

use super::{
    server::{Reply, Request, Server, certificate},
    workspace::{DECISIONS, TOKEN, Workspace, id},
};
use crate::support::{BINARY, Folder, LAYERED, Run, Sandbox};

type Fault = Box<dyn FnMut(&Request) -> Option<Reply> + Send>;

pub struct Org {
    pub sandbox: Sandbox,
    pub server: Server,
    workspace: Arc<Mutex<Workspace>>,
    fault: Arc<Mutex<Fault>>,
}

impl Org {
    /// An org that binds its decision log, which is empty.
    pub fn new() -> Self {
        let workspace = Arc::new(Mutex::new(Workspace::new()));
        let fault = Arc::new(Mutex::new(Box::new(|_: &Request| None) as Fault));
        let shared = (workspace.clone(), fault.clone());
        let server = Server::start(move |request| {
            let reply = shared.1.lock().unwrap()(request);
            reply.unwrap_or_else(|| shared.0.lock().unwrap().answer(request))
        });
        let sandbox = Sandbox::new();
        sandbox.place(LAYERED);
        sandbox.folder("home").write("trusted.pem", certificate());
        sandbox
            .folder("org")
            .write("rules.md", "Be kind.\n")
            .write("solutions/billing/billing.md", "Count cents.\n");
        let org = Self { sandbox, server, workspace, fault };
        org.bind_fields("");
        org
    }

    /// One whose log has the Active decisions `Rule 1` to `Rule <count>`.
    pub fn with_rules(count: u32) -> Self {
        let org = Self::new();
        for number in 1..=count {
            org.notion().decide(number, &format!("Rule {number}"));
        }
        org
    }

    /// The same, with a mirror and an empty request log.
    pub fn mirrored(count: u32) -> Self {
        let org = Self::with_rules(count);
        org.mirror();
        org.server.take_log();
        org
    }

    pub fn bind(&self, roles: &str) {
        let schema = format!("## Pattern bindings\n\n```yaml\nbackend: notion\n{roles}\n```\n");
        self.sandbox.folder("org").write("_schema.md", schema);
    }

    pub fn bind_fields(&self, fields: &str) {
        self.bind(&format!("decision-log: {{database: {}, fields: {{{fields}}}}}", id(DECISIONS)));
    }

    pub fn notion(&self) -> MutexGuard<'_, Workspace> {
        self.workspace.lock().unwrap()
    }

    pub fn place(&self) -> Folder<'_> {
        self.sandbox.folder("place")
    }

    /// Lets `fault` answer in Notion's stead whenever it has a reply.
    pub fn intercept(&self, fault: impl FnMut(&Request) -> Option<Reply> + Send + 'static) {
        *self.fault.lock().unwrap() = Box::new(fault);
    }

    /// Gives `reply` to the queries whose numbers, counted from 1, are `chosen`.
    pub fn answer_queries(&self, chosen: fn(usize) -> bool, reply: Reply) {
        let mut count = 0;
        self.intercept(move |request| {
            count += usize::from(request.is_query());
            (request.is_query() && chosen(count)).then(|| reply.clone())
        });
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.place().command(BINARY);
        command.args(arguments.split_whitespace());
        command.env("NOTION_API_URL", self.server.url()).env("NOTION_TOKEN", TOKEN);
        command.env("SSL_CERT_FILE", self.sandbox.folder("home").path.join("trusted.pem"));
        command.env("NOTION_RATE", "10000");
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.run_with(arguments, &[])
    }

    pub fn run_with(&self, arguments: &str, variables: &[(&str, &str)]) -> Run {
        Run::of(self.command(arguments).envs(variables.iter().copied()), Path::new("<sandbox>"))
    }

    /// Runs a sync that must succeed.
    #[track_caller]
    pub fn mirror(&self) -> Run {
        self.run("mirror").exits(0)
    }

    /// Runs a full pass that must fail with a hint, and leave the state directory as it was.
    #[track_caller]
    pub fn fails(&self) -> Run {
        let before = self.sandbox.folder("state").tree();
        let run = self.run("mirror --full").exits(2).says("hint:");
        assert!(self.sandbox.folder("state").tree() == before, "the state changed:\n{run}");
        run
    }

    /// Starts a full pass, which waits for its second page of rows until the sender is dropped.
    pub fn stalled_sync(&self) -> (Child, mpsc::Sender<()>) {
        let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel());
        self.notion().page_size = 1;
        self.intercept(move |request| {
            if request.body["start_cursor"].is_string() {
                let _ = (arrive.send(()), released.recv());
            }
            None
        });
        let child = self.command("mirror --full").stdout(Stdio::null()).spawn().unwrap();
        arrived.recv_timeout(Duration::from_secs(120)).expect("the sync asks for a second page");
        (child, release)
    }

    /// The bodies of the queries since the log was last taken.
    pub fn queries(&self) -> Vec<serde_json::Value> {
        let log = self.server.take_log().into_iter();
        log.filter(Request::is_query).map(|request| request.body).collect()
    }

    pub fn path(&self) -> PathBuf {
        self.sandbox.folder("state").path.join("acme.sqlite")
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(self.path()).unwrap()
    }

    pub fn alter(&self, sql: &str) {
        Connection::open(self.path()).unwrap().execute_batch(sql).unwrap();
    }

    /// One column of a table of the mirror, in the order of the rows' ids.
    pub fn column(&self, table: &str, column: &str) -> Vec<String> {
        let db = Connection::open(self.path()).unwrap();
        let mut rows = db.prepare(&format!("SELECT {column} FROM {table} ORDER BY id")).unwrap();
        rows.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    pub fn decisions(&self, column: &str) -> Vec<String> {
        self.column("decisions", column)
    }

    pub fn titles(&self) -> Vec<String> {
        self.decisions("title")
    }
}

/// The titles of [`Org::with_rules`].
pub fn rules(count: u32) -> Vec<String> {
    (1..=count).map(|number| format!("Rule {number}")).collect()
}
