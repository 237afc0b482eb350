//! What can be measured.

use std::fmt;
use std::path::Path;
use std::process::Command;

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Case {
    /// 200,000 messages to one endpoint
    Throughput,
    /// The same, over 1,000 tenants with one endpoint each
    Tenants,
    /// Inbound events with random ids, received and stored
    Inbound,
    /// The same, each forwarded to an endpoint
    Forwarding,
    /// A random idempotency key on every message
    Idempotency,
    /// Publishing through Svix's API, with the idempotency key that its SDKs send
    SvixApi,
    /// Batches of 100
    Batches,
    /// Delivery over HTTPS
    Https,
    /// Each message to 10 endpoints
    FanOut,
    /// A simple transformation of every message
    Transform,
    /// Workers that poll in batches of 100, against pushing
    Polling,
    /// Every span exported to a collector, against no tracing
    Tracing,
    /// Bytes on disk for each message
    Disk,
    /// Publish to arrival, at 200 a second
    Latency,
    /// The same, while 200 endpoints of other tenants hang
    Isolation,
    /// One tenant's replies, while another does the heaviest things that the limits allow
    Bystander,
    /// Replies to genuine inbound events, beside a flood of forged ones at the same source
    Flood,
    /// Importing 1 million NENE2 events beside live ones, also with a kill halfway
    Import,
    /// Applying a file of 1,000 tenants with 10 endpoints each, and then again
    Apply,
    /// Erasing one person from 2 million messages beside a bystander, with a kill halfway
    Erasure,
    /// Throughput and every list, on a store that holds 2 million messages
    LargeStore,
    /// Memory and restart, with 1 million deliveries waiting for an endpoint that is down
    Backlog,
    /// Processor time at rest, with 100,000 endpoints
    Idle,
    /// Ten minutes at full speed, with retention running
    Soak,
    /// Upgrading a store of 2 million messages, also with a kill halfway; needs --baseline
    Migration,
    /// Three nodes against one, with slow receivers; needs --database-url
    Nodes,
}

impl Case {
    /// Whether that server can run it too. An older one may lack the feature, and then it also lacks
    /// a command that came with the feature.
    pub fn can_compare_with(self, baseline: &Path) -> bool {
        let command: &[&str] = match self {
            Self::Migration => return false,
            Self::SvixApi => &["import", "svix"],
            Self::Transform => &["transforms"],
            Self::Polling => &["poll"],
            Self::Tracing | Self::Apply => &["apply"],
            Self::Erasure => &["erasures"],
            _ => return true,
        };
        let help = Command::new(baseline).args(command).arg("--help").output();
        help.is_ok_and(|help| help.status.success())
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_possible_value().ok_or(fmt::Error)?;
        write!(f, "{} ({})", value.get_name(), value.get_help().ok_or(fmt::Error)?)
    }
}

/// What the other tenant does in the case `bystander`.
#[derive(Clone, Copy, ValueEnum)]
pub enum Heavy {
    /// A batch of 1,000 to 100 endpoints
    WideBatch,
    /// The same, from four callers at once
    FourBatches,
    /// A provider's batch of 5,000 events for 200 endpoints
    ProviderBatch,
    /// 20,000 events for 1,000 endpoints
    WidestBatch,
    /// Messages of 1 MB over 64 connections
    LargeMessages,
    /// 51 stalled uploads of 5 MiB, with a portal token
    StalledUploads,
    /// 300 requests for a 5 MB delivery, with no reply read
    UnreadReplies,
    /// More idle connections than the limit
    IdleConnections,
    /// Portal lists over 10,000 inactive endpoints
    InactiveEndpoints,
    /// 1,000 messages with 100 deliveries each reach retention
    Retention,
    /// The tenant is erased, with 500 messages of 500 deliveries each
    Erasure,
    /// `ordered` is switched on over 700,000 pending deliveries
    SwitchToOrdered,
    /// A 24 MiB event with a long array meets a filter on that array
    LongArray,
    /// An event with 2 million fields meets a filter
    ManyFields,
    /// A portal user posts a filter of 5 MB
    LargeFilter,
    /// Pages of 1,000 events, each with 1,000 deliveries
    WidePage,
}
