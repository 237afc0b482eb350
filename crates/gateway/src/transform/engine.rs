//! One tenant's JavaScript runtime, with a context for each script that it has run lately.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rquickjs::{
    CatchResultExt, CaughtError, Coerced, Context, Ctx, FromJs, Function, Runtime,
    context::EvalOptions,
};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use super::script::{Script, Texts};

const SCRIPTS_KEPT: usize = 16;
/// An engine that holds more than this between runs is thrown away.
const IDLE_BYTES: i64 = 8 << 20;
/// Measuring its memory takes longer than a usual run, so only a slow run or every so many do it.
const MEASURE_EVERY: u32 = 64;
const SLOW_RUN: Duration = Duration::from_millis(2);
const MESSAGE_BYTES: usize = 500;

/// The processor time, memory and stack of one run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ScriptLimits {
    pub time: Duration,
    pub memory: usize,
    pub stack: usize,
}

pub(super) struct Engine {
    /// The most recently used comes last.
    contexts: Vec<(Arc<Script>, Context)>,
    runtime: Runtime,
    /// The processor time at which the running script is stopped.
    deadline: Arc<Mutex<Duration>>,
    runs: u32,
}

/// Without `input`, it only checks that the script loads. The error says what the script did wrong.
pub(super) fn run(
    kept: &mut Option<Engine>,
    limits: &ScriptLimits,
    script: &Arc<Script>,
    input: Option<&Texts>,
) -> Result<Texts, String> {
    let (was_used, started) = (kept.is_some(), Instant::now());
    let mut engine =
        kept.take().map_or_else(|| Engine::new(limits), Ok).map_err(|error| error.to_string())?;
    let output = match engine.run(limits, script, input) {
        // The memory may have been taken by another of the tenant's scripts.
        Err(Fault::Memory) if was_used => {
            drop(engine);
            return run(kept, limits, script, input);
        }
        Err(fault) => return Err(fault.describe(limits)),
        Ok(output) => output,
    };
    engine.runs += 1;
    let is_measured = engine.runs.is_multiple_of(MEASURE_EVERY) || started.elapsed() > SLOW_RUN;
    let is_bloated = is_measured && engine.runtime.memory_usage().malloc_size > IDLE_BYTES;
    if !is_bloated && !engine.runtime.is_job_pending() {
        *kept = Some(engine);
    }
    Ok(output)
}

enum Fault {
    Time,
    Memory,
    Depth,
    Other(String),
}

impl Fault {
    fn describe(self, limits: &ScriptLimits) -> String {
        match self {
            Self::Time => out_of_time(limits),
            Self::Memory => {
                format!("it passed its memory limit of {} bytes", limits.memory)
            }
            Self::Depth => "it passed its limit on the depth of calls".into(),
            Self::Other(mut message) => {
                message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
                message.replace(char::is_control, " ")
            }
        }
    }

    fn of<'js>(ctx: &Ctx<'js>, error: CaughtError<'js>) -> Self {
        match error {
            CaughtError::Exception(exception) => {
                let message = exception.message().unwrap_or_default();
                let name = exception.get::<_, String>("name").unwrap_or_default();
                let stack = exception.stack().unwrap_or_default();
                let line =
                    stack.split("script:").nth(1).and_then(|place| place.split([':', ')']).next());
                let place = line.map(|line| format!(" (line {})", line.trim())).unwrap_or_default();
                match &*message {
                    "out of memory" | "string too long" | "invalid string length" => Self::Memory,
                    _ if message.contains("stack size") || message.contains("stack overflow") => {
                        Self::Depth
                    }
                    _ => Self::Other(format!("{name}: {message}{place}")),
                }
            }
            // There was no room even for an error.
            CaughtError::Value(value) if value.is_null() => Self::Memory,
            CaughtError::Error(rquickjs::Error::Allocation) => Self::Memory,
            CaughtError::Value(value) => Self::Other(format!(
                "it threw {}",
                Coerced::<String>::from_js(ctx, value).map_or("a value".into(), |it| it.0)
            )),
            CaughtError::Error(error) => Self::Other(error.to_string()),
        }
    }
}

pub(super) fn out_of_time(limits: &ScriptLimits) -> String {
    format!("it passed its time limit of {:?}", limits.time)
}

/// Unlike the wall clock, it stands still while a busy machine keeps the process waiting.
pub(super) fn processor_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

impl Engine {
    fn new(limits: &ScriptLimits) -> rquickjs::Result<Self> {
        let (runtime, deadline) = (Runtime::new()?, Arc::new(Mutex::new(Duration::MAX)));
        runtime.set_memory_limit(limits.memory);
        runtime.set_max_stack_size(limits.stack);
        let watched = deadline.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || processor_time() > *watched.lock())));
        Ok(Self { contexts: Vec::new(), runtime, deadline, runs: 0 })
    }

    fn run(
        &mut self,
        limits: &ScriptLimits,
        script: &Arc<Script>,
        input: Option<&Texts>,
    ) -> Result<Texts, Fault> {
        let deadline = processor_time() + limits.time;
        *self.deadline.lock() = deadline;
        let result = self.context(script).and_then(|context| {
            context
                .with(|ctx| call(&ctx, input).catch(&ctx).map_err(|error| Fault::of(&ctx, error)))
        });
        match result.map(<[String; 3]>::try_from) {
            Err(_) if processor_time() > deadline => Err(Fault::Time),
            Err(fault) => Err(fault),
            Ok(Ok([_, fields, payload])) => Ok((fields, payload)),
            Ok(Err(mut problem)) => {
                problem.pop().map_or(Ok(Texts::default()), |it| Err(Fault::Other(it)))
            }
        }
    }

    fn context(&mut self, script: &Arc<Script>) -> Result<Context, Fault> {
        let entry = match self.contexts.iter().position(|(known, _)| known == script) {
            Some(position) => self.contexts.remove(position),
            None => {
                let context = Context::full(&self.runtime).map_err(|_| Fault::Memory)?;
                context.with(|ctx| {
                    compile(&ctx, &script.code).catch(&ctx).map_err(|error| Fault::of(&ctx, error))
                })?;
                (script.clone(), context)
            }
        };
        self.contexts.drain(..self.contexts.len().saturating_sub(SCRIPTS_KEPT - 1));
        self.contexts.push(entry.clone());
        Ok(entry.1)
    }
}

/// The name under which a context keeps the function that runs its script. No identifier can spell it.
const ENTRY: &str = "hookgate entry";

fn compile(ctx: &Ctx, code: &str) -> rquickjs::Result<()> {
    let run: Function = ctx.eval(include_str!("run.js"))?;
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some("script".into()));
    // Inside a function, the script's own variables start afresh for each webhook.
    let wrapped = format!(
        "(function () {{ {code}\n; return typeof handler === 'undefined' ? null : handler; }})"
    );
    let load: Function = ctx.eval_with_options(wrapped, options)?;
    ctx.globals().prop(ENTRY, vec![run, load])
}

fn call(ctx: &Ctx, input: Option<&Texts>) -> rquickjs::Result<Vec<String>> {
    let entry: rquickjs::Array = ctx.globals().get(ENTRY)?;
    let (run, load): (Function, Function) = (entry.get(0)?, entry.get(1)?);
    let (fields, payload) = input.map_or(("", ""), |(fields, payload)| (fields, payload));
    run.call((load, fields, payload, has_long_numbers(payload)))
}

/// Whether a number may lose digits in JavaScript. Keeping them doubles the time that parsing
/// takes, so digits inside strings, such as those of ids, must not count.
fn has_long_numbers(json: &str) -> bool {
    const SAFE_DIGITS: usize = 15;
    let (mut bytes, mut digits, mut is_in_string) = (json.bytes(), 0, false);
    while let Some(byte) = bytes.next() {
        digits = if byte.is_ascii_digit() && !is_in_string { digits + 1 } else { 0 };
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            _ if digits > SAFE_DIGITS => return true,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::has_long_numbers;

    #[test]
    fn only_digits_outside_strings_make_a_long_number() {
        assert!(!has_long_numbers(r#"["\"9007199254740993", 999999999999999]"#));
        assert!(has_long_numbers(r#"["\\", -9007199254740993]"#));
        assert!(has_long_numbers("9007199254740993"));
    }
}
