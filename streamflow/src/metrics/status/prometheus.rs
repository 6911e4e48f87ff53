//! A snapshot in Prometheus's text format.

use crate::metrics::Snapshot;
use crate::metrics::catalogue::{FAMILIES, Family};
use std::fmt::Write;

pub(super) fn text(now: &Snapshot) -> String {
    let mut text = String::new();
    for family @ Family { name, help, .. } in FAMILIES {
        let kind = if family.is_counter() { "counter" } else { "gauge" };
        let _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        for (subject, value) in family.samples(now) {
            let Some(value) = value else { continue };
            let _ = writeln!(text, "{name}{} {}", label_set(&subject.labels(now)), number(value));
        }
    }
    text
}

fn label_set(labels: &[(&str, String)]) -> String {
    let escaped = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
    let pairs: Vec<_> = labels.iter().map(|(name, text)| format!("{name}=\"{}\"", escaped(text))).collect();
    if pairs.is_empty() { String::new() } else { format!("{{{}}}", pairs.join(",")) }
}

fn number(value: f64) -> String {
    if value == f64::INFINITY { "+Inf".to_owned() } else { value.to_string() }
}
