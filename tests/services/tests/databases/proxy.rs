//! Stands between a job and the test's server, and cuts connections at chosen moments.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread;

#[derive(Clone, Copy)]
pub enum Cut {
    /// When the server has answered a `COMMIT`, which the client never hears.
    AfterCommit,
    AfterAnswering(usize),
}

/// Returns its address, and how many of the first `cuts` connections it has yet to cut.
pub fn start(server: &str, cut: Cut, cuts: u32) -> (String, Arc<AtomicU32>) {
    let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.to_owned());
    let (address, left) = (listener.local_addr().unwrap().to_string(), Arc::new(AtomicU32::new(cuts)));
    let shared = Arc::clone(&left);
    thread::spawn(move || {
        for client in listener.incoming().map(Result::unwrap) {
            let (server, left) = (TcpStream::connect(&server).unwrap(), Arc::clone(&shared));
            let (has_committed, mut answered) = (Arc::new(AtomicBool::new(false)), 0);
            let note = Arc::clone(&has_committed);
            pipe(&client, &server, move |bytes| {
                note.fetch_or(bytes.strip_suffix(b"\0").unwrap_or(bytes).ends_with(b"COMMIT"), SeqCst);
                true
            });
            pipe(&server, &client, move |bytes| {
                answered += bytes.len();
                let is_due = match cut {
                    Cut::AfterCommit => has_committed.load(SeqCst),
                    // Each connection gets further than the last.
                    Cut::AfterAnswering(most) => answered > most * (1 + cuts - left.load(SeqCst)) as usize,
                };
                !is_due || left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err()
            });
        }
    });
    (address, left)
}

fn pipe(from: &TcpStream, to: &TcpStream, mut passes: impl FnMut(&[u8]) -> bool + Send + 'static) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let mut buffer = [0; 16 << 10];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && passes(&buffer[..count])
            && to.write_all(&buffer[..count]).is_ok()
        {}
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    });
}
