use super::{assert_says, every_way, outcomes, records};
use crate::connector::testing::{read_lines, stored};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct Order {
    id: u8,
    note: String,
}

#[test]
fn lines_arrays_and_indented_values_give_the_same_records() {
    let (a, b) = (r#"{"id":1,"note":"],\"{\\"}"#, r#"{"id":2,"note":""}"#);
    let indented = |text: &str| serde_json::to_string_pretty(&text.parse::<Value>().unwrap()).unwrap();
    let clean = [Order { id: 1, note: "],\"{\\".to_owned() }, Order { id: 2, note: String::new() }];
    for text in [
        format!("\u{FEFF}{a}\r\n \r\n\u{FEFF}{b}"),
        format!("{a}\r{b}\r"),
        format!("{a}{b}"),
        format!("\u{FEFF}{a} {b}\r\n"),
        format!("[{a},{b}]"),
        format!("\n [\r\n{a},\r\n{b},\r\n]\r\n"),
        format!("\u{FEFF}[{a}]\n\u{FEFF}[]\n[{b}]\n"),
        indented(&format!("[{a},{b}]")),
        format!("{}\n{}", indented(a), indented(b)),
        indented(a) + &indented(b),
        "[1,\"],\\\"{\\\\\"]\n[2,\"\"]".to_owned(),
    ] {
        assert_eq!(records(&text, |place| place.json::<Order>()), clean, "{text}");
    }
    assert_eq!(records("[ ]", |place| place.json::<Order>()), []);
}

#[test]
fn the_record_type_tells_an_array_of_records_from_a_record_that_is_an_array() {
    for text in ["[1,2]", "[1,2]\n", "[[1,2]]", "[\n  1,\n  2\n]", "[\n  [1,\n 2]\n]"] {
        assert_eq!(records(text, |place| place.json::<Vec<u8>>()), [[1, 2]], "{text}");
    }
    assert_eq!(records("[]", |place| place.json::<Vec<u8>>()), [[0; 0]]);
    assert_eq!(records("[[]]", |place| place.json::<Vec<Vec<u8>>>()), [[[0; 0]]]);
    assert_eq!(records("[1,2]", |place| place.json::<u8>()), [1, 2]);

    assert_eq!(records("[1,2]\n[3]", |place| place.json::<Value>()), [json!([1, 2]), json!([3])]);
    for text in ["[1,2]\n", "[\n1,2]", "[1\n,2]"] {
        assert_eq!(records(text, |place| place.json::<Value>()), [1, 2], "{text}");
    }
    assert_eq!(records("[1,2]", |place| place.json::<Value>().array(false)), [json!([1, 2])]);
    assert_eq!(records("[1]\n[2]", |place| place.json::<Value>().array(true)), [1, 2]);
}

#[test]
fn a_first_line_that_is_broken_does_not_change_the_layout() {
    for first in ["[INFO] starting", "{", "{\"id\":"] {
        let read = outcomes(format!("{first}\n{{\"id\":1,\"note\":\"\"}}\n"), |place| place.json::<Order>());
        assert_eq!((read.len(), read.iter().flatten().count()), (2, 1), "{first}");
    }
}

#[test]
fn a_bad_element_has_its_own_line_and_bytes() {
    let text = b"[\n 1,\n \"x\",\n [2,\n ?],\n \"\xFF\", 123456789012345678901234567890,\n 3,\n 4";
    let read = every_way(text, 1, |place| place.json::<u8>().max_record_size(20)).unwrap();
    let shown: Vec<_> = read.iter().map(|(line, row)| (*line, row.as_ref().ok().copied())).collect();
    assert_eq!(shown, [(2, Some(1)), (3, None), (4, None), (6, None), (6, None), (7, Some(3)), (8, None)]);
    assert_eq!(read[2].1.as_ref().unwrap_err().bytes(), b"[2,\n ?]");
    for text in ["[1,2", "[1,", "[1,\n"] {
        assert_says(&outcomes(text, |place| place.json::<u8>())[1], &["ends inside an array"]);
    }
}

#[test]
fn an_element_whose_brackets_do_not_balance_harms_no_other() {
    let element = |id| json!({"id": id, "note": "", "parts": [{"id": 9, "note": ""}, {"sizes": [1, 2]}]});
    let all = Value::from_iter((1..=3).map(element));
    let each = |spell: fn(&Value) -> String| Vec::from_iter((1..=3).map(|id| spell(&element(id))));
    for text in [
        format!("{all:#}"),
        format!("[\n{}\n]", each(Value::to_string).join(",\r\n")),
        each(|element| format!("{element:#}")).join("\n"),
    ] {
        // Each closing bracket of the second element is lost in turn, or is the wrong one, or follows a stray quote.
        let second = text.find("2,").unwrap()..text.find("3,").unwrap();
        for (at, _) in text.match_indices([']', '}']).filter(|(at, _)| second.contains(at)) {
            for slip in ["", if text[at..].starts_with(']') { "}" } else { "]" }, "\"}"] {
                let broken = [&text[..at], slip, &text[at + 1..]].concat();
                let read = outcomes(&broken, |place| place.json::<Order>());
                assert_eq!(Vec::from_iter(read.iter().flatten().map(|it| it.id)), [1, 3], "{broken}");
                assert!(read.len() > 2, "{broken}");
            }
        }
    }
    let read = outcomes("[\n1,\n2],\n[3],\n[4]\n]", |place| place.json::<Value>());
    assert_eq!((read.len(), read.iter().flatten().count()), (5, 4), "{read:?}");
}

#[test]
fn where_no_layout_shows_the_next_element_the_message_says_what_is_lost() {
    let text = r#"[{"id":1,"note":"",{"id":2,"note":""},{"id":3,"note":""}]"#;
    for size in [30, 1000] {
        let read = outcomes(text, |place| place.json::<Order>().max_record_size(size));
        assert_says(&read[0], &["line 1", "do not balance", "those after it"]);
    }
}

#[test]
fn objects_that_share_a_line_are_records_of_their_own() {
    let read =
        outcomes(r#"{"id":1,"note":"\t"}{"id":-2}{"id":3,"note":""}{"id""#, |place| place.json::<Order>());
    assert_eq!(Vec::from_iter(read.iter().map(Result::is_ok)), [true, false, true, false]);
    assert_says(&read[1], &["line 1", "field `id`"]);
}

#[test]
fn the_size_limit_is_for_elements_and_not_for_their_array() {
    let line = format!("[{}0]\n", format!("\"{}\",", "x".repeat(9_997)).repeat(120));
    assert_eq!(records(&line, |place| place.json::<Value>().max_record_size(10_000)).len(), 121);
    let twice = outcomes(line.repeat(2), |place| place.json::<Value>().max_record_size(10_000));
    assert_says(&twice[121], &["line 2", ".array(false)"]);
}

#[test]
fn a_log_may_be_joined_from_several_or_end_its_lines_in_carriage_returns() {
    let lines = |text: &str| -> Vec<_> {
        read_lines(stored(text).lines(), 1).unwrap().into_iter().map(|(_, line)| line.unwrap()).collect()
    };
    assert_eq!(lines("\u{FEFF}a\r\n\u{FEFF}b\r\n"), ["a", "b"]);
    assert_eq!(lines("a\r\rb\r"), ["a", "", "b"]);
    assert_eq!(lines("1%\r2%\ndone"), ["1%\r2%", "done"]);
}
