//! Where a status page may listen, and the names that it answers to there.

use crate::Error;
use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::str::FromStr;

const EXPECTED: &str = "a port from 0 to 65535, or an address such as 127.0.0.1:9464";

/// Where a [`StatusPage`](super::StatusPage) listens: on loopback, unless it is called public.
///
/// ```
/// use streamflow::metrics::StatusAddress;
///
/// assert_eq!("9464".parse::<StatusAddress>()?, StatusAddress::from(9464));
/// assert!("[::1]:9464".parse::<StatusAddress>().is_ok());
/// assert!("0.0.0.0:9464".parse::<StatusAddress>().is_err());
/// assert_eq!("public:0.0.0.0:9464".parse::<StatusAddress>()?, StatusAddress::public(([0, 0, 0, 0], 9464)));
/// # Ok::<(), streamflow::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StatusAddress(pub(super) SocketAddr);

impl StatusAddress {
    /// Any address of this machine. The page has no password, and its errors may quote records.
    pub fn public(address: impl Into<SocketAddr>) -> Self {
        Self(address.into())
    }
}

/// That port of 127.0.0.1.
impl From<u16> for StatusAddress {
    fn from(port: u16) -> Self {
        Self((Ipv4Addr::LOCALHOST, port).into())
    }
}

impl FromStr for StatusAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Ok(port) = text.parse::<u16>() {
            return Ok(port.into());
        }
        let public = text.strip_prefix("public:");
        match public.unwrap_or(text).parse::<SocketAddr>() {
            Ok(address) if public.is_some() || address.ip().is_loopback() => Ok(Self(address)),
            Ok(_) => Err(Error::setup(format!(
                "{text} is not a loopback address, and the status page has no password; to show it to \
                 other machines, write `public:{text}`"
            ))),
            Err(_) => Err(Error::setup(format!("expected {EXPECTED}"))),
        }
    }
}

/// From a number or from text.
impl<'de> Deserialize<'de> for StatusAddress {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PortOrText)
    }
}

struct PortOrText;

impl Visitor<'_> for PortOrText {
    type Value = StatusAddress;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(EXPECTED)
    }

    fn visit_i64<E: de::Error>(self, port: i64) -> Result<StatusAddress, E> {
        u16::try_from(port).map(Into::into).map_err(|_| E::invalid_value(Unexpected::Signed(port), &self))
    }

    fn visit_u64<E: de::Error>(self, port: u64) -> Result<StatusAddress, E> {
        u16::try_from(port).map(Into::into).map_err(|_| E::invalid_value(Unexpected::Unsigned(port), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<StatusAddress, E> {
        text.parse().map_err(E::custom)
    }
}

/// Whether a `Host` header names `served`. Any name but `localhost` could be another site's, pointed here by
/// DNS rebinding so that its scripts may read the page.
pub(super) fn is_named_by(served: SocketAddr, host: &str) -> bool {
    let has_port = host.contains(':') && !host.ends_with(']');
    let host = if has_port { host.to_owned() } else { format!("{host}:80") };
    let is_everywhere = served.ip().is_unspecified();
    match host.parse::<SocketAddr>() {
        Ok(asked) => asked.port() == served.port() && (is_everywhere || asked.ip() == served.ip()),
        Err(_) => {
            (is_everywhere || served.ip().is_loopback())
                && host.eq_ignore_ascii_case(&format!("localhost:{}", served.port()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_named_by;

    #[test]
    fn a_page_answers_to_its_own_addresses_and_to_no_name_but_localhost() {
        for (served, host, is_named) in [
            ("127.0.0.1:80", "127.0.0.1", true),
            ("127.0.0.1:81", "127.0.0.1", false),
            ("[::1]:80", "[::1]", true),
            ("[::1]:81", "LocalHost:81", true),
            ("0.0.0.0:81", "192.0.2.1:81", true),
            ("0.0.0.0:81", "jobs.example:81", false),
            ("192.0.2.1:81", "192.0.2.2:81", false),
            ("192.0.2.1:81", "localhost:81", false),
        ] {
            assert_eq!(is_named_by(served.parse().unwrap(), host), is_named, "{host} for {served}");
        }
    }
}
