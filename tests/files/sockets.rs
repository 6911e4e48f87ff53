//! Sockets as sources and sinks, against servers that each test opens on the loopback interface.

use crate::common::assert_mentions;
use crate::site::{PATIENCE, wait_until};
use crossbeam::channel::{Receiver, Sender, unbounded};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use streamflow::ErrorKind;
use streamflow::connector::{Place, Socket};
use streamflow::job::JobHandle;
use streamflow::prelude::*;

type Row = (String, u32);

/// A port of our own that refuses connections until it is told to [`listen`].
fn port() -> (socket2::Socket, SocketAddr) {
    let port = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    port.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let address = port.local_addr().unwrap().as_socket().unwrap();
    (port, address)
}

fn listen(port: socket2::Socket) -> TcpListener {
    port.listen(8).unwrap();
    port.set_read_timeout(Some(PATIENCE)).unwrap();
    port.into()
}

fn accept(server: &TcpListener) -> TcpStream {
    server.accept().unwrap().0
}

fn reader(place: Place<Socket>) -> (JobHandle<((), ())>, Receiver<String>) {
    let (sender, seen) = unbounded();
    let job = pipeline!(move || {
        let (rows, bad) = source(place.csv::<Row>()).with_errors();
        (
            rows.for_each(|(name, size)| sender.send(format!("{name}{size}")).unwrap()),
            bad.for_each(|bad| sender.send(format!("{bad} <{}>", bad.bytes().escape_ascii())).unwrap()),
        )
    });
    (job.spawn().unwrap(), seen)
}

fn writer(place: Place<Socket>) -> (Result<JobHandle<()>, streamflow::Error>, Sender<Row>) {
    let (sender, rows) = unbounded();
    (pipeline!(move || { source(rows).sink(place.csv()) }).spawn(), sender)
}

#[test]
fn a_source_connects_again_and_half_a_record_is_bad() {
    let (port, address) = port();
    let (job, seen) = reader(socket(address));
    std::thread::sleep(std::time::Duration::from_millis(50));
    let (server, next) = (listen(port), || seen.recv_timeout(PATIENCE).unwrap());
    accept(&server).write_all(b"name,size\na,1\nb,2").unwrap();
    assert_eq!(next(), "a1");
    assert_mentions(next(), &[&format!("{address}, line 3"), "connection was lost", "<b,2>"]);
    accept(&server).write_all(b"n").unwrap();
    assert_mentions(next(), &["line 1", "<n>"]);
    let mut last = accept(&server);
    last.write_all(b"name,size\nc,3\nd").unwrap();
    assert_eq!(next(), "c3");
    job.stop();
    job.join().unwrap();
    assert_eq!(last.read(&mut [0]).unwrap_or(0), 0, "the connection is closed");
    assert_eq!(seen.try_recv().ok(), None);
}

#[test]
fn a_source_may_end_with_its_connection() {
    let (port, address) = port();
    let (server, (job, seen)) = (listen(port), reader(socket(address).until_closed()));
    accept(&server).write_all(b"name,size\na,1\nb,2").unwrap();
    job.join().unwrap();
    assert_eq!(Vec::from_iter(seen), ["a1", "b2"]);
}

#[test]
fn an_unreachable_server_is_named_and_never_delays_a_stop() {
    let (_port, address) = port();
    let impatient = || socket(address).retry_for(millis(50));
    for error in [
        reader(impatient()).0.join().unwrap_err(),
        writer(impatient()).0.and_then(JobHandle::join).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Io);
        assert_eq!(error.to_string().matches(&address.to_string()).count(), 1, "{error}");
        assert_mentions(error, &["refused", "retry_for"]);
    }
    assert_mentions(reader(socket("no port")).0.join().unwrap_err(), &["no port", "host:port"]);
    let (job, _seen) = reader(socket(address).retry_for(hours(1)));
    job.stop();
    wait_until(|| job.is_finished());
    job.join().unwrap();
}

#[test]
fn a_sink_connects_again_and_repeats_its_header() {
    let (port, address) = port();
    let (server, (job, rows)) = (listen(port), writer(socket(address)));
    for size in 1..=2 {
        rows.send(("a".to_owned(), size)).unwrap();
        let lines: Vec<_> = BufReader::new(accept(&server)).lines().take(2).map(Result::unwrap).collect();
        assert_eq!(lines, ["0,1", &format!("a,{size}")]);
    }
    drop(rows);
    job.unwrap().join().unwrap();
}

#[test]
fn a_sink_keeps_to_a_server_that_only_listens() {
    let (port, address) = port();
    let (server, (job, rows)) = (listen(port), writer(socket(address)));
    let mut connection = accept(&server);
    connection.write_all(b"hello\n").and_then(|()| connection.shutdown(Shutdown::Write)).unwrap();
    (0..20_000).for_each(|size| rows.send(("a".to_owned(), size)).unwrap());
    drop(rows);
    assert_eq!(BufReader::new(connection).lines().map(Result::unwrap).count(), 20_001);
    job.unwrap().join().unwrap();
}
