//! Groups a live stream of page views into visits, which end after 30 minutes without a view.
//!
//!     cargo run --example sessions

use streamflow::prelude::*;

struct View {
    user: &'static str,
    page: &'static str,
    time: Timestamp,
}

/// User, page and minute, in order of arrival.
const VIEWS: [(&str, &str, i64); 7] = [
    ("ada", "/", 0),
    ("grace", "/pricing", 4),
    ("ada", "/docs", 3),
    ("ada", "/docs/windows", 21),
    ("grace", "/signup", 50),
    ("grace", "/welcome", 52),
    ("ada", "/", 95),
];

fn main() -> Result<(), streamflow::Error> {
    let opening: Timestamp = "2025-03-14T09:00:00Z".parse()?;
    let (sender, views) = crossbeam::channel::bounded(16);
    // The job ends when this thread drops the sender.
    std::thread::spawn(move || {
        for (user, page, minute) in VIEWS {
            if sender.send(View { user, page, time: opening + minutes(minute) }).is_err() {
                break;
            }
        }
    });

    pipeline!({
        source(views)
            .event_time(|view| view.time)
            .watermark(minutes(2), Late::Drop)
            .key_by(|view| view.user)
            .window(session(minutes(30)))
            .apply(|user, visit, views, out| {
                let pages: Vec<_> = views.iter().map(|view| view.page).collect();
                out.emit(format!("{} {user}: {}", visit.start(), pages.join(" > ")));
            })
            .print()
    })
    .run()
}
