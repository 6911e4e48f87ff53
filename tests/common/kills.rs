//! Runs a test's job in a child process, and kills that at random moments until it ends by itself.
//!
//! `KILLS` and `SEED` change how many kills there are, and when.

use std::env;
use std::process::{Command, Stdio};
use std::time::Duration;

pub fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|value| value.parse().unwrap())
}

/// In a child, the parallelism to run its job with.
pub fn child_threads() -> Option<usize> {
    setting("CHILD_THREADS").map(|threads| threads as usize)
}

/// Makes `command`, which is this test binary or leads to it, run the current test as a child.
pub fn as_child(command: &mut Command, threads: u8) -> &mut Command {
    let test = std::thread::current().name().expect("a test's thread has its name").to_owned();
    command.args([&test, "--exact", "--nocapture", "--include-ignored"]);
    command.env("CHILD_THREADS", threads.to_string()).stdout(Stdio::null())
}

pub struct Killer {
    pub random: fastrand::Rng,
    pub kills: u64,
}

impl Killer {
    pub fn seeded() -> Self {
        Self { random: fastrand::Rng::with_seed(setting("SEED").unwrap_or(1)), kills: 0 }
    }

    pub fn has_done_enough(&self) -> bool {
        self.kills >= setting("KILLS").unwrap_or(30)
    }

    /// The first child lives for at most `life`. Each may live a little longer than the last, so that the job
    /// ends on any machine.
    pub fn run_to_the_end(
        &mut self,
        life: Duration,
        mut set_up: impl FnMut(&mut Command),
        mut after_each_life: impl FnMut(),
    ) {
        for tenths in 10.. {
            let mut command = Command::new(env::current_exe().unwrap());
            set_up(as_child(&mut command, self.random.u8(1..=4)));
            let mut child = command.spawn().unwrap();
            std::thread::sleep((life * tenths / 10).mul_f64(self.random.f64()));
            child.kill().unwrap();
            let status = child.wait().unwrap();
            after_each_life();
            if status.success() {
                return;
            }
            assert!(cfg!(windows) || status.code().is_none(), "the child failed by itself");
            self.kills += 1;
        }
    }
}
