//! Works out once which columns belong to which field.
//!
//! A column `value.count` is the field of that name if there is one, and otherwise the field `count`
//! of the field `value`. A field with no column of exactly its name takes one that is spelled alike.

use super::outline::{Names, Outline};
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

/// The columns of a record, or of one nested value in it.
#[derive(Clone, Default)]
pub(super) struct Columns {
    /// What the names started with, such as `value.`.
    pub(super) prefix: String,
    /// The rest of each name, and the index of its cell.
    pub(super) all: Vec<(String, usize)>,
    by_name: OnceLock<(Names, Vec<Member>)>,
    by_position: OnceLock<Vec<Member>>,
    named_by_position: OnceLock<Vec<Member>>,
}

#[derive(Clone)]
pub(super) struct Member {
    pub(super) name: String,
    pub(super) content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    Cell(usize),
    Nested(Box<Columns>),
}

/// A column's cell, the member that it belongs to, and its name within that member if it is nested.
type Placed<'a> = (usize, &'a str, Option<&'a str>);

impl Columns {
    pub(super) fn new(names: Vec<String>) -> Self {
        Self { all: names.into_iter().zip(0..).collect(), ..Self::default() }
    }

    /// A struct with `flatten` hides its fields, so one of them has to show how they all are spelled.
    pub(super) fn for_record(record: &Outline, names: Vec<String>) -> Self {
        let is_respelled = matches!(*record, Outline::Map(Some(field))
            if !names.iter().any(|name| name == field) && names.iter().any(|name| snake_case(name) == field));
        Self::new(if is_respelled { names.iter().map(|name| snake_case(name)).collect() } else { names })
    }

    /// The members of a struct with these `fields`. Named columns that match none are members too.
    #[inline]
    pub(super) fn by_name(&self, fields: Names) -> Cow<'_, [Member]> {
        let (planned, members) = self.by_name.get_or_init(|| (fields, self.match_up(fields)));
        if std::ptr::eq(*planned, fields) || *planned == fields {
            members.into()
        } else {
            self.match_up(fields).into()
        }
    }

    fn match_up(&self, fields: Names) -> Vec<Member> {
        let matches: Vec<_> = self.all.iter().map(|(name, _)| field_of(name, fields)).collect();
        let mut closest = HashMap::new();
        for found in matches.iter().flatten() {
            let distance = closest.entry(found.field).or_insert(found.distance);
            *distance = found.distance.min(*distance);
        }
        self.group(self.all.iter().zip(matches).filter_map(|((name, cell), found)| {
            match found.filter(|found| closest[found.field] == found.distance) {
                Some(found) => Some((*cell, found.field, found.rest)),
                None => (fields.is_empty() || !name.is_empty()).then_some((*cell, name, None)),
            }
        }))
    }

    /// The members of a list: one for each column, except that `1.count` and `1.mean` make one.
    #[inline]
    pub(super) fn by_position(&self) -> &[Member] {
        self.by_position.get_or_init(|| {
            let last_named = self.all.iter().rposition(|(name, _)| !name.is_empty());
            self.in_order(self.all.iter().take(last_named.map_or(usize::MAX, |last| last + 1)))
        })
    }

    /// The members of a tuple. Columns with no name, such as an index, are left out if the others are enough.
    #[inline]
    pub(super) fn for_tuple(&self, length: usize) -> Cow<'_, [Member]> {
        let named = self
            .named_by_position
            .get_or_init(|| self.in_order(self.all.iter().filter(|(name, _)| !name.is_empty())));
        match () {
            () if named.len() == length => named.into(),
            () if self.by_position().len() >= length => self.by_position().into(),
            () => self.in_order(self.all.iter()).into(),
        }
    }

    fn in_order<'a>(&self, columns: impl Iterator<Item = &'a (String, usize)> + Clone) -> Vec<Member> {
        let is_nested = counts_up(columns.clone().map(|(name, _)| name));
        self.group(columns.map(|(name, cell)| match name.split_once('.').filter(|_| is_nested) {
            Some((head, rest)) => (*cell, head, Some(rest)),
            None => (*cell, name.as_str(), None),
        }))
    }

    fn group<'a>(&self, columns: impl Iterator<Item = Placed<'a>>) -> Vec<Member> {
        let (mut members, mut nested) = (Vec::new(), HashMap::new());
        for (cell, name, rest) in columns {
            let Some(rest) = rest else {
                members.push(Member { name: name.to_owned(), content: Content::Cell(cell) });
                continue;
            };
            let index = *nested.entry(name).or_insert_with(|| {
                let columns = Self { prefix: format!("{}{name}.", self.prefix), ..Self::default() };
                members.push(Member { name: name.to_owned(), content: Content::Nested(Box::new(columns)) });
                members.len() - 1
            });
            if let Content::Nested(columns) = &mut members[index].content {
                columns.all.push((rest.to_owned(), cell));
            }
        }
        members
    }
}

/// Whether these are the names that a tuple is written with: `0`, `1.count`, `1.mean`.
pub(super) fn counts_up<'a>(names: impl Iterator<Item = &'a String>) -> bool {
    let mut indices = names.map(|name| name.split('.').next().and_then(|head| head.parse::<usize>().ok()));
    let follows = |previous: usize, index: Option<usize>| {
        index.filter(|index| (previous..=previous + 1).contains(index))
    };
    indices.next() == Some(Some(0)) && indices.try_fold(0, follows).is_some()
}

#[derive(Clone, Copy)]
pub(super) struct Match<'a> {
    pub(super) field: &'static str,
    /// What follows the dot, if the column is a part of the field.
    rest: Option<&'a str>,
    distance: u8,
}

/// The field that the column `name` is closest to.
pub(super) fn field_of(name: &str, fields: Names) -> Option<Match<'_>> {
    let find = |is_same: fn(&str, &str) -> bool, distance| {
        let parts = name.match_indices('.').take(8).map(|(dot, _)| (&name[..dot], Some(&name[dot + 1..])));
        [(name, None)].into_iter().chain(parts).find_map(|(head, rest)| {
            let field = fields.iter().find(|field| is_same(head, field))?;
            Some(Match { field, rest, distance: distance + u8::from(rest.is_some()) })
        })
    };
    find(|head, field| head == field, 0).or_else(|| find(is_alike, 2))
}

/// Whether two names differ only in letter case, and in what is between their words.
pub(super) fn is_alike(name: &str, field: &str) -> bool {
    letters(name).eq(letters(field)) && letters(name).next().is_some()
}

/// What is left of a name without those.
pub(super) fn letters(name: &str) -> impl Iterator<Item = char> {
    let is_gap = |letter: char| letter.is_whitespace() || matches!(letter, '_' | '-' | '.' | '\u{FEFF}');
    name.trim_start_matches('#').chars().filter(move |&letter| !is_gap(letter)).flat_map(char::to_lowercase)
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    let mut previous = '_';
    for letter in name.trim().chars().map(|letter| if matches!(letter, ' ' | '-') { '_' } else { letter }) {
        if letter.is_uppercase() && previous.is_lowercase() {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
        previous = letter;
    }
    snake
}

/// The header that a `record` would be written with. Empty if its type does not show that.
pub(super) fn positional_names(record: &Outline) -> Vec<String> {
    fn add(outline: &Outline, path: String, names: &mut Vec<String>) {
        let join = |name: &dyn std::fmt::Display| {
            if path.is_empty() { name.to_string() } else { format!("{path}.{name}") }
        };
        match outline.present() {
            Outline::Struct(_, fields) => {
                fields.iter().for_each(|field| add(&field.outline, join(&field.names[0]), names))
            }
            Outline::Tuple(elements) => {
                elements.iter().enumerate().for_each(|(index, element)| add(element, join(&index), names));
            }
            Outline::Unit => {}
            Outline::List(_) | Outline::Map(_) | Outline::Any if path.is_empty() => {}
            _ => names.push(if path.is_empty() { "value".to_owned() } else { path }),
        }
    }
    let mut names = Vec::new();
    add(record, String::new(), &mut names);
    names
}
