//! Where bytes come from: folders, archives, encodings, growing files and sockets.

#[path = "../common/mod.rs"]
mod common;
mod decoding;
mod event_time;
mod folders;
mod following;
#[path = "../common/kills.rs"]
#[allow(dead_code)]
mod kills;
mod resuming;
mod site;
mod sockets;
mod watching;
