//! The process that runs scripts. It reads a [`Turn`] on each line of its input, and writes a line
//! for each run. It ends when its input does.

use std::{
    io::{self, BufRead, Write},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    engine::{self, Engine, ScriptLimits, Texts, processor_time},
    webhook::Script,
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

#[derive(Serialize, Deserialize)]
pub(super) struct Turn<Input> {
    pub tenant_id: Arc<str>,
    pub limits: ScriptLimits,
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
    let mut output = io::stdout().lock();
    for line in io::stdin().lock().lines() {
        let Turn::<Texts> { tenant_id, limits, scripts, runs } = serde_json::from_str(&line?)?;
        let own = engines.iter().position(|(owner, _)| *owner == tenant_id);
        let (mut engine, began) = (own.and_then(|at| engines.remove(at).1), Instant::now());
        for (index, (script, input)) in runs.into_iter().enumerate() {
            let answer: Answer = (index == 0 || began.elapsed() < TURN).then(|| {
                // The engine stops most scripts by itself, which spares the other tenants' engines.
                *last_moment.lock() = processor_time() + 2 * limits.time + LOOK_EVERY;
                engine::run(&mut engine, &limits, &scripts[script], input.as_ref())
            });
            *last_moment.lock() = Duration::MAX;
            output.write_all((serde_json::to_string(&answer)? + "\n").as_bytes())?;
            if answer.is_none() {
                break;
            }
        }
        engines.drain(..engines.len().saturating_sub(ENGINES_KEPT - 1));
        engines.push((tenant_id, engine));
    }
    Ok(())
}
