//! Works out which cell of a record goes into which column.
//!
//! A field goes to the column of its name. The elements of tuples, which have none, fill the columns that are
//! left, in order, and only if there are just as many. Nothing is guessed beyond that.

use super::column::{Column, find, listed};
use std::borrow::Cow;

/// The record itself.
pub(super) const ROOT: usize = 0;
/// Several times the columns that any database allows.
const MAX_FIELDS: usize = 16_384;

/// The tree of fields that records have had so far, since `Serialize` describes values, not types.
pub(super) struct Fields {
    all: Vec<Field>,
    /// The columns that take a field of their name whole.
    columns: Vec<String>,
}

struct Field {
    name: Cow<'static, str>,
    /// Its place in a tuple, if that is all that names it.
    element: Option<usize>,
    /// Such as `1.value.count`, and the same from its first name on, if it has any.
    path: String,
    named_path: Option<String>,
    is_whole: bool,
    members: Vec<usize>,
}

impl Field {
    #[inline(always)]
    fn is(&self, index: usize, name: Option<&str>) -> bool {
        match name {
            Some(name) => self.element.is_none() && (std::ptr::eq(&*self.name, name) || self.name == name),
            None => self.element == Some(index),
        }
    }

    /// What its column may be called.
    fn spellings(&self) -> impl Iterator<Item = String> {
        [&self.path]
            .into_iter()
            .chain(&self.named_path)
            .flat_map(|path| [path.clone(), path.replace('.', "_")])
    }

    fn column_among<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
        self.spellings().find_map(|spelling| find(names.clone(), &spelling))
    }

    /// Whether `column` is called as one of its members would be.
    fn may_hold(&self, column: &str) -> bool {
        self.spellings().any(|spelling| {
            let halves = column.split_at_checked(spelling.len());
            halves.is_some_and(|(head, rest)| {
                head.eq_ignore_ascii_case(&spelling) && rest.starts_with(['.', '_'])
            })
        })
    }
}

impl Fields {
    /// With `is_whole`, the record is one cell.
    pub(super) fn new(columns: Vec<String>, is_whole: bool) -> Self {
        let (name, path) = ("".into(), "value".to_owned());
        let root = Field { name, element: None, path, named_path: None, is_whole, members: Vec::new() };
        Self { all: vec![root], columns }
    }

    #[inline]
    pub(super) fn is_whole(&self, field: usize) -> bool {
        self.all[field].is_whole
    }

    pub(super) fn path(&self, field: usize) -> &str {
        &self.all[field].path
    }

    /// The member of `parent` that comes at `index`, and has `name` unless it is an element.
    #[inline(always)]
    pub(super) fn member(
        &mut self,
        parent: usize,
        index: usize,
        name: Option<&str>,
        keep: impl FnOnce() -> Cow<'static, str>,
    ) -> Result<usize, &'static str> {
        match self.all[parent].members.get(index) {
            Some(&member) if self.all[member].is(index, name) => Ok(member),
            _ => self.find_or_add(parent, index, name, keep),
        }
    }

    #[cold]
    fn find_or_add(
        &mut self,
        parent: usize,
        index: usize,
        wanted: Option<&str>,
        keep: impl FnOnce() -> Cow<'static, str>,
    ) -> Result<usize, &'static str> {
        if let Some(&member) =
            self.all[parent].members.iter().find(|&&member| self.all[member].is(index, wanted))
        {
            return Ok(member);
        }
        let (name, element) = (keep(), wanted.is_none().then_some(index));
        let member = self.all.len();
        if member == MAX_FIELDS {
            return Err("it has more fields than a table can have columns");
        }
        let above = &self.all[parent];
        let path = if parent == ROOT { name.to_string() } else { format!("{}.{name}", above.path) };
        let named_path = match &above.named_path {
            Some(above) => Some(format!("{above}.{name}")),
            None => wanted.map(str::to_owned),
        };
        let mut field = Field { name, element, path, named_path, is_whole: false, members: Vec::new() };
        field.is_whole = field.column_among(self.columns.iter().map(String::as_str)).is_some();
        self.all.push(field);
        self.all[parent].members.push(member);
        Ok(member)
    }
}

/// Where the cells of a record go. It holds for every record with the same fields and the same `gaps`.
#[derive(Clone, Default)]
pub(super) struct Layout {
    /// Each column that gets a value, and the cell that it is.
    pub(super) targets: Vec<(usize, usize)>,
    /// The cells that are a `None` for several columns.
    pub(super) gaps: Vec<usize>,
}

/// One record's cells: their fields, and whether they are null.
pub(super) struct Sample<'a> {
    pub(super) fields: &'a Fields,
    pub(super) cells: Vec<(usize, bool)>,
}

impl Sample<'_> {
    /// Gives the cells to `chosen` columns in order if there are any, and otherwise to all `columns` by name.
    pub(super) fn lay_out(&self, columns: &[Column], chosen: Option<&[usize]>) -> Result<Layout, String> {
        let mut layout = Layout::default();
        let (unnamed, free) = match chosen {
            Some(chosen) => ((0..self.cells.len()).collect(), chosen.to_vec()),
            None => {
                let unnamed = self.place_by_name(columns, &mut layout)?;
                (unnamed, layout.free(columns).collect())
            }
        };
        if chosen.is_some() || !unnamed.is_empty() {
            self.place_in_order(&unnamed, &free, &mut layout).ok_or_else(|| {
                format!(
                    "its values {} go by position, but do not match the columns {}; name one column for each value \
                     with `.columns([..])`",
                    listed(unnamed.iter().map(|&cell| &*self.field(cell).path)),
                    listed(free.iter().map(|&column| &*columns[column].name)),
                )
            })?;
        }
        if layout.targets.is_empty() { Err("it has no fields".to_owned()) } else { Ok(layout) }
    }

    fn field(&self, cell: usize) -> &Field {
        &self.fields.all[self.cells[cell].0]
    }

    /// Returns the cells that have no name.
    fn place_by_name(&self, columns: &[Column], layout: &mut Layout) -> Result<Vec<usize>, String> {
        let names = columns.iter().map(|column| &*column.name);
        let mut rest = Vec::new();
        for cell in 0..self.cells.len() {
            let path = &self.field(cell).path;
            let Some(column) = self.field(cell).column_among(names.clone()) else {
                rest.push(cell);
                continue;
            };
            let name = &columns[column].name;
            if columns[column].is_generated {
                return Err(format!(
                    "field `{path}` is for the column `{name}`, which only the database may set"
                ));
            } else if let Some(&(_, other)) = layout.targets.iter().find(|target| target.0 == column) {
                return Err(format!(
                    "fields `{}` and `{path}` are both for the column `{name}`",
                    self.field(other).path
                ));
            }
            layout.targets.push((column, cell));
        }
        let mut unnamed = Vec::new();
        for cell in rest {
            let (field, is_null) = (self.field(cell), self.cells[cell].1);
            let held: Vec<_> =
                layout.free(columns).filter(|&column| field.may_hold(&columns[column].name)).collect();
            if is_null && !held.is_empty() {
                layout.spread(cell, &held);
            } else if field.named_path.is_none() {
                unnamed.push(cell);
            } else {
                return Err(format!(
                    "field `{}` has no column; the table has {}. To go by position instead, add `.columns([..])`",
                    field.path,
                    listed(names)
                ));
            }
        }
        Ok(unnamed)
    }

    /// A `None` does not show how many fields it stands for, so one run of them takes the columns that are over.
    fn place_in_order(&self, cells: &[usize], columns: &[usize], layout: &mut Layout) -> Option<()> {
        let spare = columns.len().checked_sub(cells.len())?;
        let is_null = |cell: &usize| self.cells[*cell].1;
        let mut wide = 0..0;
        if spare > 0 {
            let (first, last) = (cells.iter().position(is_null)?, cells.iter().rposition(is_null)?);
            wide = Some(first..last + 1).filter(|run| cells[run.clone()].iter().all(is_null))?;
            layout.gaps.extend(&cells[wide.clone()]);
            layout.spread(cells[first], &columns[first..wide.end + spare]);
        }
        layout.targets.extend(columns.iter().copied().zip(cells.iter().copied()).take(wide.start));
        layout
            .targets
            .extend(columns[wide.end + spare..].iter().copied().zip(cells[wide.end..].iter().copied()));
        Some(())
    }
}

impl Layout {
    fn free(&self, columns: &[Column]) -> impl Iterator<Item = usize> {
        let is_taken = |column: usize| self.targets.iter().any(|target| target.0 == column);
        (0..columns.len()).filter(move |&column| !columns[column].is_generated && !is_taken(column))
    }

    fn spread(&mut self, cell: usize, columns: &[usize]) {
        self.gaps.push(cell);
        self.targets.extend(columns.iter().map(|&column| (column, cell)));
    }
}
