//! Shared HTTP set-up and error handling. A client is slow to build, so one is made only on demand.

use std::{
    error::Error as _,
    io::{self, Read},
    time::Duration,
};

use reqwest::blocking::{Client, ClientBuilder, Response};

/// A client whose every request ends within `timeout`.
pub(crate) fn client(timeout: Duration) -> ClientBuilder {
    Client::builder()
        .user_agent(concat!("agent-ctx/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(timeout.min(Duration::from_secs(10)))
        .timeout(timeout)
}

/// Formats an error with its chain of causes, since the last is usually the helpful one. The URL is
/// left out.
pub(crate) fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}

/// Whether the TLS handshake failed, which rustls reports as invalid data.
pub(crate) fn is_tls_failure(error: &reqwest::Error) -> bool {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    // An `io::Error` does not list the error that it wraps among its sources.
    let mut wrapped = causes.flat_map(|cause| {
        std::iter::successors(cause.downcast_ref::<io::Error>(), |it| it.get_ref()?.downcast_ref())
    });
    error.is_connect() && wrapped.any(|cause| cause.kind() == io::ErrorKind::InvalidData)
}

/// Reads the body of a successful response. Fails on any other status, or beyond `limit` bytes.
pub(crate) fn body(response: Response, limit: usize) -> Result<Vec<u8>, String> {
    if !response.status().is_success() {
        return Err(format!("the server answered {}", response.status()));
    }
    let mut bytes = Vec::new();
    response.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() > limit {
        return Err(format!("it is over the limit of {} MiB", limit >> 20));
    }
    Ok(bytes)
}
