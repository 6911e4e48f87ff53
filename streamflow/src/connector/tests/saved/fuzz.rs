//! Seeded fuzzing against the csv crate, serde_json and the standard library.

use super::csv::Reading;
use super::every_way;
use super::json::Order;
use crate::connector::testing::{Numbered, awkward_text, jumble, read, seeds, stored};
use crate::time::Timestamp;
use fastrand::Rng;
use serde_json::Value;

fn all_good<T>(rows: Numbered<T>) -> Option<Vec<T>> {
    rows.into_iter().map(|(_, row)| row.ok()).collect()
}

fn mutate(mut bytes: Vec<u8>, pieces: &[&[u8]], random: &mut Rng) -> Vec<u8> {
    for _ in 0..random.u8(..4) {
        let start = random.usize(..=bytes.len());
        bytes.splice(start..bytes.len().min(start + random.usize(..3)), jumble(random, pieces, 2));
    }
    bytes
}

#[test]
fn rows_that_we_accept_are_those_of_the_csv_crate() {
    for mut random in seeds(200) {
        let separator = random.choice(*b",;\t").unwrap();
        let pieces: &[&[u8]] =
            &[&[separator], &[separator], b"\n", b"\r\n", b"a", b" b", b"\"", b"\"\"", b"\"x\n,;\""];
        let mut writer =
            ::csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(Vec::new());
        for _ in 0..random.u8(..30) {
            let cells: Vec<_> = (0..random.u8(1..5)).map(|_| jumble(&mut random, pieces, 3)).collect();
            writer.write_record(cells).unwrap();
        }
        let sound = writer.into_inner().unwrap();
        let bytes = mutate(sound.clone(), pieces, &mut random);
        let ours = every_way(&bytes, random.usize(1..90), |place| {
            place.csv::<Vec<String>>().no_header().separator(separator.into()).trim(false).verbatim()
        });
        let (ours, text) = (all_good(ours.unwrap()), String::from_utf8(bytes).unwrap());
        assert!(ours.is_some() || text.as_bytes() != sound, "{text:?}");
        // The crate ends rows at any carriage return, and keeps spaces after a closing quote.
        let is_comparable = !text.replace("\r\n", "").contains('\r') && !text.contains("\" ");
        let mut reader = ::csv::ReaderBuilder::new();
        let reader =
            reader.delimiter(separator).flexible(true).has_headers(false).from_reader(text.as_bytes());
        let has_text = |row: &Vec<String>| row.iter().any(|cell| !cell.trim().is_empty());
        if let Some(ours) = ours.filter(|_| is_comparable) {
            let theirs: Vec<_> = reader.into_deserialize().map(Result::unwrap).filter(has_text).collect();
            assert_eq!(ours.into_iter().filter(has_text).collect::<Vec<_>>(), theirs, "{text:?}");
        }
    }
}

#[test]
fn no_choice_of_the_csv_reader_depends_on_the_cuts() {
    let junk: &[&[u8]] = &[
        b"\n",
        b"\r",
        b"\r\n",
        b",",
        b";",
        b"\t",
        b"\"",
        b"\"\"",
        b" ",
        b"\xEF\xBB\xBF",
        b"\xC3",
        b"sep=;\n",
        b"temp",
        b".",
        b"000",
    ];
    let numbers = ["1", "1.234", "1,234", "\"1,234\"", "2.5", "\"2,5\"", "NA", "", "1 000", "\"3\n\""];
    for mut random in seeds(150) {
        let gap = random.choice([",", ";", "\t", ", ", " | "]).unwrap();
        let ending = random.choice(["\n", "\n", "\r\n", "\r", ",\n"]).unwrap();
        let mut lines = vec![random.choice(["", "Temp", "\"a\nb\",airport"]).unwrap().to_owned()];
        lines.push(["airport", "Temp", "wind gust"].join(gap));
        for _ in 0..random.u8(..25) {
            let name = random.choice(["EWR", "\"J\"\"K\"", "\"a\nb\"", ""]).unwrap();
            lines.push([name, random.choice(numbers).unwrap(), random.choice(numbers).unwrap()].join(gap));
        }
        let bytes = mutate(lines.join(ending).into_bytes(), junk, &mut random);
        let (drip, size) = (random.usize(1..70), random.choice([30, 1 << 20]).unwrap());
        let _ = every_way(&bytes, drip, |place| place.csv::<Reading>().max_record_size(size));
        let _ = every_way(&bytes, drip, |place| place.csv::<Vec<Option<f64>>>().max_record_size(size));
    }
}

fn value(random: &mut Rng, depth: u8) -> Value {
    match random.u8(..if depth == 0 { 3 } else { 5 }) {
        0 => random.i32(..).into(),
        1 => (awkward_text(random) + random.choice(["", "]", "{", "\\"]).unwrap()).into(),
        2 => Value::Null,
        3 => (0..random.u8(..4)).map(|_| value(random, depth - 1)).collect(),
        _ => (0..random.u8(..4)).map(|_| (awkward_text(random), value(random, depth - 1))).collect(),
    }
}

#[test]
fn the_elements_of_an_array_are_those_of_serde_json() {
    let junk: &[&[u8]] =
        &[b"[", b"]", b"{", b"}", b",", b"\"", b"\\", b"\n", b" ", b"1", b"\xC3", b"\xEF\xBB\xBF"];
    for mut random in seeds(200) {
        let elements: Vec<_> = (0..random.u8(..10)).map(|_| value(&mut random, 3)).collect();
        let sound =
            if random.bool() { serde_json::to_vec(&elements) } else { serde_json::to_vec_pretty(&elements) };
        let (sound, drip) = (sound.unwrap(), random.usize(1..200));
        let truncated = read(stored(&sound[..random.usize(1..sound.len())]).json::<Value>().array(true), 1);
        assert_eq!(all_good(truncated.unwrap()), None, "{}", sound.escape_ascii());

        let bytes = mutate(sound, junk, &mut random);
        let ours = every_way(&bytes, drip, |place| place.json::<Value>().array(true)).unwrap();
        if let Ok(theirs) = serde_json::from_slice::<Vec<Value>>(&bytes) {
            assert_eq!(all_good(ours), Some(theirs), "{}", bytes.escape_ascii());
        }
        let size = random.usize(1..150);
        every_way(&bytes, drip, |place| place.json::<Value>().max_record_size(size)).unwrap();
        every_way(&bytes, drip, |place| place.json::<Order>().max_record_size(size)).unwrap();

        let objects = elements.iter().map(|element| serde_json::json!({ "a": element }));
        let is_indented = random.bool();
        let joined: String =
            objects.map(|it| if is_indented { format!("{it:#}") } else { it.to_string() }).collect();
        assert_eq!(
            all_good(read(stored(&joined).json::<Value>(), 1).unwrap()).unwrap().len(),
            elements.len()
        );
        let bytes = mutate(joined.into_bytes(), junk, &mut random);
        every_way(&bytes, drip, |place| place.json::<Value>().max_record_size(4 * size)).unwrap();
    }
}

#[test]
fn a_spelled_number_is_read_right_or_refused() {
    for mut random in seeds(600) {
        let (whole, places) = (random.u64(..) >> random.u32(14..64), random.usize(..5));
        let fraction: String = (0..places).map(|_| random.digit(10)).collect();
        let (mark, other) = random.choice([('.', ","), (',', ".")]).unwrap();
        let (digits, gap) = (whole.to_string(), random.choice([other, other, "", " ", "'"]).unwrap());
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        let spelled = format!("{}{mark}{fraction}", groups.join(gap));
        let text = format!("a;b\n{};x", spelled.trim_end_matches(mark));
        let number = Some(vec![(format!("{whole}.{fraction}").parse::<f64>().unwrap(),)]);
        let floats = || stored(&text).csv::<(f64,)>().separator(';');
        assert_eq!(all_good(read(floats().decimal(mark), 1).unwrap()), number, "{text}");
        let guessed = all_good(read(floats(), 1).unwrap());
        assert!(guessed == number || guessed.is_none() && whole < 1_000_000, "{text}");

        let noise =
            jumble(&mut random, &["1", "0", "234", ".", ",", "-", "+", "e", "(", ")", " ", "\u{A0}", "é"], 7);
        let noise = String::from_utf8(noise).unwrap();
        let integer = all_good(read(stored(format!("a\tb\n{noise}\tx")).csv::<(i64,)>(), 1).unwrap());
        if let (Some([(integer,)]), Ok(float)) = (integer.as_deref(), noise.parse::<f64>()) {
            assert_eq!(*integer as f64, float, "{noise}");
        }
    }
}

#[test]
fn a_spelled_date_is_read_right_or_refused() {
    let dates = ["%d/%m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%Y", "%B %-d, %Y"];
    let junk: &[&[u8]] = &[b"/", b".", b":", b" ", b"0", b"999", b"PM", b"+", "é".as_bytes(), b"Mar"];
    for mut random in seeds(2000) {
        let time = jiff::Timestamp::from_second(random.i64(0..4_000_000_000)).unwrap();
        let (date, clock) =
            (random.choice(dates).unwrap(), random.choice(["%T", "%-I:%M:%S %p", "%T %z"]).unwrap());
        let text = time.strftime(&format!("{date} {clock}")).to_string();
        match text.parse::<Timestamp>() {
            Ok(read) => assert_eq!(read.as_millis(), time.as_millisecond(), "{text}"),
            Err(error) => {
                assert!(dates[..2].contains(&date) && error.to_string().contains("ambiguous"), "{error}")
            }
        }
        let _ = String::from_utf8_lossy(&mutate(text.into_bytes(), junk, &mut random)).parse::<Timestamp>();
    }
}
