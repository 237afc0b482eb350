//! The signals that ask a program to stop: Ctrl-C, SIGTERM, and SIGHUP from a closed terminal.
//!
//! Every other thread may be blocked, writing to a pipe that nobody reads. So signals are handled
//! on a thread of their own.

use std::{io, thread};

use anyhow::{Context, Result};
use futures_util::{Stream, StreamExt, stream};
use tokio::{runtime, sync::mpsc};

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    /// Ctrl-C.
    Interrupt,
    Terminate,
}

/// From now on, each signal calls `act` instead of ending the program.
pub fn on_each(mut act: impl FnMut(Signal) + Send + 'static) -> Result<()> {
    let start = || -> io::Result<_> {
        let runtime = runtime::Builder::new_current_thread().enable_io().build()?;
        let signals = {
            let _entered = runtime.enter();
            subscribe()?
        };
        let hear = signals.for_each(move |signal| {
            act(signal);
            std::future::ready(())
        });
        thread::Builder::new().name("signals".into()).spawn(move || runtime.block_on(hear))
    };
    start().map(drop).context("cannot listen for signals")
}

/// From now on, each signal arrives here instead of ending the program.
pub fn channel() -> Result<mpsc::UnboundedReceiver<Signal>> {
    let (sender, receiver) = mpsc::unbounded_channel();
    on_each(move |signal| _ = sender.send(signal))?;
    Ok(receiver)
}

/// For a command that runs until it is stopped, and has nothing to finish.
pub fn exit_at_the_first() -> Result<()> {
    on_each(|_| super::exit(0))
}

#[cfg(unix)]
fn subscribe() -> io::Result<impl Stream<Item = Signal> + Send> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut listeners = vec![
        (signal(SignalKind::interrupt())?, Signal::Interrupt),
        (signal(SignalKind::terminate())?, Signal::Terminate),
    ];
    if !is_under_nohup() {
        listeners.push((signal(SignalKind::hangup())?, Signal::Terminate));
    }
    Ok(stream::poll_fn(move |context| {
        let heard = listeners.iter_mut().find_map(|(listener, signal)| {
            listener.poll_recv(context).is_ready().then_some(Some(*signal))
        });
        heard.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
    }))
}

#[cfg(windows)]
fn subscribe() -> io::Result<impl Stream<Item = Signal> + Send> {
    let mut listener = tokio::signal::windows::ctrl_c()?;
    Ok(stream::poll_fn(move |context| listener.poll_recv(context)).map(|()| Signal::Interrupt))
}

/// `nohup` makes a program ignore SIGHUP, and listening for it would undo that. Only Linux tells
/// safe code which signals are ignored. Elsewhere, the sign is that `nohup` leaves no terminal.
#[cfg(unix)]
fn is_under_nohup() -> bool {
    const HANG_UP: u128 = 1;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    match mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()) {
        Some(ignored) => ignored & HANG_UP != 0,
        None => !io::IsTerminal::is_terminal(&io::stderr()),
    }
}
