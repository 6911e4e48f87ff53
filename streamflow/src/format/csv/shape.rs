//! The columns of an output, learned from its records, since `Serialize` describes values, not types.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A tree of fields. The record itself is node [`Shape::ROOT`].
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Shape {
    pub(super) nodes: Vec<Node>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Node {
    pub(super) name: Cow<'static, str>,
    parent: usize,
    pub(super) kind: Kind,
    pub(super) children: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    /// Only ever `None` so far.
    Unknown,
    Cell,
    /// A struct or tuple, or `()`, which has no fields.
    Group,
}

impl Shape {
    pub(super) const ROOT: usize = 0;

    pub(super) fn new() -> Self {
        Self {
            nodes: vec![Node {
                name: "value".into(),
                parent: Self::ROOT,
                kind: Kind::Unknown,
                children: Vec::new(),
            }],
        }
    }

    pub(super) fn add(&mut self, parent: usize, name: Cow<'static, str>) -> usize {
        let node = self.nodes.len();
        self.nodes.push(Node { name, parent, kind: Kind::Unknown, children: Vec::new() });
        self.nodes[parent].children.push(node);
        node
    }

    pub(super) fn is_known(&self) -> bool {
        self.nodes.iter().all(|node| node.kind != Kind::Unknown)
    }

    /// Takes what `other` knows of the fields that are still unknown.
    pub(super) fn complete_from(&mut self, other: &Self) {
        let mut pairs = vec![(Self::ROOT, Self::ROOT)];
        while let Some((node, twin)) = pairs.pop() {
            let Node { kind, children, .. } = &other.nodes[twin];
            if self.nodes[node].kind == Kind::Unknown {
                self.nodes[node].kind = *kind;
                children.iter().for_each(|&child| _ = self.add(node, other.nodes[child].name.clone()));
            }
            let fields = self.nodes[node].children.iter().copied().zip(children.iter().copied());
            pairs.extend(fields.filter(|&(field, twin)| self.nodes[field].name == other.nodes[twin].name));
        }
    }

    /// Gives one column to each field that is still unknown.
    pub(super) fn settle(&mut self) {
        for node in self.nodes.iter_mut().filter(|node| node.kind == Kind::Unknown) {
            node.kind = Kind::Cell;
        }
    }

    /// Calls `visit` with each column under `node`, from left to right.
    pub(super) fn for_each_column(&self, node: usize, visit: &mut impl FnMut(usize)) {
        match self.nodes[node].kind {
            Kind::Group => {
                self.nodes[node].children.iter().for_each(|&child| self.for_each_column(child, visit))
            }
            Kind::Cell | Kind::Unknown => visit(node),
        }
    }

    /// The name of a node in the header, such as `value.count`.
    pub(super) fn path(&self, node: usize) -> String {
        match &self.nodes[node] {
            Node { name, parent: Self::ROOT, .. } => name.to_string(),
            Node { name, parent, .. } => format!("{}.{name}", self.path(*parent)),
        }
    }
}
