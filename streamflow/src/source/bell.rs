//! Wakes an idle job from another thread, or from a future's waker.

use super::Wake;
use crossbeam::channel::{Receiver, Sender, bounded};

/// It keeps ringing until it is silenced, so silence it before looking for what it announces.
#[derive(Debug)]
pub(crate) struct Bell(Sender<()>, Receiver<()>);

impl Default for Bell {
    fn default() -> Self {
        let (sender, receiver) = bounded(1);
        Self(sender, receiver)
    }
}

impl Bell {
    pub(crate) fn ring(&self) {
        let _already_ringing = self.0.try_send(());
    }

    pub(crate) fn silence(&self) {
        let _already_silent = self.1.try_recv();
    }

    pub(crate) fn wake_on<'a>(&'a self, wake: &mut Wake<'a>) {
        wake.on(&self.1);
    }
}

impl std::task::Wake for Bell {
    fn wake(self: std::sync::Arc<Self>) {
        self.ring();
    }
}
