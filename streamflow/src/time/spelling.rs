//! Rewrites dates as spreadsheets and logs spell them in ISO 8601, for jiff to check and read.

use arrayvec::ArrayString;
use std::fmt::Write;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

type Text = ArrayString<64>;

/// What a date leaves open.
pub(super) struct Unclear(pub(super) &'static str);

/// `None` if `text` is not spelled in any way that is known here.
pub(super) fn to_iso_8601(text: &str) -> Result<Option<Text>, Unclear> {
    let weekday = text.split_once([',', ' ']).filter(|(word, _)| number_among(&WEEKDAYS, word).is_some());
    let text = weekday.map_or(text, |(_, date)| date.trim_ascii_start());
    let Some((parts, gap, rest)) = three_parts(text) else { return Ok(None) };
    let number = |part: &str| part.parse::<u8>().ok().filter(|_| part.len() <= 2);
    let (year, month, day) = match parts {
        [year, month, day] if is_year(year) => {
            (year, number(month).or_else(|| month_named(month)), number(day))
        }
        [month, day, year] | [day, month, year] if month_named(month).is_some() => {
            (year, month_named(month), number(day))
        }
        [first, second, year] => match (number(first), number(second)) {
            // Nobody puts the month first between dots.
            (Some(day), Some(month)) if gap == '.' || day > 12 || day == month => {
                (year, Some(month), Some(day))
            }
            (Some(month), Some(day)) if day > 12 => (year, Some(month), Some(day)),
            (Some(_), Some(_)) if is_year(year) => {
                return Err(Unclear("the day or the month may come first"));
            }
            (month, day) => (year, month, day),
        },
    };
    let (Some(month), Some(day)) = (month, day) else { return Ok(None) };
    if year.len() == 2 && number(year).is_some() {
        return Err(Unclear("the year has only two digits"));
    }
    let mut iso = Text::new();
    let is_written = is_year(year)
        && write!(iso, "{year}-{month:02}-{day:02}").is_ok()
        && add_time(&mut iso, rest).is_some();
    Ok(is_written.then_some(iso))
}

/// The three parts of a date, what follows the first of them, and what follows the date.
fn three_parts(mut text: &str) -> Option<([&str; 3], char, &str)> {
    let mut parts = [""; 3];
    let gap = text.chars().find(|letter| !letter.is_ascii_alphanumeric())?;
    for (index, part) in parts.iter_mut().enumerate() {
        if index > 0 {
            text = text.strip_prefix(['/', '-', '.', ',', ' '])?.trim_ascii_start();
        }
        let is_word = text.bytes().next().filter(u8::is_ascii_alphanumeric)?.is_ascii_alphabetic();
        let is_alike = |byte: &u8| if is_word { byte.is_ascii_alphabetic() } else { byte.is_ascii_digit() };
        (*part, text) = text.split_at(text.bytes().take_while(is_alike).count());
        text = ["st", "nd", "rd", "th"].iter().find_map(|ordinal| text.strip_prefix(ordinal)).unwrap_or(text);
    }
    Some((parts, gap, text))
}

fn is_year(part: &str) -> bool {
    part.len() == 4 && part.bytes().all(|byte| byte.is_ascii_digit())
}

fn month_named(word: &str) -> Option<u8> {
    number_among(&MONTHS, word)
}

/// Which of `names` is `word`, or is shortened to that, counting from 1.
fn number_among(names: &[&str], word: &str) -> Option<u8> {
    let is_named = |name: &&str| {
        word.len() >= 3 && name.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word))
    };
    Some(names.iter().position(is_named)? as u8 + 1)
}

fn add_time(iso: &mut Text, text: &str) -> Option<()> {
    if text.is_empty() {
        return Some(());
    }
    let (hour, rest) = text.strip_prefix(['T', ' ', ',', ':'])?.trim_ascii_start().split_once(':')?;
    let is_clock = |byte: &u8| byte.is_ascii_digit() || matches!(byte, b':' | b'.' | b',');
    let (minutes, rest) = rest.split_at(rest.bytes().take_while(is_clock).count());
    let (hour, rest) = (hour.parse::<u8>().ok()?, rest.trim_start());
    let (hour, zone) = match rest.split_at_checked(2) {
        Some(("AM" | "am", zone)) if (1..=12).contains(&hour) => (hour % 12, zone.trim_ascii_start()),
        Some(("PM" | "pm", zone)) if (1..=12).contains(&hour) => (hour % 12 + 12, zone.trim_ascii_start()),
        _ => (hour, rest),
    };
    write!(iso, "T{hour:02}:{minutes}{}", if zone == "GMT" { "Z" } else { zone }).ok()
}
