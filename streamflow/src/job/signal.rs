//! Ctrl-C and `SIGTERM`.
//!
//! A handler cannot be removed again. So these stay, and end the process unless a job is listening.

use crate::error::Error;
use parking_lot::Mutex;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

/// A handler can only set a flag, so an idle job looks at it this often.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);

struct Handlers {
    /// Whether the next signal ends the process. Each signal sets it.
    is_fatal: Arc<AtomicBool>,
    listeners: usize,
}

static HANDLERS: Mutex<Option<Handlers>> = Mutex::new(None);

pub(crate) struct Listener(Arc<AtomicBool>);

impl Listener {
    pub(crate) fn new() -> Result<Self, Error> {
        let mut installed = HANDLERS.lock();
        let handlers = match &mut *installed {
            Some(handlers) => handlers,
            none => {
                let is_fatal = Arc::new(AtomicBool::new(true));
                for signal in [SIGINT, SIGTERM] {
                    flag::register_conditional_default(signal, Arc::clone(&is_fatal))?;
                    flag::register(signal, Arc::clone(&is_fatal))?;
                }
                none.insert(Handlers { is_fatal, listeners: 0 })
            }
        };
        if handlers.listeners == 0 {
            handlers.is_fatal.store(false, SeqCst);
        }
        handlers.listeners += 1;
        Ok(Self(Arc::clone(&handlers.is_fatal)))
    }

    pub(crate) fn has_heard(&self) -> bool {
        self.0.load(SeqCst)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Some(handlers) = &mut *HANDLERS.lock() {
            handlers.listeners -= 1;
            handlers.is_fatal.fetch_or(handlers.listeners == 0, SeqCst);
        }
    }
}
