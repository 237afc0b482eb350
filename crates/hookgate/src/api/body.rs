//! Reading request bodies within limits of size, time and shared memory.
//!
//! Memory is charged as bytes arrive, so a slow upload holds only what it has sent. The last
//! quarter of the unverified budget is a reserve for accounts that hold little, so neither large
//! uploads nor many small ones to a few sources shut out the rest.

use std::collections::HashMap;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use hookgate_gateway::{Error, ErrorKind, Result};
use http_body_util::BodyExt;
use parking_lot::Mutex;

use super::App;
use crate::settings::LimitArgs;

/// What an unverified upload is charged for its connection, so that one source cannot take them all.
const CONNECTION_BYTES: usize = 64 << 10;
const SIGN_IN_BYTES: usize = 16 << 10;
/// It takes this many accounts to fill the reserve.
const RESERVE_SHARES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Account {
    /// All callers with a key.
    Keyed,
    /// All callers without one. Each is also charged to one of the accounts below.
    Unverified,
    Source(i64),
    SignIn,
}

pub struct Memory {
    keyed: usize,
    unverified: usize,
    used: Mutex<HashMap<Account, usize>>,
}

/// Gives the memory back when it is dropped.
pub struct Charge {
    app: App,
    account: Account,
    bytes: usize,
}

impl Memory {
    pub fn new(limits: &LimitArgs) -> Self {
        Self {
            keyed: limits.body_memory,
            unverified: limits.unverified_memory,
            used: Mutex::default(),
        }
    }

    fn limit(&self, account: Account) -> usize {
        match account {
            Account::Keyed => self.keyed,
            Account::Unverified => self.unverified,
            Account::Source(_) | Account::SignIn => self.unverified / 4,
        }
    }

    /// How full `account` may get, for a caller whose own account would then hold `own` bytes.
    fn ceiling(&self, account: Account, own: usize) -> usize {
        let reserve = self.unverified / 4;
        let share = (reserve / RESERVE_SHARES).max(CONNECTION_BYTES);
        match account {
            Account::Unverified if own > share => self.unverified - reserve,
            _ => self.limit(account),
        }
    }
}

impl Charge {
    fn accounts(&self) -> impl Iterator<Item = Account> + use<> {
        [self.account]
            .into_iter()
            .chain((self.account != Account::Keyed).then_some(Account::Unverified))
    }

    fn raise_to(&mut self, bytes: usize) -> Result<()> {
        let Some(more) = bytes.checked_sub(self.bytes).filter(|more| *more > 0) else {
            return Ok(());
        };
        let memory = &self.app.0.memory;
        let mut used = memory.used.lock();
        let raised = |account| used.get(&account).unwrap_or(&0) + more;
        let passed = |account| {
            let ceiling = memory.ceiling(account, raised(self.account));
            (raised(account) > ceiling).then_some(ceiling)
        };
        if let Some(limit) = self.accounts().find_map(passed) {
            return Err(Error::overloaded(format!(
                "Request bodies in memory are at their limit of {limit} bytes. Try again shortly."
            )));
        }
        self.accounts().for_each(|account| *used.entry(account).or_default() += more);
        self.bytes = bytes;
        Ok(())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        let mut used = self.app.0.memory.used.lock();
        self.accounts().for_each(|account| *used.entry(account).or_default() -= self.bytes);
    }
}

pub async fn read(app: &App, mut body: Body, account: Account) -> Result<(Bytes, Charge)> {
    let limits = &app.0.limits;
    let limit = match account {
        Account::Keyed => limits.max_publish_size,
        Account::SignIn => SIGN_IN_BYTES,
        Account::Source(_) | Account::Unverified => limits.max_inbound_size,
    };
    // One that could never fit must not be told to try again.
    let limit = limit.min(app.0.memory.limit(account));
    let too_large = || {
        Error::new(
            ErrorKind::TooLarge,
            "too_large",
            format!("The body is over the limit of {limit} bytes."),
        )
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let mut charge = Charge { app: app.clone(), account, bytes: 0 };
    if account != Account::Keyed {
        charge.raise_to(CONNECTION_BYTES.min(app.0.memory.limit(account)))?;
    }
    let mut bytes = Vec::new();
    let reading = async {
        while let Some(frame) = body.frame().await {
            let frame =
                frame.map_err(|_| Error::invalid("body", "ended before it was complete"))?;
            let Some(data) = frame.data_ref() else { continue };
            if bytes.len() + data.len() > limit {
                return Err(too_large());
            }
            charge.raise_to(bytes.len() + data.len())?;
            bytes.extend_from_slice(data);
        }
        Ok(())
    };
    let too_slow = |_| {
        Error::new(
            ErrorKind::TooSlow,
            "too_slow",
            format!("The body took longer than the limit of {:?}.", limits.body_timeout),
        )
    };
    tokio::time::timeout(limits.body_timeout, reading).await.map_err(too_slow)??;
    Ok((bytes.into(), charge))
}
