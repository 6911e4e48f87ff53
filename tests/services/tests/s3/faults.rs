use crate::checkpoints::total;
use crate::{LARGE, assert_says, joined, line, read, text, write};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use streamflow::checkpoint::inspect;
use streamflow::connector::s3::objects;
use streamflow::prelude::*;
use streamflow_services::s3::{at, contents, new_folder, served};
use streamflow_services::{setting, steady};

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    (listener, endpoint)
}

/// The endpoint of a proxy that lets the server act on every request, but loses or spoils a third of the answers.
fn flaky_proxy() -> String {
    let ((listener, endpoint), mut random) = (listen(), fastrand::Rng::with_seed(1));
    let address = setting("S3_ENDPOINT").replace("http://", "");
    let relay =
        |mut client: TcpStream, mut server: TcpStream, mut random: fastrand::Rng| {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(size @ 1..) = server.read(&mut buffer) {
                match if buffer.starts_with(b"HTTP/1.1 ") { random.u8(..9) } else { u8::MAX } {
                    0 => {}
                    1 => drop(client.write_all(&buffer[..size - 1])),
                    2 => drop(client.write_all(
                        b"HTTP/1.1 503 Slow Down\r\nconnection: close\r\ncontent-length: 0\r\n\r\n",
                    )),
                    _ if client.write_all(&buffer[..size]).is_ok() => continue,
                    _ => {}
                }
                break;
            }
            let _ = (client.shutdown(Shutdown::Both), server.shutdown(Shutdown::Both));
        };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (server, random) = (TcpStream::connect(&address).unwrap(), random.fork());
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            thread::spawn(move || relay(client, server, random));
        }
    });
    endpoint
}

#[test]
fn lost_answers_lose_and_repeat_nothing() {
    let (_steady, folder, proxy) = (steady(), new_folder(), flaky_proxy());
    let flaky = |path: &str| at(&format!("{folder}/{path}")).endpoint(&proxy);
    write(flaky("large/a.txt"), LARGE).unwrap();
    assert!(joined(contents(&format!("{folder}/large"))) == text(0..LARGE));
    assert!(read(flaky("large")).unwrap().into_iter().eq((0..LARGE).map(line)));
    for _ in 0..4 {
        total((flaky("checkpoints"), flaky("out/totals.txt")), None, &[1; 5], || ()).unwrap();
    }
    assert!(read(flaky("out")).unwrap().into_iter().eq((1..=20).map(|total| total.to_string())));
}

#[test]
fn a_server_that_is_away_or_silent_is_named() {
    let ((_silent, silent), (_, away)) = (listen(), listen());
    for (endpoint, cause) in [(away, "refused"), (silent, "it does not answer")] {
        let (place, phrases) =
            (at("a.txt").endpoint(&endpoint).retry_for(millis(50)), [&endpoint, cause, "gave up"]);
        thread::scope(|scope| {
            scope.spawn(|| assert_says(read(place.clone()), &phrases));
            scope.spawn(|| assert_says(write(place.clone(), 1), &phrases));
            scope.spawn(|| assert_says(inspect(place.clone()), &phrases));
        });
    }
}

#[test]
fn a_cancel_does_not_wait_for_a_silent_server() {
    let (listener, endpoint) = listen();
    let job =
        pipeline!(move || { source(at("a.txt").endpoint(&endpoint).retry_for(hours(9)).lines()).discard() });
    let control = job.control();
    let _connection = thread::spawn(move || (listener.accept(), control.cancel()));
    assert_says(job.run(), &["cancelled"]);
}

#[test]
fn a_refusal_gives_its_reason_and_no_secret() {
    let _steady = steady();
    let wrong = at("a.txt").credentials(setting("S3_ACCESS_KEY"), "hunter2-wrong").retry_for(hours(1));
    assert!(!format!("{wrong:?}").contains("hunter2"));
    assert_says(read(wrong.clone()), &[&setting("S3_ENDPOINT"), "SignatureDoesNotMatch"]);
    assert_says(write(wrong, 1), &[&setting("S3_ENDPOINT"), "SignatureDoesNotMatch"]);
    assert_says(read(served(s3("s3://no-such-bucket/a.txt"))), &["NoSuchBucket"]);
}

#[test]
fn a_bad_place_is_refused() {
    assert_says(read(served(s3("s3://id:hunter2@test/a.txt"))), &["s3://bucket/path"]);
    assert_says(read(at("a.txt").endpoint("http://id:hunter2@127.0.0.1:1")), &["no user or password"]);
    assert_says(read(at("a/../b.txt")), &["not a usable key"]);
    assert_says(write(at("out/"), 1), &["it is a folder"]);
    let given = objects(Arc::new(object_store::memory::InMemory::new()), "a.txt");
    assert_says(read(given.region("eu-west-3")), &["set up the store itself"]);
}
