//! TLS, through a proxy in front of the mock, which speaks none itself.

use crate::{all, assert_says, read};
use openssl::ssl::{SslAcceptor, SslFiletype, SslMethod};
use rdkafka::bindings as c;
use rdkafka::producer::{BaseProducer, Producer};
use std::ffi::CStr;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use streamflow::prelude::*;
use streamflow_services::kafka::output_of;

/// Passes on what has arrived, unless the connection has ended.
fn relay(from: &mut impl Read, to: &mut impl Write) -> Option<()> {
    let mut buffer = [0; 16 << 10];
    match from.read(&mut buffer) {
        Ok(size @ 1..) => to.write_all(&buffer[..size]).ok(),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Some(()),
        _ => None,
    }
}

fn serve(acceptor: &SslAcceptor, client: TcpStream, broker: &str) -> Option<()> {
    let (mut client, mut broker) = (acceptor.accept(client).ok()?, TcpStream::connect(broker).ok()?);
    for stream in [client.get_ref(), &broker] {
        stream.set_read_timeout(Some(Duration::from_millis(1))).ok()?;
    }
    loop {
        relay(&mut client, &mut broker)?;
        relay(&mut broker, &mut client)?;
    }
}

fn make_certificate(folder: &Path, name: &str) -> String {
    let arguments = format!(
        "req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 \
         -keyout {name}.key -out {name}.pem"
    );
    output_of(Command::new("openssl").args(arguments.split(' ')).current_dir(folder));
    folder.join(format!("{name}.pem")).to_str().unwrap().to_owned()
}

#[test]
fn a_broker_is_trusted_only_with_the_right_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let [own, other] = ["own", "other"].map(|name| make_certificate(folder.path(), name));
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
    acceptor.set_certificate_chain_file(&own).unwrap();
    acceptor.set_private_key_file(folder.path().join("own.key"), SslFiletype::PEM).unwrap();
    let (acceptor, listener) = (acceptor.build(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap();

    let host: &BaseProducer = Box::leak(Box::new(rdkafka::ClientConfig::new().create().unwrap()));
    // SAFETY: the host and its cluster are never destroyed. `MockCluster` cannot advertise another port.
    let broker = unsafe {
        let cluster = c::rd_kafka_mock_cluster_new(host.client().native_ptr(), 1);
        let broker = CStr::from_ptr(c::rd_kafka_mock_cluster_bootstraps(cluster)).to_str().unwrap();
        c::rd_kafka_mock_broker_set_host_port(cluster, 1, c"127.0.0.1".as_ptr(), address.port().into());
        broker
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let acceptor = acceptor.clone();
            std::thread::spawn(move || serve(&acceptor, client, broker));
        }
    });

    let trusting = |path| {
        kafka(address.to_string(), "t").properties([("security.protocol", "ssl"), ("ssl.ca.location", path)])
    };
    pipeline! { source(0..100).sink(trusting(&own).json()) }.run().unwrap();
    assert_eq!(read(trusting(&own)).unwrap(), all(0..100));
    let error = assert_says(read(trusting(&other)), &["certificate verify failed"]);
    assert!(!error.to_string().contains("gave up"), "{error}");
}
