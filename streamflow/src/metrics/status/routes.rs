//! What each request is answered with.

use super::server::Reply;
use super::{Latest, address, json, prometheus};
use httparse::Request;
use std::net::SocketAddr;

pub(super) fn reply(request: &Request<'_, '_>, served: SocketAddr, latest: &Latest) -> Reply {
    let hosts =
        Vec::from_iter(request.headers.iter().filter(|header| header.name.eq_ignore_ascii_case("Host")));
    if !matches!(hosts[..], [host] if address::is_named_by(served, &String::from_utf8_lossy(host.value))) {
        let reason = "Ask for this page by the IP address and port that it is served at.";
        return Reply::refusal("403 Forbidden", reason);
    }
    if !matches!(request.method, Some("GET" | "HEAD")) {
        return Reply::refusal("405 Method Not Allowed", "This page can only be read.");
    }
    let (media_type, body) = match request.path.and_then(|path| path.split('?').next()) {
        Some("/") => ("text/html", include_str!("page/index.html").to_owned()),
        Some("/style.css") => ("text/css", include_str!("page/style.css").to_owned()),
        Some("/script.js") => ("text/javascript", include_str!("page/script.js").to_owned()),
        Some("/status.json") => ("application/json", json::status(&latest.get()).to_string()),
        Some("/metrics") => ("text/plain; version=0.0.4", prometheus::text(&latest.get())),
        _ => return Reply::refusal("404 Not Found", "There is no such page. Try / or /metrics."),
    };
    Reply { status: "200 OK", media_type, body }
}
