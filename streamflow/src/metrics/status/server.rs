//! An HTTP server that blocks until it is asked something, and stops when it is dropped.

use crate::Error;
use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use tiny_http::{Method, Request, StatusCode};

/// tiny_http keeps a thread on a connection until the client closes it, so every reply asks for that.
const HEADERS: &str = "Connection: close\r\n\
    Allow: GET, HEAD\r\n\
    Cache-Control: no-store\r\n\
    X-Content-Type-Options: nosniff\r\n\
    Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src data:; frame-ancestors 'none'\r\n";

pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) media_type: &'static str,
    pub(super) body: String,
}

pub(super) struct Server {
    address: SocketAddr,
    /// `None` only while it is dropped.
    running: Option<(Arc<tiny_http::Server>, JoinHandle<()>)>,
}

impl Server {
    /// `reply` is given each request, and the address that is served.
    pub(super) fn start(
        wanted: SocketAddr,
        reply: impl Fn(&Request, SocketAddr) -> Reply + Clone + Send + 'static,
    ) -> Result<Self, Error> {
        let listener = TcpListener::bind(wanted).map_err(|cause| explain(cause, wanted))?;
        let address = listener.local_addr()?;
        let http = Arc::new(tiny_http::Server::from_listener(listener, None).map_err(Error::new)?);
        let requests = Arc::clone(&http);
        let dispatcher = named_thread().spawn(move || {
            let cause = loop {
                let (request, reply) = match requests.recv() {
                    Ok(request) => (request, reply.clone()),
                    Err(cause) => break cause,
                };
                // A client that stalls must hold up neither the others nor the end of the job.
                // If no thread can be had, dropping the request answers it with a 500.
                let _ = named_thread().spawn(move || send(&reply(&request, address), request));
            };
            // Being dropped ends the loop with an error too, but not one of the system's.
            if cause.raw_os_error().is_some() {
                tracing::warn!(%cause, "the status page has stopped");
            }
        })?;
        Ok(Self { address, running: Some((http, dispatcher)) })
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((http, dispatcher)) = self.running.take() {
            http.unblock();
            let _ = dispatcher.join();
        }
        // tiny_http closes the port on a thread that cannot be joined, and the next job may want it at once.
        let deadline = Instant::now() + Duration::from_secs(1);
        while TcpListener::bind(self.address).is_err() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

fn named_thread() -> thread::Builder {
    thread::Builder::new().name("streamflow-status".to_owned())
}

fn explain(cause: io::Error, address: SocketAddr) -> io::Error {
    let problem = match cause.kind() {
        io::ErrorKind::AddrInUse => "the port is in use; choose another, or 0 for any free one".to_owned(),
        _ => cause.to_string(),
    };
    io::Error::new(cause.kind(), format!("cannot serve the status page at {address}: {problem}"))
}

/// Writes the reply by hand, because tiny_http's `Response` leaves out a `Connection` header.
fn send(Reply { status, media_type, body }: &Reply, request: Request) -> io::Result<()> {
    let (reason, length) = (StatusCode(*status).default_reason_phrase(), body.len());
    let body = if *request.method() == Method::Head { "" } else { body };
    let mut client = request.into_writer();
    write!(
        client,
        "HTTP/1.1 {status} {reason}\r\n{HEADERS}Content-Type: {media_type}; charset=utf-8\r\n\
         Content-Length: {length}\r\n\r\n{body}"
    )?;
    client.flush()
}
