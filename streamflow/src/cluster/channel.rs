//! Frames on a TCP connection, authenticated and encrypted by Noise with a pre-shared key.

use snow::{Builder, StatelessTransportState};
use std::io::{self, Read, Write};
use std::net::TcpStream;

const PATTERN: &str = "Noise_NNpsk0_25519_AESGCM_SHA256";
const PROLOGUE: &[u8] = b"streamflow cluster 1";
const MAX_SEALED: usize = u16::MAX as usize;
const TAG_BYTES: usize = 16;
/// A frame also has a byte for its kind.
pub(super) const MAX_PAYLOAD: usize = MAX_SEALED - TAG_BYTES - 1;

pub(super) struct Channel {
    pub(super) socket: TcpStream,
    cipher: StatelessTransportState,
}

/// One direction of a channel: how many frames have gone that way, and room for the next.
#[derive(Default)]
pub(super) struct Direction {
    frames: u64,
    plain: Vec<u8>,
    sealed: Vec<u8>,
}

impl Direction {
    /// For when so many `frames` have gone that way.
    pub(super) fn at(frames: u64) -> Self {
        Self { frames, ..Self::default() }
    }
}

fn refused(cause: snow::Error) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

/// Writes what `seal` makes, after its length, and returns how many bytes that is.
fn write(
    mut socket: &TcpStream,
    room: &mut Vec<u8>,
    seal: impl FnOnce(&mut [u8]) -> Result<usize, snow::Error>,
) -> io::Result<usize> {
    room.resize(2 + MAX_SEALED, 0);
    let length = seal(&mut room[2..]).map_err(refused)?;
    room[..2].copy_from_slice(&(length as u16).to_be_bytes());
    socket.write_all(&room[..2 + length]).map(|()| 2 + length)
}

fn read<'a>(mut socket: &TcpStream, room: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    let mut length = [0; 2];
    socket.read_exact(&mut length)?;
    room.resize(2 + MAX_SEALED, 0);
    let sealed = &mut room[..u16::from_be_bytes(length).into()];
    socket.read_exact(sealed)?;
    Ok(sealed)
}

impl Channel {
    /// The first message can be replayed, so the dialer has shown that it has the `key` only once it sends a frame.
    pub(super) fn shake_hands(socket: TcpStream, key: &[u8; 32], is_dialer: bool) -> io::Result<Self> {
        let builder = Builder::new(PATTERN.parse().map_err(refused)?);
        let builder = builder.prologue(PROLOGUE).and_then(|builder| builder.psk(0, key)).map_err(refused)?;
        let state = if is_dialer { builder.build_initiator() } else { builder.build_responder() };
        let (mut state, mut room) = (state.map_err(refused)?, Vec::new());
        while !state.is_handshake_finished() {
            if state.is_my_turn() {
                write(&socket, &mut room, |room| state.write_message(&[], room))?;
            } else {
                state.read_message(read(&socket, &mut room)?, &mut []).map_err(refused)?;
            }
        }
        Ok(Self { socket, cipher: state.into_stateless_transport_mode().map_err(refused)? })
    }

    /// Returns how many bytes that took.
    pub(super) fn send(&self, outward: &mut Direction, kind: u8, payload: &[u8]) -> io::Result<usize> {
        let Direction { frames, plain, sealed } = outward;
        plain.clear();
        plain.push(kind);
        plain.extend_from_slice(payload);
        *frames += 1;
        write(&self.socket, sealed, |room| self.cipher.write_message(*frames - 1, plain, room))
    }

    pub(super) fn receive<'a>(&self, inward: &'a mut Direction) -> io::Result<(u8, &'a [u8])> {
        let Direction { frames, plain, sealed } = inward;
        plain.resize(MAX_SEALED, 0);
        let length =
            self.cipher.read_message(*frames, read(&self.socket, sealed)?, plain).map_err(refused)?;
        *frames += 1;
        let (&kind, payload) = plain[..length].split_first().ok_or(io::ErrorKind::InvalidData)?;
        Ok((kind, payload))
    }
}
