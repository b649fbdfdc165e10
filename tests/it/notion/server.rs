//! A loopback HTTPS server that logs its requests. It knows nothing of Notion.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
    sync::{Arc, LazyLock, Mutex},
    thread,
};

use rcgen::{CertifiedKey, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivatePkcs8KeyDer};
use serde_json::{Value, json};

use crate::support::listen;

/// All servers have the same one, so a client that trusts one would trust another.
static IDENTITY: LazyLock<CertifiedKey<KeyPair>> = LazyLock::new(identity);

pub fn identity() -> CertifiedKey<KeyPair> {
    rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap()
}

pub fn certificate() -> String {
    IDENTITY.cert.pem()
}

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// The path and the query, as they were sent.
    pub target: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Value,
}

impl Request {
    pub fn is_query(&self) -> bool {
        self.method == "POST" && self.target.ends_with("/query")
    }
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<String>,
    body: String,
    is_cut: bool,
}

impl Reply {
    pub fn text(status: u16, body: &str) -> Self {
        Self { status, headers: Vec::new(), body: body.to_owned(), is_cut: false }
    }

    pub fn json(body: &Value) -> Self {
        Self::text(200, &body.to_string())
    }

    pub fn error(status: u16, message: &str) -> Self {
        let body = json!({ "object": "error", "status": status, "message": message });
        Self::text(status, &body.to_string())
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push(format!("{name}: {value}\r\n"));
        self
    }

    /// The connection closes halfway through the body.
    pub fn cut(self) -> Self {
        Self { is_cut: true, ..self }
    }
}

type Handler = dyn Fn(&Request) -> Reply + Send + Sync;

pub struct Server {
    pub address: String,
    log: Arc<Mutex<Vec<Request>>>,
    alive: Option<Arc<()>>,
}

impl Server {
    pub fn start(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let key = PrivatePkcs8KeyDer::from(IDENTITY.signing_key.serialize_der());
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![IDENTITY.cert.der().clone()], key.into());
        let (config, (listener, address)) = (Arc::new(config.unwrap()), listen());
        let (log, alive) = (Arc::new(Mutex::new(Vec::new())), Arc::new(()));

        let (shared_log, owner) = (log.clone(), Arc::downgrade(&alive));
        let handler: Arc<Handler> = Arc::new(move |request| {
            shared_log.lock().unwrap().push(request.clone());
            handler(request)
        });
        thread::spawn(move || {
            for socket in listener.incoming().take_while(|_| owner.strong_count() > 0).flatten() {
                let (config, handler) = (config.clone(), handler.clone());
                // A client may hang up at any point, which is no failure of the server.
                thread::spawn(move || serve(socket, config, &*handler).ok());
            }
        });
        Self { address, log, alive: Some(alive) }
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    /// The requests since the last call.
    pub fn take_log(&self) -> Vec<Request> {
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.alive.take();
        // Wakes the listener, which then finds that it has no owner.
        let _ = TcpStream::connect(&self.address);
    }
}

fn serve(socket: TcpStream, config: Arc<ServerConfig>, handler: &Handler) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut stream =
        BufReader::new(StreamOwned::new(ServerConnection::new(config).unwrap(), socket));
    loop {
        let lines = stream.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let Some((first, rest)) = head.split_first() else { return Ok(()) };
        let headers: HashMap<_, _> = rest
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
            .collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
        stream.read_exact(&mut body)?;
        let mut words = first.split(' ').map(str::to_owned);
        let reply = handler(&Request {
            method: words.next().unwrap(),
            target: words.next().unwrap(),
            headers,
            body: serde_json::from_slice(&body).unwrap_or_default(),
        });

        let (status, length, headers) = (reply.status, reply.body.len(), reply.headers.concat());
        let head = format!("HTTP/1.1 {status} -\r\nContent-Length: {length}\r\n{headers}\r\n");
        let sent = if reply.is_cut { length / 2 } else { length };
        stream.get_mut().write_all(&[head.as_bytes(), &reply.body.as_bytes()[..sent]].concat())?;
        stream.get_mut().flush()?;
        if reply.is_cut {
            return Ok(());
        }
    }
}
