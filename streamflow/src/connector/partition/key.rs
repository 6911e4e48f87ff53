//! Turns a key into the names of folders, so that no key leaves the output and no two keys meet.
//!
//! Text is percent-encoded, which can be undone, and so is one to one. Every name that is not encoded text
//! has an `@` or starts with `_`, which encoded text never does.

use super::time::Calendar;
use crate::time::Timestamp;
use std::borrow::Cow;
use std::fmt::Write;
use std::rc::Rc;
use std::sync::Arc;

/// File systems allow 255 bytes, which leaves room for a name from `key_names`.
const MAX_LENGTH: usize = 160;
/// How much of a longer name is kept in front of its hash.
const KEPT_LENGTH: usize = 90;

/// A value that chooses a folder of a [partitioned](crate::connector::Place::partitioned) output.
///
/// Text, integers, `bool`, `char` and [`Timestamp`] are keys, as is an `Option` of a key. A tuple makes a level
/// of folders for each element.
///
/// ```
/// use streamflow::connector::{FolderKey, Folders};
///
/// struct Shop { country: String, number: u32 }
///
/// impl FolderKey for Shop {
///     fn add_to(&self, folders: &mut Folders) {
///         (&self.country, self.number).add_to(folders);
///     }
/// }
/// ```
pub trait FolderKey {
    /// Adds a level for each part of the key, by calling this method of those parts.
    fn add_to(&self, folders: &mut Folders);
}

/// The path that a [`FolderKey`] adds to.
#[derive(Clone, Debug)]
pub struct Folders {
    path: String,
    levels: usize,
    /// Whether the last level stands for a `None`.
    is_none: bool,
    /// What the first levels start with, such as `country=`.
    prefixes: Vec<String>,
    pub(super) calendar: Calendar,
}

impl Folders {
    pub(super) fn new() -> Self {
        Self {
            path: String::new(),
            levels: 0,
            is_none: false,
            prefixes: Vec::new(),
            calendar: Calendar::new(),
        }
    }

    pub(super) fn set_names(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        self.prefixes = names.into_iter().map(|name| format!("{}=", Self::new().of(name.as_ref()))).collect();
    }

    #[inline]
    pub(super) fn of(&mut self, key: &(impl FolderKey + ?Sized)) -> &str {
        self.path.clear();
        self.levels = 0;
        key.add_to(self);
        &self.path
    }

    /// Starts a level, and says whether it has a name.
    fn begin(&mut self) -> bool {
        if self.levels > 0 {
            self.path.push('/');
        }
        let prefix = self.prefixes.get(self.levels);
        self.path.extend(prefix.map(String::as_str));
        (self.levels, self.is_none) = (self.levels + 1, false);
        prefix.is_some()
    }

    fn add_text(&mut self, text: &str) {
        self.begin();
        let (start, is_reserved) = (self.path.len(), is_reserved(text));
        if text.is_empty() {
            self.path.push_str("@empty");
        }
        for (at, letter) in text.char_indices() {
            // Readers skip names that look hidden or unfinished, and Windows drops a final dot.
            let is_plain = match letter {
                '-' => true,
                '_' => at > 0,
                '.' => at > 0 && !matches!(&text[at..], "." | ".tmp" | ".part"),
                _ => letter.is_alphanumeric() && !(is_reserved && at == 0),
            };
            if is_plain {
                self.path.push(letter);
            } else {
                letter.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| _ = write!(self.path, "%{byte:02X}"));
            }
            if self.path.len() - start > MAX_LENGTH {
                return self.shorten(start, text);
            }
        }
    }

    /// The hash is SHA-256, since keys may come from people who would like two to meet.
    #[cold]
    fn shorten(&mut self, start: usize, text: &str) {
        self.path.truncate(self.path.floor_char_boundary(start + KEPT_LENGTH));
        self.path.push('@');
        hmac_sha256::Hash::hash(text.as_bytes()).iter().for_each(|byte| _ = write!(self.path, "{byte:02x}"));
    }
}

/// Whether Windows takes `text` for a device.
fn is_reserved(text: &str) -> bool {
    let Some((word, rest)) = text.split_at_checked(3) else { return false };
    let is_any = |words: &[&str]| words.iter().any(|reserved| word.eq_ignore_ascii_case(reserved));
    let mut rest = rest.chars().take_while(|&letter| letter != '.');
    match rest.next() {
        None => is_any(&["con", "prn", "aux", "nul"]),
        Some(digit) => digit.is_numeric() && rest.next().is_none() && is_any(&["com", "lpt"]),
    }
}

impl FolderKey for str {
    fn add_to(&self, folders: &mut Folders) {
        folders.add_text(self);
    }
}

impl FolderKey for char {
    fn add_to(&self, folders: &mut Folders) {
        folders.add_text(self.encode_utf8(&mut [0; 4]));
    }
}

impl FolderKey for bool {
    fn add_to(&self, folders: &mut Folders) {
        folders.add_text(if *self { "true" } else { "false" });
    }
}

impl FolderKey for Timestamp {
    fn add_to(&self, folders: &mut Folders) {
        folders.begin();
        folders.path.push_str(folders.calendar.spell(*self));
    }
}

impl<K: FolderKey> FolderKey for Option<K> {
    fn add_to(&self, folders: &mut Folders) {
        let Some(key) = self else {
            let name = if folders.begin() { "__HIVE_DEFAULT_PARTITION__" } else { "@none" };
            folders.is_none = true;
            return folders.path.push_str(name);
        };
        key.add_to(folders);
        // `Some(None)` is not `None`.
        folders.path.extend(folders.is_none.then_some('@'));
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl FolderKey for $type {
            fn add_to(&self, folders: &mut Folders) {
                folders.begin();
                folders.path.push_str(itoa::Buffer::new().format(*self));
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

macro_rules! pointers {
    ($([$($key:ident)?] $type:ty),*) => {$(
        impl$(<$key: FolderKey + ?Sized>)? FolderKey for $type {
            fn add_to(&self, folders: &mut Folders) {
                (**self).add_to(folders);
            }
        }
    )*};
}

pointers!([] String, [] Cow<'_, str>, [K] &K, [K] Box<K>, [K] Rc<K>, [K] Arc<K>);

macro_rules! tuples {
    ($(($($key:ident $index:tt)+))*) => {$(
        impl<$($key: FolderKey),+> FolderKey for ($($key,)+) {
            fn add_to(&self, folders: &mut Folders) {
                $(self.$index.add_to(folders);)+
            }
        }
    )*};
}

tuples!((A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4));

#[cfg(test)]
mod tests {
    use super::*;
    use crate::connector::testing::{jumble, seeds};
    use std::collections::HashMap;

    fn folder(key: impl FolderKey) -> String {
        Folders::new().of(&key).to_owned()
    }

    #[test]
    fn ordinary_keys_are_their_own_names_and_others_are_encoded() {
        assert_eq!(folder(("Zürich", -7, "a_b.c", true)), "Zürich/-7/a_b.c/true");
        assert_eq!(folder(("..", "/etc", "a\0", "", "50%")), "%2E%2E/%2Fetc/a%00/@empty/50%25");
        assert_eq!(folder(("NUL", "com1.txt", "console", "_x")), "%4EUL/%63om1.txt/console/%5Fx");
        assert_eq!([None, Some(None), Some(Some("@none"))].map(folder), ["@none", "@none@", "%40none"]);
        assert_eq!(folder((Timestamp::from_millis(-1), Timestamp::MAX)), "1969-12-31/@9223372036854775807");
    }

    #[test]
    fn different_keys_get_different_plain_names() {
        let (long, mut seen) = ("é".repeat(39), HashMap::new());
        let pieces =
            [".", "..", "/", "\\", "\0", "%", "2E", "@", "empty", "_", " ", "nul", "a", ":", "\n", &long];
        for mut random in seeds(5000) {
            let key = String::from_utf8(jumble(&mut random, &pieces, 6)).unwrap();
            let name = folder(&key);
            assert!((1..=MAX_LENGTH).contains(&name.len()), "{name}");
            assert!(!name.starts_with(['.', '_']) && !name.ends_with('.') && !is_reserved(&name), "{name}");
            assert!(
                name.chars().all(|letter| letter.is_alphanumeric() || "-_.%@".contains(letter)),
                "{name}"
            );
            assert_eq!(*seen.entry(name).or_insert(key.clone()), key);
        }
    }
}
