//! Tells a field that an input lacks from one whose column is misspelled.
//!
//! The first is ordinary, and reads as `None` or its default. The second would read the same way, and be wrong.

use super::columns::{Columns, Content, letters};
use super::outline::Outline;

/// Shorter names are too often a letter apart by chance, as `id` and `ip` are.
const MIN_LETTERS: usize = 4;

/// Refuses `columns` if one that `record` does not read is nearly named as a field that has none.
pub(super) fn check(columns: &Columns, record: &Outline) -> Result<(), String> {
    let Outline::Struct(names, fields) = record.present() else { return Ok(()) };
    let (members, prefix) = (columns.by_name(names), &columns.prefix);
    let unread = || members.iter().map(|member| &*member.name).filter(|name| !names.contains(name));
    for field in fields {
        if let Some(member) = members.iter().find(|member| field.names.contains(&&*member.name)) {
            if let Content::Nested(columns) = &member.content {
                check(columns, &field.outline)?;
            }
        } else if let Some(column) = unread().find(|column| field.names.iter().any(|it| is_near(column, it)))
        {
            return Err(format!(
                "the field `{prefix}{}` has no column, but the column {:?} is nearly that; if it is meant, add \
                 `#[serde(alias = {column:?})]`, and if not, give it a field of its own",
                field.names[0],
                format!("{prefix}{column}"),
            ));
        }
    }
    Ok(())
}

/// Whether `column` is `field` but for a unit, as in `Gust (mph)`, or one slip of the keyboard.
fn is_near(column: &str, field: &str) -> bool {
    let field = Vec::from_iter(letters(field));
    let digits = |name: &[char]| String::from_iter(name.iter().filter(|letter| letter.is_numeric()));
    let is_near = |name: &str| {
        let name = Vec::from_iter(letters(name));
        // `address1` and `address2` are two things, and so are `date` and `rate`.
        name == field
            || name.len().abs_diff(field.len()) <= 1
                && name.len().max(field.len()) >= MIN_LETTERS
                && (name.first(), digits(&name)) == (field.first(), digits(&field))
                && strsim::generic_damerau_levenshtein(&name, &field) == 1
    };
    !field.is_empty()
        && (is_near(column) || column.split_once(['(', '[']).is_some_and(|(name, _)| is_near(name)))
}
