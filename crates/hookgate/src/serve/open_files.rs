//! Shares out the limit on open files, so that neither callers nor receivers can use it all up.

use crate::settings::ServeArgs;

/// For the store, the resolver and the logs.
const RESERVED: usize = 64;
const WANTED: u64 = 65_536;

pub struct OpenFiles {
    pub attempts: usize,
    pub idle_connections: usize,
    /// For each listener.
    pub connections: usize,
}

impl OpenFiles {
    pub fn share_out(args: &ServeArgs) -> Self {
        let limit =
            rlimit::increase_nofile_limit(WANTED).map_or(1024, |limit| limit.min(1 << 20) as usize);
        let eighth = (limit.saturating_sub(RESERVED) / 8).max(1);
        // An attempt that races two addresses has two sockets for a moment: one eighth is left for that.
        let attempts = args.limits.max_in_flight.min(2 * eighth);
        if attempts < args.limits.max_in_flight {
            tracing::warn!(
                "the limit of {limit} open files allows only {attempts} attempts at once"
            );
        }
        let listeners = 1 + usize::from(args.public_listen.is_some());
        Self { attempts, idle_connections: eighth.min(4096), connections: 4 * eighth / listeners }
    }
}
