//! Works out once which columns belong to which field.
//!
//! A column `value.count` is the field of that name if there is one, and otherwise the field `count`
//! of the field `value`.

use std::borrow::Cow;
use std::sync::OnceLock;

/// The header row.
pub struct Heading {
    pub(super) names: Vec<String>,
    pub(super) columns: Columns,
    pub(super) verbatim: bool,
}

impl Heading {
    pub(super) fn new(names: &[impl AsRef<str>], verbatim: bool) -> Self {
        let names: Vec<String> = names.iter().map(|name| name.as_ref().to_owned()).collect();
        let columns = Columns { all: names.iter().cloned().zip(0..).collect(), ..Columns::default() };
        Self { names, columns, verbatim }
    }
}

type Fields = &'static [&'static str];

/// The columns of a record, or of one nested value in it.
#[derive(Clone, Default)]
pub(super) struct Columns {
    /// What the names started with, such as `value.`.
    pub(super) prefix: String,
    /// The rest of each name, and the index of its cell.
    pub(super) all: Vec<(String, usize)>,
    by_name: OnceLock<(Fields, Vec<Member>)>,
    by_position: OnceLock<Vec<Member>>,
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

impl Columns {
    /// The members of a struct with these `fields`. Columns that match none are members too.
    #[inline]
    pub(super) fn by_name(&self, fields: Fields) -> Cow<'_, [Member]> {
        let plan = || self.group(|name| field_holding(name, fields));
        let (planned, members) = self.by_name.get_or_init(|| (fields, plan()));
        if std::ptr::eq(*planned, fields) || *planned == fields { members.into() } else { plan().into() }
    }

    /// The members of a tuple: one for each column, except that `1.count` and `1.mean` make one.
    #[inline]
    pub(super) fn by_position(&self) -> &[Member] {
        self.by_position.get_or_init(|| {
            let index = |name: &str| name.split('.').next().and_then(|head| head.parse::<usize>().ok());
            let indices: Option<Vec<usize>> = self.all.iter().map(|(name, _)| index(name)).collect();
            let counts_up = indices.is_some_and(|indices| {
                indices.first() == Some(&0)
                    && indices.windows(2).all(|pair| (pair[0]..=pair[0] + 1).contains(&pair[1]))
            });
            self.group(|name| name.find('.').filter(|_| counts_up))
        })
    }

    /// Gathers the columns whose names agree up to the dot that `dot_in` picks.
    fn group(&self, dot_in: impl Fn(&str) -> Option<usize>) -> Vec<Member> {
        let mut members: Vec<Member> = Vec::new();
        for (name, cell) in &self.all {
            let Some(dot) = dot_in(name) else {
                members.push(Member { name: name.clone(), content: Content::Cell(*cell) });
                continue;
            };
            let (head, column) = (&name[..dot], (name[dot + 1..].to_owned(), *cell));
            let known = members.iter_mut().find_map(|member| match &mut member.content {
                Content::Nested(columns) if member.name == head => Some(columns),
                _ => None,
            });
            if let Some(columns) = known {
                columns.all.push(column);
            } else {
                let columns =
                    Self { prefix: format!("{}{head}.", self.prefix), all: vec![column], ..Self::default() };
                members.push(Member { name: head.to_owned(), content: Content::Nested(Box::new(columns)) });
            }
        }
        members
    }
}

/// The length of the field that the column `name` is a part of, unless it is a field itself.
fn field_holding(name: &str, fields: Fields) -> Option<usize> {
    let mut dots = name.match_indices('.').map(|(dot, _)| dot);
    dots.find(|&dot| fields.contains(&&name[..dot])).filter(|_| !fields.contains(&name))
}
