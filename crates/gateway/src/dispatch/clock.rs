//! The dispatcher's time does not jump when the wall clock does.
//!
//! Due times in the queue must outlive the process, so they are wall-clock times. If that clock
//! were set back, due deliveries would wait, and if it were set forward, retries would go early. So
//! after a jump, the dispatcher keeps counting from the old time until the queue's times have been
//! moved by the same amount. Only then does it adopt the new time.

use std::time::Instant;

use hookgate_store::Millis;

/// Less than this is left alone. A time daemon corrects small errors gradually, on both clocks.
const SMALLEST_STEP: Millis = 100;

pub(super) struct Clock {
    origin: Instant,
    /// The wall clock at `origin`, as it was last adopted.
    origin_millis: Millis,
    step: Option<Step>,
}

#[derive(Clone, Copy)]
struct Step {
    by: Millis,
    is_being_applied: bool,
}

impl Clock {
    pub fn new() -> Self {
        Self { origin_millis: hookgate_store::now(), origin: Instant::now(), step: None }
    }

    pub fn now(&mut self) -> Millis {
        // Read on both sides, so that a pause of this thread cannot pass for a step.
        let (before, wall, after) = (self.steady(), hookgate_store::now(), self.steady());
        if self.step.is_none() && !(before - SMALLEST_STEP..after + SMALLEST_STEP).contains(&wall) {
            self.step = Some(Step { by: wall - after, is_being_applied: false });
        }
        if self.step.is_some() { after } else { wall }
    }

    /// Whether a step has been seen and not yet adopted.
    pub fn has_stepped(&self) -> bool {
        self.step.is_some()
    }

    /// The step to move the queue's times by. It is given out once.
    pub fn step_to_apply(&mut self) -> Option<Millis> {
        let step = self.step.as_mut().filter(|step| !step.is_being_applied)?;
        step.is_being_applied = true;
        Some(step.by)
    }

    /// Returns the step.
    pub fn adopt_step(&mut self) -> Millis {
        let by = self.step.take().map_or(0, |step| step.by);
        self.origin_millis += by;
        by
    }

    fn steady(&self) -> Millis {
        self.origin_millis + self.origin.elapsed().as_millis() as Millis
    }
}
