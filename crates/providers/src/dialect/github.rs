//! GitHub gives one delivery id to every hook that an event goes to, so a copy is a delivery with
//! the same id from the same hook.

use crate::{FormerKey, Rejection, Reply, Verdict, scheme::Authentic};

const HOOK_ID: &str = "x-github-hook-id";

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let mut event = authentic.event();
    let hook = authentic.request.header(HOOK_ID).map(String::from_utf8_lossy);
    let former = event.dedup_key.clone().zip(hook).map(|(key, hook)| {
        event.dedup_key = Some(format!("{key}\n{hook}"));
        FormerKey { key, header: Some((HOOK_ID, hook.into())) }
    });
    Ok(Verdict::one(event, Reply::empty()).formerly(former))
}
