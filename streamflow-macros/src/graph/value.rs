//! What an expression in a pipeline stands for while the graph is being built.

use super::{Hoisted, Input, Key, NodeId, Port, Time, Windowing};
use crate::steps::Shape;
use proc_macro2::{Ident, Span};

#[derive(Clone)]
pub(crate) enum Value {
    Stream(Stream),
    Windowed {
        stream: Stream,
        windowing: Windowing,
        with_late: bool,
    },
    AtEnd(Stream),
    /// `how` is `join`, `left_join` or `co_group`.
    Joining {
        how: Ident,
        sides: Box<[Stream; 2]>,
        windowing: Option<Windowing>,
        with_late: bool,
    },
    Connected(Box<[Stream; 2]>),
    Ruled(Stream, NodeId),
    Broadcast(NodeId),
    #[cfg(feature = "sql")]
    Table(Box<super::sql::Table>),
    Tuple(Vec<Value>),
    Ended(NodeId),
    /// What follows a mistake that has been reported. One mistake gives one error.
    Unknown,
}

#[derive(Clone)]
pub(crate) struct Stream {
    pub(crate) port: Port,
    pub(crate) key: Option<Key>,
    pub(crate) ttl: Option<Ttl>,
    pub(crate) time: Time,
    /// The last token that mentioned it.
    pub(crate) span: Span,
}

#[derive(Clone)]
pub(crate) struct Ttl {
    pub(crate) duration: Hoisted,
    pub(crate) step: Span,
}

impl Value {
    /// Only for a value that a step can follow.
    pub(crate) fn shape(&self) -> Shape {
        match self {
            Self::Stream(Stream { key: Some(_), .. }) => Shape::Keyed,
            Self::Windowed { .. } => Shape::Windowed,
            Self::AtEnd(_) => Shape::AtEnd,
            Self::Joining { windowing: None, .. } => Shape::Joining,
            Self::Joining { .. } => Shape::JoiningInWindows,
            Self::Connected(_) => Shape::Connected,
            Self::Ruled(..) => Shape::Ruled,
            Self::Broadcast(_) => Shape::Broadcast,
            _ => Shape::Plain,
        }
    }

    pub(super) fn for_each_stream(&mut self, change: &mut impl FnMut(&mut Stream)) {
        match self {
            Self::Stream(stream)
            | Self::AtEnd(stream)
            | Self::Ruled(stream, _)
            | Self::Windowed { stream, .. } => change(stream),
            Self::Joining { sides, .. } | Self::Connected(sides) => sides.iter_mut().for_each(change),
            Self::Tuple(parts) => parts.iter_mut().for_each(|part| part.for_each_stream(change)),
            #[cfg(feature = "sql")]
            Self::Table(_) => {}
            Self::Broadcast(_) | Self::Ended(_) | Self::Unknown => {}
        }
    }
}

impl Stream {
    pub(super) fn as_input(&self) -> Input {
        Input { port: self.port, key: self.key.clone(), time: self.time.clone(), span: self.span }
    }
}
