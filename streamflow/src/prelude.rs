//! What most pipelines need: `use streamflow::prelude::*;`.

pub use crate::aggregate::Aggregate;
pub use crate::checkpoint::Durable;
#[cfg(feature = "cluster")]
pub use crate::cluster::Cluster;
#[cfg(feature = "kafka")]
pub use crate::connector::kafka;
#[cfg(feature = "mysql")]
pub use crate::connector::mysql;
#[cfg(feature = "postgres")]
pub use crate::connector::postgres;
#[cfg(feature = "s3")]
pub use crate::connector::s3;
#[cfg(feature = "sqlite")]
pub use crate::connector::sqlite;
pub use crate::connector::{file, files, socket, stdin, stdout};
pub use crate::process::{Context, Process};
pub use crate::sink::Sink;
pub use crate::source::{IntoSource, Source, input, iter};
#[cfg(feature = "sql")]
pub use crate::sql::Change;
pub use crate::text::words;
pub use crate::time::{Interval, Late, Timestamp, days, hours, millis, minutes, secs};
pub use crate::window::{
    TimeWindow, Windowed, calendar_days, continuous_trigger, count_evictor, count_trigger, count_window,
    end_trigger, global, purging, session, session_by, sliding, sliding_count, time_evictor, tumbling,
};
pub use crate::{BoxedJob, BoxedSendJob, Either, Job, JobHandle, Shutdown, excluded, pipeline, queryable};
