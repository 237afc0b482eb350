//! What one part of the gateway, or one node, tells the others after a write.
//!
//! A write can outdate caches, the dispatcher's lanes and other nodes. The writer should not have
//! to know which, so it gives its [`News`] to the [`Announcer`]. Whoever keeps a copy of stored
//! data subscribes there, and hears this node's news and other nodes' news in the same way.

use std::sync::Arc;

use parking_lot::RwLock;

use crate::signals::{Signal, Signals};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum News {
    /// These endpoints have something new on the queue.
    Queued(Vec<i64>),
    /// The endpoint's settings have changed, or a delivery was taken off its queue.
    LaneChanged(i64),
    TenantChanged(Arc<str>),
    SourceChanged(i64),
    KeysChanged,
    CatalogueChanged,
    /// There is something new in the outbox, or a new fan-out.
    Outbox,
    Members,
}

impl News {
    pub fn encode(&self) -> String {
        match self {
            Self::Queued(endpoints) => endpoints
                .iter()
                .fold("queued".into(), |text, endpoint| format!("{text} {endpoint}")),
            Self::LaneChanged(endpoint) => format!("lane {endpoint}"),
            Self::TenantChanged(tenant_id) => format!("tenant {tenant_id}"),
            Self::SourceChanged(source) => format!("source {source}"),
            Self::KeysChanged => "key".into(),
            Self::CatalogueChanged => "catalogue".into(),
            Self::Outbox => "outbox".into(),
            Self::Members => "members".into(),
        }
    }

    /// `None` for what only a newer version says.
    pub fn decode(text: &str) -> Option<Self> {
        let (kind, rest) = text.split_once(' ').unwrap_or((text, ""));
        Some(match kind {
            "queued" => {
                Self::Queued(rest.split(' ').filter_map(|endpoint| endpoint.parse().ok()).collect())
            }
            "lane" => Self::LaneChanged(rest.parse().ok()?),
            "tenant" => Self::TenantChanged(rest.into()),
            "source" => Self::SourceChanged(rest.parse().ok()?),
            "key" => Self::KeysChanged,
            "catalogue" => Self::CatalogueChanged,
            "outbox" => Self::Outbox,
            "members" => Self::Members,
            _ => return None,
        })
    }
}

type Subscriber = Box<dyn Fn(&News) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Announcer(Arc<Audience>);

struct Audience {
    dispatcher: Signals,
    subscribers: RwLock<Vec<Subscriber>>,
    other_nodes: Subscriber,
}

impl Announcer {
    pub fn new(dispatcher: Signals, other_nodes: impl Fn(&News) + Send + Sync + 'static) -> Self {
        let other_nodes = Box::new(other_nodes);
        Self(Arc::new(Audience { dispatcher, subscribers: RwLock::default(), other_nodes }))
    }

    /// The subscriber must not wait. It is kept for ever, so it should hold only its cache.
    pub fn subscribe(&self, subscriber: impl Fn(&News) + Send + Sync + 'static) {
        self.0.subscribers.write().push(Box::new(subscriber));
    }

    /// Acts on this node's own news at once, and passes it on to the other nodes.
    pub fn spread(&self, news: News) {
        if let News::Queued(endpoints) = news {
            // The dispatcher knows which of them are other nodes' business.
            return endpoints
                .into_iter()
                .for_each(|endpoint| self.0.dispatcher.send(Signal::Queued(endpoint)));
        }
        (self.0.other_nodes)(&news);
        self.hear(news);
    }

    /// Acts on news on this node only.
    pub fn hear(&self, news: News) {
        self.0.subscribers.read().iter().for_each(|subscriber| subscriber(&news));
        self.0.dispatcher.send(match news {
            News::Queued(endpoints) => Signal::Announced(endpoints),
            News::LaneChanged(endpoint) => Signal::LaneChanged(endpoint),
            News::TenantChanged(tenant_id) => Signal::TenantChanged(Some(tenant_id)),
            _ => return,
        });
    }
}
