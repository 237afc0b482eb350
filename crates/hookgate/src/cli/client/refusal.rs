//! A reply that is not a success, from Hookgate's own API or from Svix's.

use std::time::Duration;

use http::{StatusCode, header::RETRY_AFTER, response::Parts};
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
#[error("{} (HTTP {})", problem.detail, status.as_u16())]
pub struct Refusal {
    pub status: StatusCode,
    pub problem: Problem,
    pub retry_after: Option<Duration>,
}

#[derive(Debug, Default, Deserialize)]
pub struct Problem {
    pub code: String,
    pub detail: String,
    pub field: Option<String>,
}

/// A 422 of Svix's API.
#[derive(Deserialize)]
struct Mistakes {
    detail: Vec<Mistake>,
}

#[derive(Deserialize)]
struct Mistake {
    loc: Vec<Value>,
    msg: String,
}

impl Refusal {
    pub(super) fn new(head: &Parts, body: &[u8]) -> Self {
        let problem = serde_json::from_slice(body).unwrap_or_else(|_| {
            let detail = serde_json::from_slice(body).map_or_else(
                |_| "the reply is not from the API: check the address".into(),
                Mistakes::in_words,
            );
            Problem { detail, ..Problem::default() }
        });
        let seconds = head.headers.get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        Self { status: head.status, problem, retry_after: seconds.map(Duration::from_secs) }
    }

    pub fn status_of(error: &anyhow::Error) -> Option<StatusCode> {
        error.downcast_ref::<Self>().map(|refusal| refusal.status)
    }

    pub fn is_not_found(error: &anyhow::Error) -> bool {
        Self::status_of(error) == Some(StatusCode::NOT_FOUND)
    }
}

impl Mistakes {
    fn in_words(self) -> String {
        let in_words = |Mistake { loc, msg }| {
            // The first step only says whether it is in the body or the query.
            let path = Vec::from_iter(loc.iter().skip(1).filter_map(Value::as_str)).join(".");
            if path.is_empty() { msg } else { format!("{path}: {msg}") }
        };
        Vec::from_iter(self.detail.into_iter().map(in_words)).join("; ")
    }
}
