//! The state that every handler gets.

use std::{ops::Deref, sync::Arc};

use hookgate_gateway::Gateway;
use tokio::sync::Semaphore;
use utoipa_axum::router::OpenApiRouter;

use super::{budget::Budget, memory::Memory};
use crate::settings::LimitArgs;

pub(super) type Routes = OpenApiRouter<App>;

/// What handlers share. It derefs to the gateway.
#[derive(Clone)]
pub struct App(pub(super) Arc<Shared>);

pub(super) struct Shared {
    gateway: Gateway,
    pub limits: LimitArgs,
    /// Whether the listeners speak TLS themselves.
    pub is_tls: bool,
    /// For the bodies of callers without a key.
    pub memory: Arc<Memory>,
    pub bodies: Budget,
    pub replies: Budget,
    /// Turns for parsing large bodies. A thread for each would crowd out the runtime's workers.
    pub parsing: Semaphore,
}

impl App {
    /// `connections` is how many a listener may have open.
    pub fn new(gateway: Gateway, limits: LimitArgs, connections: usize, is_tls: bool) -> Self {
        let most_waiting = (connections / 8).clamp(1, 1024);
        Self(Arc::new(Shared {
            gateway,
            limits,
            is_tls,
            memory: Memory::new(&limits).into(),
            bodies: Budget::new("request bodies", limits.body_memory, 8, most_waiting),
            replies: Budget::new("replies", limits.reply_memory, 2, most_waiting),
            parsing: Semaphore::new(hookgate_gateway::worker_threads()),
        }))
    }
}

impl Deref for App {
    type Target = Gateway;

    fn deref(&self) -> &Gateway {
        &self.0.gateway
    }
}
