//! The process that runs scripts. It reads [`Turn`]s, and writes an [`Answer`] for each run. Both are
//! MessagePack, which carries a payload without escaping it. It ends when its input does.

use std::{
    fs::File,
    io::{self, BufRead, BufWriter, Write},
    os::fd::AsFd,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    engine::{self, Engine, ScriptLimits, processor_time},
    script::{Script, Texts},
};

/// The one argument that makes the program call [`run_scripts`].
pub const SCRIPT_COMMAND: &str = "run-scripts";
/// Its exit code when a script would not stop.
pub(super) const OUT_OF_TIME: i32 = 3;

/// How long a tenant keeps a process while it has more to run.
const TURN: Duration = Duration::from_millis(20);
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// An engine takes about half a megabyte.
const ENGINES_KEPT: usize = 64;
/// As much as a pipe holds.
pub(super) const BUFFER_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
pub(super) struct Turn<Input> {
    pub tenant_id: Arc<str>,
    pub limits: ScriptLimits,
    /// Answers usually go out together, which is quicker, but hides which run has ended the process.
    pub answers_one_by_one: bool,
    pub scripts: Vec<Arc<Script>>,
    /// Each has the place of its script.
    pub runs: Vec<(usize, Option<Input>)>,
}

/// `None` says that the turn is over, and the remaining runs must wait for another.
pub(super) type Answer = Option<Result<Texts, String>>;

pub fn run_scripts() -> io::Result<()> {
    let last_moment = Arc::new(Mutex::new(Duration::MAX));
    let watched = last_moment.clone();
    std::thread::Builder::new().spawn(move || {
        while processor_time() < *watched.lock() {
            std::thread::sleep(LOOK_EVERY);
        }
        std::process::exit(OUT_OF_TIME)
    })?;

    // The most recently used comes last.
    let mut engines = Vec::<(Arc<str>, Option<Engine>)>::new();
    // Standard output's own buffer would write at each line break.
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let (mut input, mut output) =
        (io::stdin().lock(), BufWriter::with_capacity(BUFFER_BYTES, output));
    while !input.fill_buf()?.is_empty() {
        let Turn::<Texts> { tenant_id, limits, answers_one_by_one, scripts, runs } =
            rmp_serde::from_read(&mut input).map_err(io::Error::other)?;
        let own = engines.iter().position(|(owner, _)| *owner == tenant_id);
        let (mut engine, began) = (own.and_then(|at| engines.remove(at).1), Instant::now());
        for (index, (script, input)) in runs.into_iter().enumerate() {
            let answer: Answer = (index == 0 || began.elapsed() < TURN).then(|| {
                // The engine stops most scripts by itself, which spares the other tenants' engines.
                *last_moment.lock() = processor_time() + 2 * limits.time + LOOK_EVERY;
                engine::run(&mut engine, &limits, &scripts[script], input.as_ref())
            });
            *last_moment.lock() = Duration::MAX;
            rmp_serde::encode::write(&mut output, &answer).map_err(io::Error::other)?;
            match answer {
                None => break,
                Some(_) if answers_one_by_one => output.flush()?,
                Some(_) => {}
            }
        }
        output.flush()?;
        engines.drain(..engines.len().saturating_sub(ENGINES_KEPT - 1));
        engines.push((tenant_id, engine));
    }
    Ok(())
}
