use super::scanner::Scanner;
use crate::connector::testing::{awkward_text, drive, outcomes, records, seeds, stored, written};
use crate::format::protocol::Arena;
use crate::source::feed::{IntoParsingFeed, Lend, Parsed};
use fastrand::Rng;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt::Debug;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Everything {
    id: u64,
    signed: i32,
    wide: i128,
    single: f32,
    double: f64,
    text: String,
    #[serde(rename = "a key of more than sixteen bytes, \"quoted\"")]
    flag: Option<bool>,
    kinds: Vec<Kind>,
    by_number: BTreeMap<i8, (char, ())>,
    either: Either,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    Unit,
    Newtype(u8),
    Tuple(u8, u8),
    Struct { x: u8 },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Either {
    Number(i64),
    Text(String),
}

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "compared through `Debug`")]
struct Few {
    id: u64,
    text: Option<String>,
}

fn everything(random: &mut Rng) -> Everything {
    let mut kinds = vec![Kind::Unit, Kind::Newtype(1), Kind::Tuple(2, 3), Kind::Struct { x: 4 }];
    random.shuffle(&mut kinds);
    kinds.truncate(random.usize(..3));
    Everything {
        id: random.u64(..) >> random.u32(..64),
        signed: random.i32(..) >> random.u32(..32),
        wide: random.i128(..) >> random.u32(..128),
        single: random.f32() * 10f32.powi(random.i32(-30..30)),
        double: f64::from(random.i32(..)) / 10f64.powi(random.i32(-9..20)),
        text: awkward_text(random),
        flag: random.bool().then(|| random.bool()),
        kinds,
        by_number: (0..random.u8(..3)).map(|_| (random.i8(..), (random.char(..), ()))).collect(),
        either: if random.bool() {
            Either::Number(random.i64(..))
        } else {
            Either::Text(awkward_text(random))
        },
    }
}

fn mutate(line: &str, random: &mut Rng) -> String {
    let pieces = [
        "",
        " ",
        "\t",
        "\r",
        "\"",
        "\\",
        ",",
        ":",
        "[",
        "]",
        "{",
        "}",
        "-",
        "+",
        ".",
        "0",
        "9",
        "e",
        "E400",
        "null",
        "\\u00e9",
        "\\ud83d",
        "\\ude00",
        "\\ud83d\\ude00",
        "\\/",
        "\u{1}",
        "é",
        "\"id\":1,",
        "\"new\":[{\"a\":-0}],",
    ];
    let start = line.floor_char_boundary(random.usize(..=line.len()));
    let end = line.floor_char_boundary(start + random.usize(..3));
    [&line[..start], random.choice(pieces).unwrap(), &line[end..]].concat()
}

/// Checks that the scanner accepts the lines that serde_json does, with the same values.
fn scanner_agrees<T: DeserializeOwned + Debug>(lines: &[String]) {
    let text = lines.join("\n") + "\n";
    let (mut space, mut start) = (Vec::new(), 0);
    let mut scanner = Scanner::new(&text, Arena::new(&mut space, text.len()));
    for line in lines {
        scanner.at = start;
        start += line.len() + 1;
        scanner.begin_line();
        let fast = T::deserialize(&mut scanner).ok().filter(|_| scanner.end_line());
        assert!(fast.is_none() || scanner.at == start, "{line}");
        if fast.is_none() && line.contains("\\ud") {
            // Half a surrogate pair in a key is left to serde_json, which allows it where nobody reads it.
            continue;
        }
        // `Debug` tells 0.0 from -0.0.
        assert_eq!(format!("{fast:?}"), format!("{:?}", serde_json::from_str::<T>(line).ok()), "{line}");
    }
}

#[test]
fn the_scanner_agrees_with_serde_json_on_mutated_records() {
    for mut random in seeds(150) {
        let mut lines = Vec::new();
        for _ in 0..30 {
            let line = serde_json::to_string(&everything(&mut random)).unwrap();
            lines.push((0..random.u8(..3)).fold(line, |line, _| mutate(&line, &mut random)));
        }
        scanner_agrees::<Everything>(&lines);
        scanner_agrees::<Few>(&lines);
        scanner_agrees::<Value>(&lines);
        scanner_agrees::<IgnoredAny>(&lines);
    }
}

#[test]
fn the_scanner_agrees_with_serde_json_on_numbers() {
    let edges = ["-0", "-0.0", "0e0", "18446744073709551615", "18446744073709551616", "-9223372036854775808"];
    let more = ["-9223372036854775809", "1e309", "4.9e-324", "3.4028236e38", "9007199254740993", "1.", "01"];
    for mut random in seeds(100) {
        let mut lines: Vec<String> = edges.into_iter().chain(more).map(str::to_owned).collect();
        for _ in 0..50 {
            let mut line = String::new();
            for (lead, most) in [(random.choice(["", "-", " "]).unwrap(), 22), (".", 12), ("e-", 3)] {
                line.push_str(lead);
                line.extend((0..random.usize(..most)).map(|_| random.digit(10)));
                if random.bool() {
                    break;
                }
            }
            lines.push(line);
        }
        scanner_agrees::<Value>(&lines);
        scanner_agrees::<f64>(&lines);
        scanner_agrees::<f32>(&lines);
        scanner_agrees::<i64>(&lines);
        scanner_agrees::<u128>(&lines);
        scanner_agrees::<IgnoredAny>(&lines);
    }
}

#[test]
fn the_keys_of_one_line_never_change_how_the_next_is_read() {
    let many: Vec<_> = (0..100).map(|n| format!("\"{}{n}\":1", "k".repeat(n % 40))).collect();
    let many = format!("{{{}}}", many.join(","));
    let shapes = [
        r#"{"a":1,"b":2}"#,
        r#"{"a":{,"b":2}}"#,
        r#"{"a":{"b":2}}"#,
        r#"{"a":1"b":2}"#,
        r#"{"a": 1 , "b" :  2 }"#,
        r#"{"a":1,"b":}"#,
        r#"{"\u0061":1,"1":2}"#,
        r#"{"1":1,"\u0032":2}"#,
        r#"{"1":1, "2": 2}"#,
        &many,
    ];
    let pairs = shapes.iter().flat_map(|first| shapes.iter().flat_map(move |second| [first, second]));
    let lines: Vec<String> = pairs.map(|&line| line.to_owned()).collect();
    scanner_agrees::<Value>(&lines);
    scanner_agrees::<BTreeMap<u8, u8>>(&lines);
    scanner_agrees::<IgnoredAny>(&lines);
}

#[test]
fn deep_nesting_is_a_bad_record() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    scanner_agrees::<Value>(&[nested(127), nested(128)]);
    let read = outcomes(stored(nested(100_000) + "\n1").json::<Value>());
    assert!(read[0].as_ref().unwrap_err().contains("recursion limit exceeded"));
    assert_eq!(read[1], Ok(1.into()));
}

#[test]
fn whatever_is_written_reads_back() {
    for mut random in seeds(50) {
        let all: Vec<_> = (0..20).map(|_| everything(&mut random)).collect();
        assert_eq!(records(stored(written(|place| place.json(), &all).unwrap()).json::<Everything>()), all);
    }
}

#[test]
fn strings_with_escapes_are_lent_too() {
    #[derive(Deserialize)]
    struct Note<'a> {
        text: &'a str,
        n: u8,
    }
    let longest = r#"{"text":"\u00e9\ud83d\ude00\n","n":2}"#;
    let lines = [r#"{"text":"a\"b","n":1}"#, longest, r#"{"text":"\t","n":-1}"#].join("\r\n");
    let feed = stored(lines).json::<Note<'_>>().max_record_size(longest.len()).into_parsing_feed();
    let mut seen = Vec::new();
    drive(feed, 1000, |batch| {
        let notes: Vec<_> = Lend::<Parsed<Note<'_>>>::lend(batch)?.rows.collect();
        seen.extend(notes.into_iter().map(|(_, note)| match note {
            Ok(Note { text, n }) => format!("{text}{n}"),
            Err(bad) => bad.to_string(),
        }));
        Ok(())
    })
    .unwrap();
    assert_eq!(
        seen,
        ["a\"b1", "é😀\n2", "input, line 3, field `n`: invalid value: integer `-1`, expected u8"]
    );
}

#[test]
fn errors_name_the_line_and_the_field() {
    #[derive(Debug, Deserialize)]
    struct Order {
        #[serde(rename = "items")]
        _items: Vec<Few>,
    }
    let text = "\n{\"items\":[{\"id\":1},{\"id\":\"x\"}]}\r\n \n{\"items\":[{}]}\n{\"items\":[]} x\n{\"items\":\n{\"items\":NaN}";
    let errors: Vec<_> = outcomes(stored(text).json::<Order>()).into_iter().map(Result::unwrap_err).collect();
    assert_eq!(
        errors,
        [
            "input, line 2, field `items[1].id`: invalid type: string \"x\", expected u64",
            "input, line 4, field `items[0].id`: missing field `id`",
            "input, line 5: trailing characters at column 14",
            "input, line 6, field `items`: EOF while parsing a value at column 9",
            "input, line 7, field `items`: expected a JSON value, found `NaN` at column 10",
        ]
    );
}
