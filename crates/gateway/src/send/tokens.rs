//! OAuth2 tokens from the client-credentials grant, kept until shortly before they expire.
//!
//! An endpoint's attempts share one lock. Whoever holds it fetches, and those who waited meanwhile
//! take that result, even a failure. So a slow token server is asked once, not once for each attempt.

use std::{
    collections::HashMap,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use hookgate_webhook::{Attempt, Destination, Format, Outcome, Outgoing, Sender, Signer, Unsigned};
use http::{
    HeaderMap, HeaderValue,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE},
};
use parking_lot::Mutex;
use serde_json::Value;

use super::endpoint::LiveEndpoint;
use crate::OAuth2;

/// For a token that does not say when it expires. A 401 replaces it sooner.
const USUAL_LIFE: Duration = Duration::from_secs(3600);
const LONGEST_LIFE: Duration = Duration::from_secs(86_400);
/// A token is renewed this much before its end, or a tenth of its life if that is less.
const MARGIN: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Tokens(Mutex<HashMap<i64, Arc<tokio::sync::Mutex<Option<Fetch>>>>>);

struct Fetch {
    client: OAuth2,
    ended_at: Instant,
    usable_until: Instant,
    result: Result<HeaderValue, NoToken>,
}

#[derive(Clone)]
pub(super) struct NoToken {
    pub outcome: Outcome,
    pub error: String,
}

impl Tokens {
    /// The value for `Authorization`. `refused` is one that the receiver has just answered with a 401.
    pub async fn get(
        &self,
        sender: &Sender,
        endpoint: &LiveEndpoint,
        client: &OAuth2,
        refused: Option<&HeaderValue>,
    ) -> Result<HeaderValue, NoToken> {
        let (asked_at, slot) =
            (Instant::now(), self.0.lock().entry(endpoint.row).or_default().clone());
        let mut last = slot.lock().await;
        let is_usable = |fetch: &&Fetch| {
            let is_live =
                Instant::now() < fetch.usable_until && fetch.result.as_ref().ok() != refused;
            fetch.client == *client && (fetch.ended_at > asked_at || is_live)
        };
        if let Some(fetch) = last.as_ref().filter(is_usable) {
            return fetch.result.clone();
        }
        let fetched = fetch(sender, endpoint, client).await;
        let (ended_at, life) =
            (Instant::now(), fetched.as_ref().map_or(Duration::ZERO, |(_, life)| *life));
        let (usable_until, result) =
            (ended_at + life - MARGIN.min(life / 10), fetched.map(|(token, _)| token));
        last.insert(Fetch { client: client.clone(), ended_at, usable_until, result }).result.clone()
    }

    pub fn drop_unused(&self) {
        let is_live =
            |last: &Option<Fetch>| last.as_ref().is_some_and(|it| Instant::now() < it.usable_until);
        self.0.lock().retain(|_, slot| {
            Arc::strong_count(slot) > 1 || slot.try_lock().is_ok_and(|it| is_live(&it))
        });
    }
}

/// A request for a token is no webhook.
#[derive(Debug)]
struct NoSignature;

impl Signer for NoSignature {
    fn sign(&self, _: Unsigned<'_>, _: &mut HeaderMap) -> io::Result<()> {
        Ok(())
    }

    fn header_names(&self) -> Vec<String> {
        Vec::new()
    }
}

async fn fetch(
    sender: &Sender,
    endpoint: &LiveEndpoint,
    client: &OAuth2,
) -> Result<(HeaderValue, Duration), NoToken> {
    let destination =
        Destination::parse(&client.token_url).map_err(|error| failure(&error.to_string()))?;
    let (headers, form) = request_of(client);
    let outgoing = Outgoing::new(&destination, Format::Standard, &[], "", "", 0, form.into())
        .signer(&NoSignature)
        .headers(&headers)
        .tls(endpoint.tls.as_ref())
        .tenant(&endpoint.tenant_id)
        .timeout(endpoint.timeout())
        .keep_whole_reply();
    read_reply(sender.attempt(&endpoint.egress, outgoing).await)
}

fn request_of(client: &OAuth2) -> (HeaderMap, String) {
    let mut headers = HeaderMap::from_iter([
        (CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded")),
        (ACCEPT, HeaderValue::from_static("application/json")),
    ]);
    let mut form = form_urlencoded::Serializer::new(String::new());
    form.append_pair("grant_type", "client_credentials");
    form.extend_pairs(client.scope.iter().map(|scope| ("scope", scope)));
    form.extend_pairs(client.audience.iter().map(|audience| ("audience", audience)));
    if client.credentials_in_body {
        form.append_pair("client_id", &client.client_id)
            .append_pair("client_secret", &client.client_secret);
    } else {
        let basic = OAuth2::basic_credentials(&client.client_id, &client.client_secret);
        headers.extend(HeaderValue::try_from(basic).map(|value| (AUTHORIZATION, value)));
    }
    (headers, form.finish())
}

fn read_reply(reply: Attempt) -> Result<(HeaderValue, Duration), NoToken> {
    let document: Value = serde_json::from_slice(&reply.response).unwrap_or_default();
    match reply.error {
        Some(error) if reply.outcome == Outcome::Blocked && !reply.unknown_host => {
            return Err(NoToken {
                outcome: Outcome::Blocked,
                error: format!("{error} (in the OAuth2 token_url)"),
            });
        }
        // Only the error's code is shown, since its description may repeat the client's secret.
        Some(error) => {
            let is_code = |code: &&str| {
                code.len() < 40 && code.bytes().all(|it| it.is_ascii_lowercase() || it == b'_')
            };
            let code = document["error"].as_str().filter(is_code).map(|code| format!(" ({code})"));
            return Err(failure(&format!("{error}{}", code.unwrap_or_default())));
        }
        None => {}
    }
    let token = document["access_token"].as_str().filter(|token| !token.is_empty());
    let value = token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
    let mut value = value.ok_or_else(|| failure("the reply has no usable access_token"))?;
    value.set_sensitive(true);
    let seconds = &document["expires_in"];
    let seconds = seconds.as_f64().or_else(|| seconds.as_str()?.trim().parse().ok());
    let life = seconds
        .map_or(USUAL_LIFE, |seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default());
    Ok((value, life.min(LONGEST_LIFE)))
}

fn failure(cause: &str) -> NoToken {
    NoToken {
        outcome: Outcome::Retryable,
        error: format!("No OAuth2 token could be fetched: {cause}"),
    }
}
