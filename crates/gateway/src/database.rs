//! The store, as the services use it.
//!
//! A write is only half done until caches, the dispatcher and other nodes have heard of it.
//! [`Database::change`] joins the two halves, so that no service can forget the second.

use std::convert::Infallible;

use hookgate_store::{Listed, Opaque, Page, Store, Tx};

use crate::{
    error::{Error, Result},
    news::{Announcer, News},
};

type Change = Box<dyn FnOnce(&Tx, &mut Vec<News>) -> Result<Opaque> + Send>;

#[derive(Clone)]
pub(crate) struct Database {
    pub store: Store,
    pub announcer: Announcer,
}

impl Database {
    /// Writes, and then spreads the news that `work` added to its list. It runs to its end even
    /// if the caller hangs up.
    ///
    /// The write takes the turn and the lock of `tenant`. Other tenants' changes may run beside
    /// it, so it must change only that tenant's rows. `None` is for work that belongs to no single
    /// tenant, and excludes every other change.
    pub async fn change<T: Send + 'static>(
        &self,
        tenant: Option<&str>,
        work: impl FnOnce(&Tx, &mut Vec<News>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let work: Change = Box::new(|tx, news| work(tx, news).map(Opaque::new));
        self.write_and_announce(tenant, work).await.map(Opaque::into_inner)
    }

    async fn write_and_announce(&self, tenant: Option<&str>, work: Change) -> Result<Opaque> {
        let Self { store, announcer } = self.clone();
        let tenant = tenant.map(str::to_owned);
        to_the_end(async move {
            let write = move |tx: &Tx| {
                let mut news = Vec::new();
                work(tx, &mut news).map(|value| (value, news))
            };
            let (value, news) = store.write_for(tenant.as_deref(), write).await?;
            news.into_iter().for_each(|news| announcer.spread(news));
            Ok(value)
        })
        .await
    }

    /// Like [`Self::change`], for a deletion, which must work on a full disk too.
    pub async fn change_to_free_room<T: Send + 'static>(
        &self,
        tenant: Option<&str>,
        work: impl FnOnce(&Tx, &mut Vec<News>) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        match self.change(tenant, work.clone()).await {
            Err(error)
                if error.code == "store_unavailable" && self.store.release_reserve().await =>
            {
                self.change(tenant, work).await
            }
            result => result,
        }
    }

    /// Like [`Self::change`] for no single tenant, but it is rolled back, and nobody hears of it.
    pub async fn rehearse<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx, &mut Vec<News>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        /// Only a failure rolls back, so the result travels as one.
        struct RolledBack<T>(Result<T>);

        impl<T> From<hookgate_store::Error> for RolledBack<T> {
            fn from(error: hookgate_store::Error) -> Self {
                Self(Err(error.into()))
            }
        }

        let rehearse = |tx: &Tx| Err::<Infallible, _>(RolledBack(work(tx, &mut Vec::new())));
        let Err(RolledBack(result)) = self.store.write(rehearse).await;
        result
    }

    /// A read for a person, which may take a while. It takes the turn of `tenant`.
    pub async fn browse<T: Send + 'static>(
        &self,
        tenant: Option<&str>,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.store.browse_for(tenant, work).await
    }

    /// Like [`Self::browse`], for one page of a list. `work` gets the page to read, which leaves no
    /// gap for a caller who follows the list oldest first.
    pub async fn list<T: Send + 'static>(
        &self,
        tenant: Option<&str>,
        listed: Listed,
        page: Page,
        work: impl FnOnce(&Tx, Page) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let page = self.store.without_gaps(tenant, listed, page).await?;
        self.browse(tenant, move |tx| work(tx, page)).await
    }

    /// A short read that traffic is waiting for.
    pub async fn look_up<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.store.look_up(work).await
    }
}

/// Runs an operation to its end even if its caller hangs up, since what follows a write matters.
pub(crate) async fn to_the_end<T: Send + 'static>(
    operation: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(operation).await.map_err(Error::internal)?
}
