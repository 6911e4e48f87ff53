//! The status page's server: whom it answers, with what, and for how long.

use crate::assert_mentions;
use crate::named_split::NamedSplit;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use streamflow::metrics::StatusPage;
use streamflow::prelude::*;
use streamflow::{ErrorKind, JobOptions};

fn ask(page: &StatusPage, request: &str, headers: &str) -> String {
    let (mut server, mut reply) = (TcpStream::connect(page.address()).unwrap(), String::new());
    write!(server, "{request} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n").unwrap();
    server.read_to_string(&mut reply).unwrap();
    reply
}

fn host(page: &StatusPage) -> String {
    format!("Host: {}\r\n", page.address())
}

pub fn get(page: &StatusPage, path: &str) -> String {
    let reply = ask(page, &format!("GET {path}"), &host(page));
    assert!(reply.starts_with("HTTP/1.1 200 OK\r\n"), "{reply}");
    reply.split_once("\r\n\r\n").unwrap().1.to_owned()
}

#[test]
fn only_the_address_served_is_answered() {
    let page = StatusPage::bind(0).unwrap();
    assert!(page.address().ip().is_loopback());
    let (port, status) =
        (page.address().port(), |headers: &str| ask(&page, "GET /metrics", headers)[9..12].to_owned());
    assert_eq!(status(&format!("host: localhost:{port}\r\n")), "200");
    for name in ["site.example", "localhost.site.example", "127.0.0.1.site.example", "127.0.0.2", ""] {
        assert_eq!(status(&format!("Host: {name}:{port}\r\n")), "403", "{name}");
    }
    for headers in ["", "Host: 127.0.0.1\r\n", &(host(&page) + "Host: site.example\r\n")] {
        assert_eq!(status(headers), "403", "{headers}");
    }
}

#[test]
fn only_its_own_pages_can_be_read() {
    let page = StatusPage::bind(0).unwrap();
    let ask = |request: &str| ask(&page, request, &host(&page));
    assert_mentions(ask("GET /?a=b"), &["200 OK", "text/html", "default-src 'none'", "Connection: close"]);
    assert_mentions(ask("GET /../Cargo.toml"), &["404 Not Found"]);
    assert_mentions(ask("POST /"), &["405 Method Not Allowed"]);
    assert_mentions(ask("not a request"), &["400 Bad Request"]);
    assert_mentions(ask(&format!("GET /{}", "a".repeat(70_000))), &["400 Bad Request"]);
    assert!(ask("HEAD /metrics").ends_with("\r\n\r\n"));
}

#[test]
fn a_port_in_use_is_a_clear_error() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let options: JobOptions = toml::from_str(&format!("status-page = {}", address.port())).unwrap();
    let job = pipeline! { source(0..3).for_each(|_| panic!("the job ran")) };
    for error in [StatusPage::bind(address.port()).unwrap_err(), job.options(&options).run().unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::Io);
        assert_mentions(error, &["status page", &address.to_string(), "in use"]);
    }
}

#[test]
fn names_stay_inside_their_labels() {
    let page = StatusPage::bind(0).unwrap();
    let job = pipeline! { source(NamedSplit("a\\\"} 1\nb")).name("x\",y=\"\\").discard() };
    job.status_page(page.clone()).run().unwrap();
    let labels = r#"source="1",name="x\",y=\"\\",split="1",split_name="a\\\"} 1\nb""#;
    assert_mentions(get(&page, "/metrics"), &[&format!("\nstreamflow_split_records_total{{{labels}}} 1\n")]);
}

#[test]
fn a_client_that_stalls_holds_up_neither_others_nor_the_end() {
    let page = StatusPage::bind(0).unwrap();
    let mut stalled = TcpStream::connect(page.address()).unwrap();
    write!(stalled, "POST / HTTP/1.1\r\n{}Content-Length: 100000\r\n\r\n", host(&page)).unwrap();
    assert_mentions(get(&page, "/metrics"), &["streamflow_job_phase{phase=\"created\"} 1\n"]);
    assert_eq!(pipeline! { source(0..2).collect() }.status_page(page).run().unwrap(), [0, 1]);
}

#[test]
fn silent_clients_are_hung_up_on_when_there_are_many_and_at_the_end() {
    let page = StatusPage::bind(0).unwrap();
    let silent = [(); 64].map(|()| TcpStream::connect(page.address()).unwrap());
    let is_hung_up_on = |mut client: &TcpStream| {
        client.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        client.read_to_end(&mut Vec::new()).is_ok()
    };
    assert_mentions(get(&page, "/status.json"), &["\"created\""]);
    assert!(is_hung_up_on(&silent[0]));
    drop(page);
    assert!(silent.iter().all(is_hung_up_on));
}

#[test]
#[cfg(target_os = "linux")]
fn its_threads_sleep_while_nobody_asks_and_end_with_the_job() {
    use crate::{eventually, is_the_child, run_alone};

    if !is_the_child() {
        return assert_eq!(run_alone("status::its_threads_sleep_while_nobody_asks_and_end_with_the_job"), "");
    }
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().map(|thread| thread.unwrap().path());
    let wakings_of_others = || -> Vec<String> {
        let own = std::fs::canonicalize("/proc/thread-self").unwrap();
        let others = threads().filter(|thread| thread.file_name() != own.file_name());
        let statuses: String =
            others.flat_map(|thread| std::fs::read_to_string(thread.join("status"))).collect();
        statuses.lines().filter(|line| line.contains("ctxt_switches")).map(String::from).collect()
    };
    let before = threads().count();
    let page = StatusPage::bind(0).unwrap();
    let (port, (_open, numbers)) = (page.address().port(), crossbeam::channel::unbounded::<u8>());
    let job = pipeline! { source(numbers).discard() }.status_page(page.clone()).spawn().unwrap();
    assert_mentions(get(&page, "/status.json"), &["\"running\""]);
    drop(page);
    eventually(|| {
        let earlier = wakings_of_others();
        std::thread::sleep(std::time::Duration::from_secs(1));
        wakings_of_others() == earlier
    });
    drop(job);
    drop(StatusPage::bind(port).expect("the port is free at once"));
    eventually(|| threads().count() == before);
}
