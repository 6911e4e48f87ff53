//! The status page in headless Chromium, which has to be on `PATH` or named by `$CHROMIUM`.
//!
//!     cargo test --test browser

mod chromium;
#[path = "../observe/named_split.rs"]
mod named_split;

use chromium::Tab;
use crossbeam::channel::unbounded;
use named_split::NamedSplit;
use streamflow::metrics::StatusPage;
use streamflow::prelude::*;

/// Checks that the page has met no error, and has asked for nothing but its own files.
fn assert_is_clean(tab: &Tab, url: &str) {
    for event in &tab.events {
        match event["method"].as_str().unwrap() {
            "Runtime.exceptionThrown" | "Log.entryAdded" => panic!("{event}"),
            "Network.requestWillBeSent" => {
                let asked = event["params"]["request"]["url"].as_str().unwrap();
                assert!(asked.starts_with(url) || asked.starts_with("data:"), "{asked}");
            }
            _ => {}
        }
    }
}

#[test]
fn a_running_job_shows_its_graph_and_why_its_windows_wait() {
    let ((web, web_orders), (shop, shop_orders)) = (unbounded::<Timestamp>(), unbounded::<Timestamp>());
    let job = pipeline!(move || {
        let web = source(web_orders).name("web orders").event_time(|t| *t).watermark(secs(5), Late::Drop);
        let shop = source(shop_orders).name("shop orders").event_time(|t| *t).watermark(secs(5), Late::Drop);
        let counts = web
            .union(shop)
            .key_by(|t| t.as_millis() % 40)
            .window(tumbling(minutes(1)))
            .count()
            .name("per product");
        counts.window_all(tumbling(hours(1))).max(|c| c.value).name("busiest").for_each(drop)
    });
    let page = StatusPage::bind(0).unwrap();
    let job = job.status_page(page.clone()).spawn().unwrap();
    let mut tab = Tab::open(&page.url());
    tab.wait_for("#phase", "running");
    tab.wait_for("#splits", "quiet since");
    assert_eq!(tab.texts("#waiting"), ["No window or timer is waiting."]);

    let start: Timestamp = "2025-03-14T09:00:00Z".parse().unwrap();
    (0..24_000).for_each(|n| web.send(start + millis(n * 13)).unwrap());
    (0..8000).for_each(|n| shop.send(start + millis(n * 13)).unwrap());
    tab.wait_for("#totals", "32,000");
    tab.wait_for("#waiting .notice", "2025-03-14T09:02:05Z or later");
    let answer = &tab.texts("#waiting .notice")[0];
    assert!(answer.starts_with("\"per product\"") && answer.contains("held by \"shop orders\""), "{answer}");
    assert_eq!(tab.texts(".stage h3"), ["Stage 1", "Stage 2", "Stage 3"]);
    assert_eq!(tab.texts(".step.waiting b"), ["per product", "busiest"]);
    assert_eq!((tab.texts(".edge.exchange").len(), tab.texts(".combiner").len()), (2, 1));
    let slowest = tab.texts("#splits tbody tr:first-child td");
    assert!(slowest[0].contains("shop orders") && slowest[2].contains("holds time back"), "{slowest:?}");
    assert_eq!(slowest[3], "8,000");

    let backgrounds = ["light", "dark"].map(|scheme| {
        tab.prefer_colours(scheme);
        tab.screenshot(&format!("status-{scheme}"));
        tab.evaluate("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(backgrounds[0], backgrounds[1]);

    let rate = "#stages tbody tr:first-child td:nth-child(4)";
    tab.wait_until(rate, |now_that_it_is_idle| now_that_it_is_idle == "0/s");
    job.drain();
    tab.wait_for("#phase", "finished");
    assert_ne!(tab.texts(rate), ["0/s"], "an ended job shows its mean rate");
    assert_is_clean(&tab, &page.url());
}

#[test]
fn names_and_errors_stay_text() {
    let page = StatusPage::bind(0).unwrap();
    let job = pipeline! {
        source(NamedSplit("<img src=split>")).name("<img src=step>").try_for_each(|_| Err("</p><img src=error>"))
    };
    job.status_page(page.clone()).run().unwrap_err();
    let mut tab = Tab::open(&page.url());
    tab.wait_for("#phase", "failed");
    tab.wait_for("#error:not([hidden])", "</p><img src=error>");
    tab.wait_for(".step", "<img src=step>");
    tab.wait_for("#splits", "<img src=split>");
    assert_eq!(tab.texts("img").len(), 0);
    tab.screenshot("status-failed");
    assert_is_clean(&tab, &page.url());
}

#[test]
fn a_loop_is_drawn_and_stays_when_the_job_has_gone() {
    let (_open, numbers) = unbounded::<u64>();
    let job = pipeline!(move || {
        let numbers = source(numbers);
        let odd = numbers.iterate(|all| all.map(|n| n / 2).partition(|n| n % 2 == 0 && *n > 0));
        (odd.key_by(|n| *n).count().discard(), numbers.discard())
    });
    let page = StatusPage::bind(0).unwrap();
    let mut tab = Tab::open(&page.url());
    tab.wait_for("#phase", "created");
    let (url, job) = (page.url(), job.status_page(page).spawn().unwrap());
    tab.wait_for(".edge.feedback", "feedback");
    tab.screenshot("status-loop");
    assert_is_clean(&tab, &url);
    drop(job);
    tab.wait_for("#offline:not([hidden])", "does not answer");
    assert_eq!(tab.texts(".edge.feedback").len(), 1);
}
