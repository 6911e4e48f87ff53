//! Functions of text. Positions count code points, from 1.

use crate::Error;
use crate::sql::Outcome;
use crate::sql::number::Integer;
use crate::sql::value::{Never, Value};

names!(Upper Lower InitCap CharLength Concat ConcatWs MaybeText Substring Left Right Reverse Repeat Replace);
names!(Trim TrimStart TrimEnd Locate PadStart PadEnd SplitIndex StartsWith EndsWith Contains Like);

/// No function makes a longer text than this.
const MAX_BYTES: usize = 1 << 30;

#[inline(always)]
fn clamped(number: impl Integer) -> i64 {
    number.convert().unwrap_or(if number.float() < 0.0 { i64::MIN } else { i64::MAX })
}

#[inline(always)]
fn count(number: impl Integer) -> usize {
    clamped(number).max(0).try_into().unwrap_or(usize::MAX)
}

/// The first `count` characters, and the rest.
#[inline]
fn split(text: &str, count: usize) -> (&str, &str) {
    text.split_at(text.char_indices().nth(count).map_or(text.len(), |(at, _)| at))
}

#[inline]
fn last(text: &str, count: usize) -> Option<&str> {
    Some(&text[text.char_indices().nth_back(count.checked_sub(1)?)?.0..])
}

#[inline]
fn tail(text: &str, start: i64) -> &str {
    match start {
        ..0 => last(text, count(start.unsigned_abs())).unwrap_or(""),
        _ => split(text, count(start - 1)).1,
    }
}

#[inline]
fn length(text: &str) -> i32 {
    text.chars().count().try_into().unwrap_or(i32::MAX)
}

fn locate(part: &str, text: &str, start: usize) -> i32 {
    let (skipped, rest) = split(text, start.saturating_sub(1));
    let found = rest.find(part).map_or(0, |at| length(&text[..skipped.len() + at]).saturating_add(1));
    if part.is_empty() { 1 } else { found }
}

fn within_limit(count: usize, bytes_each: usize) -> Outcome<usize> {
    let fits = count.saturating_mul(bytes_each) <= MAX_BYTES;
    if fits { Ok(count) } else { Err(Error::new("the text would be longer than 1 GiB")) }
}

/// `text` cut to `length`, and what fills it up to that.
fn padding<'a>(text: &'a str, length: usize, filler: &str) -> Outcome<(&'a str, String)> {
    let text = split(text, length).0;
    let missing = within_limit(length - text.chars().count(), 1)?;
    Ok((text, filler.chars().cycle().take(missing).collect()))
}

enum Wanted {
    AnyRun,
    AnyOne,
    Exactly(char),
}

fn next_wanted(pattern: &mut std::str::Chars<'_>, escape: Option<char>) -> Option<Wanted> {
    Some(match pattern.next()? {
        next if Some(next) == escape => Wanted::Exactly(pattern.next().unwrap_or(next)),
        '%' => Wanted::AnyRun,
        '_' => Wanted::AnyOne,
        next => Wanted::Exactly(next),
    })
}

/// Only the last `%` is ever retried, so it takes no more steps than the product of the lengths.
fn is_like(text: &str, pattern: &str, escape: Option<char>) -> bool {
    let (mut text, mut pattern, mut retry) = (text.chars(), pattern.chars(), None);
    loop {
        let matches = match next_wanted(&mut pattern, escape) {
            Some(Wanted::AnyRun) => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some(Wanted::AnyOne) => text.next().is_some(),
            Some(Wanted::Exactly(wanted)) => text.next() == Some(wanted),
            None if text.as_str().is_empty() => return true,
            None => false,
        };
        if !matches {
            let Some((later, rest)) = &mut retry else { return false };
            if later.next().is_none() {
                return false;
            }
            (text, pattern) = (later.clone(), rest.clone());
        }
    }
}

functions! {
    Upper: (text: &str) -> String { text.to_uppercase() }
    Lower: (text: &str) -> String { text.to_lowercase() }
    InitCap: (text: &str) -> String {
        let mut is_in_a_word = false;
        let recase = |letter: char| match std::mem::replace(&mut is_in_a_word, letter.is_ascii_alphanumeric()) {
            true => letter.to_ascii_lowercase(),
            false => letter.to_ascii_uppercase(),
        };
        text.chars().map(recase).collect()
    }
    CharLength: (text: &str) -> i32 { length(text) }
    Reverse: (text: &str) -> String { text.chars().rev().collect() }
    [I: Integer] Repeat: (text: &str, times: I) -> String { text.repeat(within_limit(count(times), text.len())?) }
    Replace: (text: &str, old: &str, new: &str) -> String { text.replace(old, new) }

    Concat: (a: &str, b: &str) -> String { [a, b].concat() }
    Concat: (a: String, b: &str) -> String { a + b }
    ['a, V: Value<Base = &'a str>] MaybeText: (text: V) -> Option<&'a str> { text.get() }
    [const N: usize] ConcatWs: (separator: &str, parts: [Option<&str>; N]) -> String {
        parts.into_iter().flatten().flat_map(|part| [separator, part]).skip(1).collect()
    }

    ['a, I: Integer] Substring: (text: &'a str, start: I) -> &'a str { tail(text, clamped(start)) }
    ['a, I: Integer, L: Integer] Substring: (text: &'a str, start: I, length: L) -> &'a str {
        split(tail(text, clamped(start)), count(length)).0
    }
    ['a, I: Integer] Left: (text: &'a str, length: I) -> &'a str { split(text, count(length)).0 }
    ['a, I: Integer] Right: (text: &'a str, length: I) -> &'a str {
        if count(length) == 0 { "" } else { last(text, count(length)).unwrap_or(text) }
    }
    ['a] Trim: (text: &'a str, set: &str) -> &'a str { text.trim_matches(|letter| set.contains(letter)) }
    ['a] TrimStart: (text: &'a str, set: &str) -> &'a str { text.trim_start_matches(|letter| set.contains(letter)) }
    ['a] TrimEnd: (text: &'a str, set: &str) -> &'a str { text.trim_end_matches(|letter| set.contains(letter)) }
    ['a, I: Integer] SplitIndex: (text: &'a str, separator: &str, index: I) -> Option<&'a str> {
        match index.convert().ok().filter(|_| !text.is_empty()) {
            Some(index) if separator.is_empty() => text.split_whitespace().nth(index),
            index => index.and_then(|index| text.split(separator).nth(index)),
        }
    }

    [I: Integer] PadStart: (text: &str, length: I, filler: &str) -> String {
        let (text, padding) = padding(text, count(length), filler)?;
        padding + text
    }
    [I: Integer] PadEnd: (text: &str, length: I, filler: &str) -> String {
        let (text, padding) = padding(text, count(length), filler)?;
        [text, &padding].concat()
    }

    Locate: (part: &str, text: &str) -> i32 { locate(part, text, 1) }
    [I: Integer] Locate: (part: &str, text: &str, start: I) -> i32 { locate(part, text, count(start)) }
    StartsWith: (text: &str, part: &str) -> bool { text.starts_with(part) }
    EndsWith: (text: &str, part: &str) -> bool { text.ends_with(part) }
    Contains: (text: &str, part: &str) -> bool { text.contains(part) }
    Like: (text: &str, pattern: &str) -> bool { is_like(text, pattern, None) }
    Like: (_: &str, _: Never) -> bool { false }
    Like: (text: &str, pattern: &str, escape: &str) -> bool { is_like(text, pattern, escape.chars().next()) }
}
