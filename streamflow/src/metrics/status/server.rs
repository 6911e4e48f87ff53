//! An HTTP server that blocks until it is asked something, and ends all of its threads when it is dropped.
//!
//! Each connection has a thread and one request, so a client that stalls holds up no other. The small servers on
//! crates.io cannot end their threads, and the large ones need an async runtime.

use crate::Error;
use httparse::{EMPTY_HEADER, Request, Status};
use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// With more, the oldest is hung up on.
const MAX_CLIENTS: usize = 64;
/// A browser sends the cookies of every other server on `localhost` too.
const MAX_REQUEST_BYTES: usize = 64 << 10;
const MAX_REQUEST_HEADERS: usize = 128;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

const HEADERS: &str = "Connection: close\r\n\
    Allow: GET, HEAD\r\n\
    Cache-Control: no-store\r\n\
    X-Content-Type-Options: nosniff\r\n\
    Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src data:; frame-ancestors 'none'\r\n";

pub(super) struct Reply {
    /// Its code and reason, such as "200 OK".
    pub(super) status: &'static str,
    pub(super) media_type: &'static str,
    pub(super) body: String,
}

impl Reply {
    pub(super) fn refusal(status: &'static str, reason: &str) -> Self {
        Self { status, media_type: "text/plain", body: format!("{reason}\n") }
    }
}

/// Is given each request, and the address that is served.
type Routes = dyn Fn(&Request<'_, '_>, SocketAddr) -> Reply + Send + Sync;

pub(super) struct Server {
    address: SocketAddr,
    is_closed: Arc<AtomicBool>,
    /// `None` only while it is dropped.
    acceptor: Option<JoinHandle<()>>,
}

impl Server {
    pub(super) fn start(wanted: SocketAddr, routes: Box<Routes>) -> Result<Self, Error> {
        let listener = TcpListener::bind(wanted).map_err(|cause| explain(cause, wanted))?;
        let (address, is_closed) = (listener.local_addr()?, Arc::new(AtomicBool::new(false)));
        let closing = Arc::clone(&is_closed);
        let acceptor = named_thread().spawn(move || serve(&listener, address, &closing, &routes))?;
        Ok(Self { address, is_closed, acceptor: Some(acceptor) })
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_closed.store(true, SeqCst);
        let mut own = self.address;
        if own.ip().is_unspecified() {
            own.set_ip(if own.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        // Only a connection ends a wait for one on every system.
        if TcpStream::connect_timeout(&own, Duration::from_secs(1)).is_ok() {
            self.acceptor.take().into_iter().for_each(|acceptor| drop(acceptor.join()));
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

fn serve(listener: &TcpListener, address: SocketAddr, is_closed: &AtomicBool, routes: &Routes) {
    let hang_up =
        |client: Weak<TcpStream>| _ = client.upgrade().map(|client| client.shutdown(Shutdown::Both));
    thread::scope(|scope| {
        let mut clients = VecDeque::<Weak<TcpStream>>::new();
        for client in listener.incoming().take_while(|_| !is_closed.load(SeqCst)) {
            clients.retain(|client| client.strong_count() > 0);
            clients.drain(..usize::from(clients.len() == MAX_CLIENTS)).for_each(hang_up);
            let answering = client.map(Arc::new).and_then(|client| {
                clients.push_back(Arc::downgrade(&client));
                named_thread().spawn_scoped(scope, move || answer(&client, address, routes))
            });
            // The process is out of files or threads, which may pass.
            if let Err(cause) = answering {
                tracing::debug!(%cause, "the status page cannot take a connection");
                thread::sleep(PAUSE_AFTER_FAILURE);
            }
        }
        clients.into_iter().for_each(hang_up);
    });
}

fn answer(mut client: &TcpStream, address: SocketAddr, routes: &Routes) -> io::Result<()> {
    let (mut bytes, mut length) = (vec![0; MAX_REQUEST_BYTES], 0);
    let (Reply { status, media_type, body }, wants_body) = loop {
        let added = client.read(&mut bytes[length..])?;
        length += added;
        let mut headers = [EMPTY_HEADER; MAX_REQUEST_HEADERS];
        let mut request = Request::new(&mut headers);
        match request.parse(&bytes[..length]) {
            Ok(Status::Complete(_)) => break (routes(&request, address), request.method != Some("HEAD")),
            Ok(Status::Partial) if added > 0 && length < MAX_REQUEST_BYTES => {}
            _ => break (Reply::refusal("400 Bad Request", "This is not HTTP, or is too long."), true),
        }
    };
    let (length, body) = (body.len(), if wants_body { &body } else { "" });
    let reply = format!(
        "HTTP/1.1 {status}\r\n{HEADERS}Content-Type: {media_type}; charset=utf-8\r\n\
         Content-Length: {length}\r\n\r\n{body}"
    );
    client.write_all(reply.as_bytes())?;
    // Closing with some of the request unread would reset the connection, and could lose the reply.
    client.shutdown(Shutdown::Write)?;
    io::copy(&mut client.take(MAX_REQUEST_BYTES as u64), &mut io::sink()).map(drop)
}
