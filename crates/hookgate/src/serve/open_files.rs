//! Shares out the limit on open files, so that neither callers nor receivers can use it all up.

use anyhow::{Result, ensure};

use crate::settings::ServeArgs;

/// For the store, the resolver and the logs.
const RESERVED: usize = 64;
/// With fewer, each share below would be empty.
const NEEDED: usize = RESERVED + 8;
const WANTED: usize = 65_536;

pub struct OpenFiles {
    pub limit: usize,
    pub attempts: usize,
    pub idle_connections: usize,
    /// For each listener.
    pub connections: usize,
}

impl OpenFiles {
    pub fn share_out(args: &ServeArgs) -> Result<Self> {
        let wanted = WANTED.max(NEEDED + 4 * args.limits.max_in_flight);
        let limit = rlimit::increase_nofile_limit(wanted as u64)
            .map_or(1024, |limit| limit.min(1 << 20) as usize);
        ensure!(
            limit >= NEEDED,
            "the limit of {limit} open files is too low: raise it to at least {NEEDED}, and best to {WANTED}, with `ulimit -n` or LimitNOFILE"
        );
        let eighth = (limit - RESERVED) / 8;
        let listeners = 1 + usize::from(args.public_listen.is_some());
        Ok(Self {
            limit,
            // An attempt that races two addresses has two sockets for a moment: one eighth is left for that.
            attempts: 2 * eighth,
            idle_connections: eighth.min(4096),
            connections: 4 * eighth / listeners,
        })
    }
}
