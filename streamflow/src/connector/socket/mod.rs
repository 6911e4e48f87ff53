//! A TCP connection to a server, made again whenever it is lost.

mod receiving;
mod sending;

pub use receiving::Dialer;

use super::Place;
use super::input::{Input, Stream};
use super::place::{Named, Outlet, Output};
use super::retry::{CONNECT_TIMEOUT, DEFAULT_PATIENCE, Fault, KEEPALIVE, Retry};
use crate::sink::JobInfo;
use crate::time::Interval;
use socket2::{SockRef, TcpKeepalive};
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

/// The TCP server at `address`, which is `host:port`. The job connects to it, and again if the connection is lost.
///
/// As a source it has no end and cannot replay. As a sink it cannot know what the server has received, so records
/// that are on their way when a connection is lost may be lost or repeated.
///
/// ```
/// let lines = streamflow::connector::socket("localhost:9999").lines();
/// ```
pub fn socket(address: impl Display) -> Place<Socket> {
    Place(Socket { address: address.to_string(), patience: DEFAULT_PATIENCE, ends_when_closed: false })
}

/// The place that [`socket`] names.
#[derive(Clone, Debug)]
pub struct Socket {
    address: String,
    patience: Interval,
    ends_when_closed: bool,
}

impl Place<Socket> {
    /// How long the server may be unreachable before the job fails. The default is 30 seconds.
    ///
    /// ```
    /// use streamflow::prelude::*;
    ///
    /// let lines = socket("localhost:9999").retry_for(minutes(10)).lines();
    /// ```
    pub fn retry_for(mut self, patience: impl Into<Interval>) -> Self {
        self.0.patience = patience.into();
        self
    }

    /// Makes a source bounded: it ends when the server closes the connection, as a file does.
    ///
    /// ```
    /// let lines = streamflow::connector::socket("localhost:9999").until_closed().lines();
    /// ```
    pub fn until_closed(mut self) -> Self {
        self.0.ends_when_closed = true;
        self
    }
}

impl Socket {
    fn connect(&self, retry: &Retry) -> Result<TcpStream, Fault> {
        let addresses = self.address.to_socket_addrs().map_err(|cause| match cause.kind() {
            ErrorKind::InvalidInput => Fault::Fatal(format!("{cause}; write it as `host:port`")),
            _ => Fault::Transient(cause.to_string()),
        })?;
        let timeout = retry.patience().clamp(Duration::from_millis(100), CONNECT_TIMEOUT);
        let mut outcome = Err(io::Error::other("the name has no address"));
        for address in addresses {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, timeout));
        }
        let ready = outcome.and_then(|stream| {
            // Trying a free port of this machine for long enough ends in a connection from that port to itself.
            if stream.local_addr()? == stream.peer_addr()? {
                return Err(ErrorKind::ConnectionRefused.into());
            }
            SockRef::from(&stream)
                .set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE))?;
            stream.set_nodelay(true).map(|()| stream)
        });
        ready.map_err(|cause| Fault::Transient(cause.to_string()))
    }
}

impl Named for Socket {
    fn name(&self) -> String {
        self.address.clone()
    }
}

impl Input for Socket {
    fn is_bounded(&self) -> bool {
        self.ends_when_closed
    }

    fn open(&self, job: &JobInfo) -> io::Result<Stream> {
        Ok(Stream::Dialed(Dialer::new(self.clone(), Retry::new("read", &self.address, self.patience, job))))
    }
}

impl Output for Socket {
    fn create(&self, job: &JobInfo) -> io::Result<Box<dyn Outlet>> {
        let retry = Retry::new("write", &self.address, self.patience, job);
        Ok(Box::new(sending::Sender::connect(self.clone(), retry)?))
    }
}
