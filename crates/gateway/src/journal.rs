//! The journal holds the counts for the charts, and the inbound requests that were refused.
//!
//! Neither should cost a request a write. So they gather in memory and are written now and then,
//! and a crash loses the last few seconds of them.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
};

use hookgate_store::{ALL_TENANTS, Activity, Millis, REJECTIONS_KEPT, RejectionRecord, Store, now};
use parking_lot::Mutex;

use crate::error::Result;

pub(crate) const MINUTE: Millis = 60_000;

pub(crate) struct Journal {
    store: Store,
    activity: Mutex<HashMap<(Arc<str>, i64), Activity, foldhash::fast::RandomState>>,
    rejections: Mutex<HashMap<i64, VecDeque<RejectionRecord>>>,
    /// Held from taking the entries until they are written, so that a reader who flushes sees all.
    flushing: tokio::sync::Mutex<()>,
}

impl Journal {
    pub fn new(store: Store) -> Arc<Self> {
        let (activity, rejections, flushing) = Default::default();
        Arc::new(Self { store, activity, rejections, flushing })
    }

    pub fn count(&self, tenant_id: &Arc<str>, activity: Activity) {
        self.count_all([(tenant_id, activity)]);
    }

    pub fn count_all<'a>(&self, counts: impl IntoIterator<Item = (&'a Arc<str>, Activity)>) {
        let (minute, mut sums) = (now() / MINUTE, self.activity.lock());
        for (tenant_id, activity) in counts {
            *sums.entry((tenant_id.clone(), minute)).or_default() += activity;
        }
    }

    pub fn reject(&self, source: i64, rejection: RejectionRecord) {
        let mut rejections = self.rejections.lock();
        let latest = rejections.entry(source).or_default();
        if latest.len() == REJECTIONS_KEPT {
            latest.pop_front();
        }
        latest.push_back(rejection);
    }

    fn put_back(&self, source: i64, mut older: VecDeque<RejectionRecord>) {
        let mut rejections = self.rejections.lock();
        older.extend(rejections.remove(&source).unwrap_or_default());
        older.drain(..older.len().saturating_sub(REJECTIONS_KEPT));
        rejections.insert(source, older);
    }

    /// Writes all that has gathered.
    pub async fn flush(&self) -> Result<()> {
        self.flush_rejections().await?;
        let _flushing = self.flushing.lock().await;
        let mut rows = BTreeMap::<_, Activity>::new();
        for ((tenant_id, minute), activity) in std::mem::take(&mut *self.activity.lock()) {
            *rows.entry((minute, ALL_TENANTS.into())).or_default() += activity;
            rows.insert((minute, tenant_id), activity);
        }
        for chunk in Vec::from_iter(rows).chunks(200).map(<[_]>::to_vec) {
            let write = move |tx: &hookgate_store::Tx| {
                chunk.iter().try_for_each(|((minute, tenant_id), activity)| {
                    tx.add_activity(tenant_id, *minute, *activity)
                })
            };
            self.store.write(write).await?;
        }
        Ok(())
    }

    pub async fn flush_rejections(&self) -> Result<()> {
        let _flushing = self.flushing.lock().await;
        let rejections = std::mem::take(&mut *self.rejections.lock());
        let mut written = Ok(());
        for (source, latest) in rejections {
            if written.is_ok() {
                let rows = Vec::from(latest.clone());
                written =
                    self.store.write_unsynced(move |tx| tx.add_rejections(source, &rows)).await;
            }
            // What was refused while the store was away is what an operator most wants to see.
            if written.is_err() {
                self.put_back(source, latest);
            }
        }
        Ok(written?)
    }
}
