//! Whole jobs over files as people save them, on any number of threads and in batches of any size.

#[path = "../common/mod.rs"]
mod common;

use common::Schedule;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use streamflow::prelude::*;
use streamflow::source::BadRecord;
use tempfile::NamedTempFile;

const SCHEDULES: [Schedule; 3] = [Schedule::DEFAULT, Schedule::fixed(3, 2), Schedule::rotating(2, 50)];

fn saved(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

#[derive(Deserialize)]
struct Weather<'a> {
    origin: &'a str,
    temp: Option<f64>,
    wind_gust: Option<f64>,
    time_hour: Timestamp,
}

#[test]
fn daily_weather_needs_no_option_however_it_was_saved() {
    // The clocks of New York went forward at 07:00 UTC on the third of these days.
    let start: Timestamp = "2013-03-08T05:00:00Z".parse().unwrap();
    let day_of = |hour: i64| (hour + i64::from(hour >= 50)) / 24;
    let (mut random, mut days) = (fastrand::Rng::with_seed(1), BTreeMap::<_, (Vec<f64>, Option<f64>)>::new());
    let mut text = String::from("origin,temp,note,wind_gust,time_hour\n");
    for (origin, hour) in
        ["EWR", "JFK"].into_iter().flat_map(|origin| (0..119).map(move |hour| (origin, hour)))
    {
        let [temp, gust] =
            [9, 2].map(|odds| (random.u8(..10) < odds).then(|| f64::from(random.u16(..800)) / 8.0));
        let (temps, highest) = days.entry((day_of(hour), origin.to_owned())).or_default();
        temps.extend(temp);
        *highest = highest.iter().copied().chain(gust).reduce(f64::max);
        let [temp, gust] = [temp, gust].map(|value| value.map_or("NA".to_owned(), |value| value.to_string()));
        writeln!(text, "{origin},{temp},\"two\nlines\",{gust},{}", start + hours(hour)).unwrap();
    }
    let average = |temps: &[f64]| temps.iter().sum::<f64>() / temps.len() as f64;
    let expected: Vec<_> =
        days.into_iter().map(|((_, key), (temps, gust))| (key, (average(&temps), gust))).collect();

    let german = text.replace(',', ";").replace('.', ",").replace("NA", "").replace('\n', "\r\n");
    let titled = format!("\u{FEFF}Wetter;;;;\r\n;;;;\r\n{}", german.replace("wind_gust", "Wind Gust"));
    for text in [titled, text.replace(',', "\t").replace("NA", "NULL").replace('\n', "\r"), text] {
        let path = saved(text);
        for schedule in SCHEDULES {
            let job = pipeline! {
                source(file(path.path()).csv::<Weather<'_>>())
                    .event_time(|w| w.time_hour)
                    .key_by(|w| w.origin)
                    .window(calendar_days("America/New_York"))
                    .aggregate((mean(|w| w.temp), max(|w| w.wind_gust)))
                    .map(|day| (day.key, day.value))
                    .collect()
            };
            assert_eq!(schedule.run(job).unwrap(), expected, "{schedule:?}");
        }
    }
}

#[derive(Deserialize)]
struct Order<'a> {
    id: u64,
    note: &'a str,
}

/// Checks that of 3,000 records, one to a line from line 2, every 700th is bad and has its place and bytes.
fn assert_sorted_out(
    path: &NamedTempFile,
    (good, bad): (Vec<(u64, usize)>, Vec<BadRecord>),
    line: fn(u64) -> String,
) {
    assert_eq!(good, (0..3000).filter(|id| id % 700 != 0).map(|id| (id, 3)).collect::<Vec<_>>());
    let found: Vec<_> = bad.iter().map(|bad| (bad.input(), bad.line(), bad.bytes().to_vec())).collect();
    let name = path.path().to_str().unwrap();
    assert_eq!(
        found,
        (0..3000).step_by(700).map(|id| (name, id + 2, line(id).into_bytes())).collect::<Vec<_>>()
    );
}

#[test]
fn unclosed_quotes_are_set_aside_in_order() {
    let line = |id: u64| if id.is_multiple_of(700) { format!("{id},\"a") } else { format!("{id},a b") };
    let path = saved(format!("id,note\n{}", (0..3000).map(line).collect::<Vec<_>>().join("\n")));
    for schedule in SCHEDULES {
        let job = pipeline! {
            let (orders, bad) = source(file(path.path()).csv::<Order<'_>>()).with_errors();
            (orders.map(|order| (order.id, order.note.len())).collect(), bad.collect())
        };
        assert_sorted_out(&path, schedule.run(job).unwrap(), line);
    }
}

#[test]
fn the_elements_of_an_array_are_lent_or_set_aside_in_order() {
    let line = |id: u64| {
        format!(r#"{{"id":{id},"note":{}}}"#, if id.is_multiple_of(700) { "?" } else { r#""],\n""# })
    };
    let path = saved(format!("[\n{}\n]", (0..3000).map(line).collect::<Vec<_>>().join(",\n")));
    for schedule in SCHEDULES {
        let job = pipeline! {
            let (orders, bad) = source(file(path.path()).json::<Order<'_>>().max_record_size(99)).with_errors();
            (orders.map(|order| (order.id, order.note.len())).collect(), bad.collect())
        };
        assert_sorted_out(&path, schedule.run(job).unwrap(), line);
    }
}
