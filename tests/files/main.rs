//! Where bytes come from: folders, archives, encodings, growing files and sockets.

#[path = "../common/mod.rs"]
mod common;
mod decoding;
mod event_time;
mod folders;
mod following;
mod resuming;
mod site;
mod sockets;
mod watching;
