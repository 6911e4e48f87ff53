//! What each request is answered with.

use super::server::Reply;
use super::{Latest, address, json, prometheus};
use std::net::SocketAddr;
use tiny_http::{Method, Request};

pub(super) fn reply(request: &Request, served: SocketAddr, latest: &Latest) -> Reply {
    let refusal =
        |status, reason: &str| Reply { status, media_type: "text/plain", body: format!("{reason}\n") };
    let hosts: Vec<_> = request.headers().iter().filter(|header| header.field.equiv("Host")).collect();
    if !matches!(hosts[..], [host] if address::is_named_by(served, host.value.as_str())) {
        return refusal(403, "Ask for this page by the IP address and port that it is served at.");
    }
    if !matches!(request.method(), Method::Get | Method::Head) {
        return refusal(405, "This page can only be read.");
    }
    let (media_type, body) = match request.url().split('?').next() {
        Some("/") => ("text/html", include_str!("page/index.html").to_owned()),
        Some("/style.css") => ("text/css", include_str!("page/style.css").to_owned()),
        Some("/script.js") => ("text/javascript", include_str!("page/script.js").to_owned()),
        Some("/status.json") => ("application/json", json::status(&latest.get()).to_string()),
        Some("/metrics") => ("text/plain; version=0.0.4", prometheus::text(&latest.get())),
        _ => return refusal(404, "There is no such page. Try / or /metrics."),
    };
    Reply { status: 200, media_type, body }
}
