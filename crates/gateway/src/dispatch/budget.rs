//! Each attempt builds its own body, so many large payloads could exhaust the memory. The bytes
//! that attempts hold therefore have a budget.
//!
//! The budget is divided [in the same way as the slots](super::turns). A lane whose next job is
//! large first waits its turn for the bytes, and keeps them while it waits for a slot.

use std::sync::Arc;

use super::turns::{Cap, Priority, Turns};

const NODE_BYTES: usize = 256 << 20;
const TENANT_BYTES: usize = NODE_BYTES / 4;
/// Jobs up to this size are bounded well enough by the slots.
const SMALL: usize = 32 << 10;

pub(super) fn turns() -> Turns {
    Turns::new(Cap::Bytes(NODE_BYTES), Cap::Bytes(TENANT_BYTES))
}

/// What a lane asks for, to start its next attempt.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub priority: Priority,
    pub bytes: usize,
}

impl Need {
    pub fn is_met_by(self, reserved: Option<&Reservation>) -> bool {
        reserved.map_or(self.bytes <= SMALL, |reserved| {
            reserved.bytes == self.bytes && reserved.priority <= self.priority
        })
    }
}

/// Bytes that were taken for one attempt.
pub(super) struct Reservation {
    tenant_id: Arc<str>,
    priority: Priority,
    bytes: usize,
}

impl Reservation {
    pub fn take(
        budget: &mut Turns,
        tenant_id: &Arc<str>,
        priority: Priority,
        bytes: usize,
    ) -> Self {
        budget.take(tenant_id, priority, bytes);
        Self { tenant_id: tenant_id.clone(), priority, bytes }
    }

    pub fn release(&self, budget: &mut Turns) {
        budget.release(&self.tenant_id, self.priority, self.bytes);
    }
}
