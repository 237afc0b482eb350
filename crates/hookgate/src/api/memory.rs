//! The memory that the bodies of callers without a key share.
//!
//! A body is charged as its bytes arrive. Anyone can start an upload to a source and never finish
//! it, so the slowest unfinished upload is dropped to make room. The
//! slowest is the one that has gone longest without sending a further [`STEP_BYTES`]: an average
//! rate would favour one that sent much and then stalled, and the last byte one that trickles.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use hookgate_gateway::{Error, Result};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::settings::LimitArgs;

const STEP_BYTES: usize = 16 << 10;
/// The least that an unfinished upload is charged, since its connection has buffers too.
const CONNECTION_BYTES: usize = 64 << 10;
/// Room that no slower upload holds is held by bodies that are being verified or stored, and is
/// soon free. Many providers never retry a 503, so it is looked for this often.
const LOOKS_FOR_ROOM: usize = 100;
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Account {
    /// All callers without a key. Each is also charged to one of the accounts below.
    Unverified,
    Source(i64),
    SignIn,
}

pub struct Memory {
    limits: LimitArgs,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    used: HashMap<Account, usize>,
    /// By their turn, so the slowest is first. Each step that an upload makes gives it a new turn.
    unfinished: BTreeMap<u64, Unfinished>,
    last_turn: u64,
}

struct Unfinished {
    account: Account,
    bytes: usize,
    /// Dropping this tells the upload's reader.
    _is_kept: oneshot::Sender<()>,
}

/// Gives the memory back when it is dropped.
pub struct Charge {
    memory: Arc<Memory>,
    account: Account,
    bytes: usize,
    /// Only for an upload that has had to be waited for, and until it is whole.
    place: Option<Place>,
}

struct Place {
    turn: u64,
    bytes_at_last_step: usize,
    dropped: oneshot::Receiver<()>,
}

enum Refusal {
    Full(Account),
    Dropped,
}

impl Account {
    fn with_its_parent(self) -> impl Iterator<Item = Self> {
        [self, Self::Unverified].into_iter()
    }
}

impl Memory {
    pub fn new(limits: &LimitArgs) -> Self {
        Self { limits: *limits, ledger: Mutex::default() }
    }

    pub fn limit(&self, account: Account) -> usize {
        match account {
            Account::Unverified => self.limits.unverified_memory,
            Account::Source(_) | Account::SignIn => self.limits.memory_of_one_source(),
        }
    }
}

impl Ledger {
    fn used(&mut self, account: Account) -> &mut usize {
        self.used.entry(account).or_default()
    }

    fn give_back(&mut self, account: Account, bytes: usize) {
        account.with_its_parent().for_each(|account| *self.used(account) -= bytes);
    }

    fn add_as_quickest(&mut self, upload: Unfinished) -> u64 {
        self.last_turn += 1;
        self.unfinished.insert(self.last_turn, upload);
        self.last_turn
    }

    /// Only an upload that is slower than the one with `turn` gives way to it.
    fn drop_slowest(&mut self, full: Account, turn: u64) -> Result<(), Refusal> {
        let takes_room = |_: &u64, upload: &mut Unfinished| {
            upload.account.with_its_parent().any(|account| account == full)
        };
        let slowest = self.unfinished.extract_if(..turn, takes_room).next();
        let (_, slowest) = slowest.ok_or(Refusal::Full(full))?;
        self.give_back(slowest.account, slowest.bytes);
        Ok(())
    }
}

impl Charge {
    pub fn new(memory: &Arc<Memory>, account: Account) -> Self {
        Self { memory: memory.clone(), account, bytes: 0, place: None }
    }

    /// `received` is the length of the body so far.
    pub async fn raise_to(&mut self, received: usize) -> Result<()> {
        let mut looks_left = LOOKS_FOR_ROOM;
        loop {
            match self.try_raise_to(received) {
                Ok(()) => return Ok(()),
                Err(Refusal::Full(_)) if looks_left > 0 => looks_left -= 1,
                Err(refusal) => return Err(self.error(refusal)),
            }
            tokio::time::sleep(PAUSE_BETWEEN_LOOKS).await;
        }
    }

    /// Waits for more of the body. Meanwhile, the upload can be dropped.
    pub async fn wait_for<T>(&mut self, more: impl Future<Output = T>) -> Result<T> {
        if self.place.is_none() {
            let bytes_at_last_step = self.bytes;
            self.raise_to(CONNECTION_BYTES.min(self.memory.limit(self.account))).await?;
            let (_is_kept, dropped) = oneshot::channel();
            let upload = Unfinished { account: self.account, bytes: self.bytes, _is_kept };
            let turn = self.memory.ledger.lock().add_as_quickest(upload);
            self.place = Some(Place { turn, bytes_at_last_step, dropped });
        }
        let Some(place) = &mut self.place else { return Ok(more.await) };
        tokio::select! {
            more = more => Ok(more),
            _ = &mut place.dropped => Err(self.error(Refusal::Dropped)),
        }
    }

    /// The body is whole, so it can no longer be dropped.
    pub fn finish(&mut self) {
        if let Some(place) = self.place.take()
            && self.memory.ledger.lock().unfinished.remove(&place.turn).is_none()
        {
            // It was dropped just now, and whoever did that has given its memory back.
            self.bytes = 0;
        }
    }

    fn try_raise_to(&mut self, received: usize) -> Result<(), Refusal> {
        let memory = &self.memory;
        let mut ledger = memory.ledger.lock();
        let mut turn = u64::MAX;
        if let Some(place) = &mut self.place {
            let upload = ledger.unfinished.remove(&place.turn).ok_or(Refusal::Dropped)?;
            if received >= place.bytes_at_last_step + STEP_BYTES {
                (place.turn, place.bytes_at_last_step) = (ledger.add_as_quickest(upload), received);
            } else {
                ledger.unfinished.insert(place.turn, upload);
            }
            turn = place.turn;
        }
        let more = received.saturating_sub(self.bytes);
        for account in self.account.with_its_parent() {
            while *ledger.used(account) + more > memory.limit(account) {
                ledger.drop_slowest(account, turn)?;
            }
        }
        self.account.with_its_parent().for_each(|account| *ledger.used(account) += more);
        self.bytes += more;
        if let Some(upload) = ledger.unfinished.get_mut(&turn) {
            upload.bytes = self.bytes;
        }
        Ok(())
    }

    fn error(&self, refusal: Refusal) -> Error {
        let cause = match refusal {
            Refusal::Full(account) => {
                let limit = self.memory.limit(account);
                format!("Request bodies in memory are at their limit of {limit} bytes.")
            }
            Refusal::Dropped => "This upload was the slowest, and was dropped to make room.".into(),
        };
        Error::overloaded(format!("{cause} Try again shortly."))
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.finish();
        self.memory.ledger.lock().give_back(self.account, self.bytes);
    }
}
