//! What one part of the gateway, or one node, tells the others after a write.

use std::sync::Arc;

use crate::{Gateway, dispatch::Signal};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum News {
    /// These endpoints have something new on the queue.
    Queued(Vec<i64>),
    /// The endpoint's settings have changed, or a delivery was taken off its queue.
    LaneChanged(i64),
    TenantChanged(Arc<str>),
    SourceChanged(i64),
    KeysChanged,
    Outbox,
    Members,
}

impl News {
    pub(super) fn encode(&self) -> String {
        match self {
            Self::Queued(endpoints) => endpoints
                .iter()
                .fold("queued".into(), |text, endpoint| format!("{text} {endpoint}")),
            Self::LaneChanged(endpoint) => format!("lane {endpoint}"),
            Self::TenantChanged(tenant_id) => format!("tenant {tenant_id}"),
            Self::SourceChanged(source) => format!("source {source}"),
            Self::KeysChanged => "key".into(),
            Self::Outbox => "outbox".into(),
            Self::Members => "members".into(),
        }
    }

    /// `None` for what only a newer version says.
    pub(super) fn decode(text: &str) -> Option<Self> {
        let (kind, rest) = text.split_once(' ').unwrap_or((text, ""));
        Some(match kind {
            "queued" => {
                Self::Queued(rest.split(' ').filter_map(|endpoint| endpoint.parse().ok()).collect())
            }
            "lane" => Self::LaneChanged(rest.parse().ok()?),
            "tenant" => Self::TenantChanged(rest.into()),
            "source" => Self::SourceChanged(rest.parse().ok()?),
            "key" => Self::KeysChanged,
            "outbox" => Self::Outbox,
            "members" => Self::Members,
            _ => return None,
        })
    }
}

impl Gateway {
    /// Acts on this node's own news at once, and passes it on.
    pub(crate) fn spread(&self, news: News) {
        if let News::Queued(endpoints) = news {
            // The dispatcher knows which of them are other nodes' business.
            return endpoints
                .into_iter()
                .for_each(|endpoint| self.signals.send(Signal::Queued(endpoint)));
        }
        if let Some(cluster) = &self.cluster {
            cluster.add_errand(|errands| errands.news.insert(news.clone()));
        }
        self.hear(news);
    }

    pub(super) fn hear(&self, news: News) {
        match news {
            News::Queued(endpoints) => self.signals.send(Signal::Announced(endpoints)),
            News::LaneChanged(endpoint) => self.signals.send(Signal::LaneChanged(endpoint)),
            News::TenantChanged(tenant_id) => {
                self.tenants.forget(|cached, ()| *cached == tenant_id);
                self.sources.forget(|_, source| source.tenant_id == tenant_id);
                self.signals.send(Signal::TenantChanged(Some(tenant_id)));
            }
            News::SourceChanged(id) => self.sources.forget(|cached, _| *cached == id),
            News::KeysChanged => self.keys_changed(),
            News::Outbox => self.outbox_filled.notify_one(),
            News::Members => self.cluster.iter().for_each(|cluster| {
                cluster.members_changed.notify_one();
                cluster.poll_now.notify_one();
            }),
        }
    }

    /// After a gap in the announcements.
    pub(super) fn assume_everything_changed(&self) {
        self.signals.send(Signal::TenantChanged(None));
        self.hear(News::Members);
    }
}
