//! Works out which columns of a file the record type needs.

use super::schema::leaves;
use crate::format::columns::{Columns, Content, Member, field_of};
use crate::format::misspelling;
use crate::format::outline::Outline;
use arrow_schema::{DataType, Fields};
use percent_encoding::percent_decode_str;
use std::sync::Arc;

pub(super) struct Plan {
    /// The columns of the top level that are read.
    pub(super) columns: Vec<Wanted>,
    /// The values of the fields that come after those, and are the same in all rows.
    pub(super) constants: Vec<Option<String>>,
    /// The names of both, unless the record is the value of the only column.
    pub(super) names: Option<Arc<Columns>>,
}

pub(super) struct Wanted {
    pub(super) name: String,
    /// The stored columns that are read of it.
    pub(super) leaves: Vec<usize>,
}

impl Plan {
    pub(super) fn new(record: &Outline, fields: &Fields, path: &str) -> Result<Self, String> {
        let record = record.present();
        let is_bare = match (record, &fields[..]) {
            (Outline::Struct(..) | Outline::Tuple(_) | Outline::Map(_) | Outline::Any, _) => false,
            (Outline::List(_), [only]) => matches!(only.data_type(), DataType::List(_)),
            (_, all) => all.len() == 1,
        };
        let needs = if is_bare { vec![Some(record)] } else { needs(record, fields) };
        let (mut columns, mut next_leaf) = (Vec::new(), 0);
        for (field, need) in fields.iter().zip(needs) {
            let mut leaves = Vec::new();
            select(need, field.data_type(), &mut next_leaf, &mut leaves)?;
            columns.extend(need.map(|_| Wanted { name: field.name().clone(), leaves }));
        }
        let mut names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
        let mut constants = Vec::new();
        if let Outline::Struct(all, own) = record {
            let found: Vec<_> = names.iter().filter_map(|name| Some(field_of(name, all)?.field)).collect();
            for field in own.iter().filter(|field| !field.names.iter().any(|name| found.contains(name))) {
                let is_for_it = |name| field_of(name, all).is_some_and(|it| field.names.contains(&it.field));
                let (name, value) = match folder_keys(path).find(|(name, _)| is_for_it(name)) {
                    Some(key) => key,
                    None if field.outline == Outline::Unit => (field.names[0], None),
                    None => continue,
                };
                names.push(name.to_owned());
                constants.push(value);
            }
            if names.is_empty() && !all.is_empty() {
                let present: Vec<_> = fields.iter().take(20).map(|field| field.name()).collect();
                return Err(format!("no column matches any of the fields {all:?}; it has {present:?}"));
            }
            let keys = names[columns.len()..].iter().cloned();
            misspelling::check(&Columns::new(names_of(fields).chain(keys).collect()), record)?;
        }
        Ok(Self {
            columns,
            constants,
            names: (!is_bare).then(|| Arc::new(Columns::for_record(record, names))),
        })
    }
}

fn names_of(fields: &Fields) -> impl Iterator<Item = String> {
    fields.iter().map(|field| field.name().clone())
}

/// What is asked of each of `fields` by a value with this `outline`, if anything is.
fn needs<'a>(outline: &'a Outline, fields: &Fields) -> Vec<Option<&'a Outline>> {
    let columns = Columns::new(names_of(fields).collect());
    let mut needs = vec![None; fields.len()];
    let mut ask = |member: &Member, outline| match &member.content {
        Content::Cell(index) => needs[*index] = Some(outline),
        Content::Nested(parts) => parts.all.iter().for_each(|(_, index)| needs[*index] = Some(&Outline::Any)),
    };
    match outline {
        Outline::Struct(names, own) => {
            for member in columns.by_name(names).iter() {
                let field = own.iter().find(|field| field.names.contains(&member.name.as_str()));
                field.into_iter().for_each(|field| ask(member, &field.outline));
            }
        }
        Outline::Tuple(elements) => {
            let members = columns.for_tuple(elements.len());
            members.iter().zip(elements).for_each(|(member, element)| ask(member, element));
        }
        _ => needs.fill(Some(&Outline::Any)),
    }
    needs
}

/// Adds the leaves that `need` asks for of a value that is `stored` from `next_leaf` on, and moves that past it.
fn select(
    need: Option<&Outline>,
    stored: &DataType,
    next_leaf: &mut usize,
    chosen: &mut Vec<usize>,
) -> Result<(), String> {
    let (first, before) = (*next_leaf, chosen.len());
    match (need.map(Outline::present), stored) {
        (Some(outline), DataType::Struct(fields)) => {
            misspelling::check(&Columns::new(names_of(fields).collect()), outline)?;
            for (field, need) in fields.iter().zip(needs(outline, fields)) {
                select(need, field.data_type(), next_leaf, chosen)?;
            }
            if chosen.len() == before {
                // Only a leaf can tell whether the struct is null.
                select(Some(&Outline::Any), stored, &mut { first }, chosen)?;
            }
        }
        (Some(Outline::List(element)), DataType::List(field)) => {
            select(Some(element), field.data_type(), next_leaf, chosen)?;
        }
        _ => {
            *next_leaf += leaves(stored).len();
            chosen.extend((first..*next_leaf).filter(|_| need.is_some()));
        }
    }
    Ok(())
}

/// The keys in folders such as `country=FR`, the innermost first. Writers leave those columns out of the files.
fn folder_keys(path: &str) -> impl Iterator<Item = (&str, Option<String>)> {
    path.rsplit(std::path::is_separator).skip(1).filter_map(|folder| {
        let (name, value) = folder.split_once('=')?;
        let value = match value {
            "__HIVE_DEFAULT_PARTITION__" => None,
            "@empty" => Some(String::new()),
            _ => Some(percent_decode_str(value).decode_utf8().ok()?.into_owned()),
        };
        Some((name, value))
    })
}
