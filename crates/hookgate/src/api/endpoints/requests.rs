//! What a caller sends about endpoints.

use std::collections::BTreeMap;

use hookgate_gateway as gateway;
use hookgate_providers::CustomScheme;
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use super::authentication::{OAuth2, TlsInput};
use super::retry::{EndpointKind, Format, Retry, RetryOn};
use crate::api::wire::given;

/// In a change, an absent field stays as it is, and null resets one that has a default.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct EndpointInput {
    /// Unique in its tenant, and generated when absent. It cannot be changed.
    id: Option<String>,
    tenant_id: Option<String>,
    /// Makes it a forwarding endpoint for this source. It cannot be changed.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<i64>)]
    source_id: Option<Option<i64>>,
    /// Turning it off cancels what is pending.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<bool>)]
    active: Option<Option<bool>>,
    /// It cannot be changed.
    kind: Option<EndpointKind>,
    /// JavaScript that defines `handler(webhook)`, which changes each request and returns it.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    transform: Option<Option<String>>,
    /// What the script reads as `webhook.env`. Replaces all of them. The value `[hidden]` keeps the stored one.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    transform_variables: Option<Option<BTreeMap<String, String>>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<OAuth2>)]
    oauth2: Option<Option<OAuth2>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<TlsInput>)]
    tls: Option<Option<TlsInput>>,
    /// Required at creation, except for polling. A change of origin clears `headers`, `transform_variables`, `oauth2`, `tls` and credentials, unless they are given again.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>, example = "https://example.com/webhooks")]
    url: Option<Option<String>>,
    /// Generated when absent. Setting it ends all earlier secrets at once.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    secret: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    description: Option<Option<String>>,
    /// Names, or patterns such as `invoice.*`. None means all.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Vec<String>>)]
    events: Option<Option<Vec<String>>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Format>)]
    format: Option<Option<gateway::Format>>,
    /// For the format `custom`: how to sign, described as a `custom` source would verify it.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<CustomScheme>)]
    custom: Option<Option<CustomScheme>>,
    /// When false, the body is `data` alone. It is true by default, except in the format `svix`.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<bool>)]
    envelope: Option<Option<bool>>,
    /// With any, it gets only the messages that share one.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Vec<String>>)]
    channels: Option<Option<Vec<String>>>,
    /// Your own strings, which are only stored and shown.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    metadata: Option<Option<gateway::Metadata>>,
    /// Its name in Svix's API. It starts as the id.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    uid: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Retry>)]
    retry: Option<Option<gateway::Retry>>,
    /// Which failures are retried. The default is `any` for a forwarding endpoint, and in the format `svix`.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<RetryOn>)]
    retry_on: Option<Option<gateway::RetryOn>>,
    /// 4xx codes to retry as well.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Vec<u16>>)]
    retry_statuses: Option<Option<Vec<u16>>>,
    /// For a whole attempt, from DNS to the reply; 15 by default.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<f64>, minimum = 0.1, maximum = 300)]
    timeout_seconds: Option<Option<f64>>,
    /// Requests at once; 64 by default.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 1024)]
    max_concurrency: Option<Option<u32>>,
    /// Requests a second.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<f64>, minimum = 0.001, maximum = 1000000)]
    rate_limit: Option<Option<serde_json::Number>>,
    /// One at a time for each `ordering_key`, in the order accepted.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<bool>)]
    ordered: Option<Option<bool>>,
    /// Deliveries queue up and spend no attempts.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<bool>)]
    paused: Option<Option<bool>>,
    /// Replaces all of them. The value `[hidden]` keeps the stored one.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    headers: Option<Option<BTreeMap<String, String>>>,
    /// Matched against `data`.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Object>)]
    filter: Option<Option<Map<String, Value>>>,
    /// For a forwarding endpoint: adds each event's query, as it arrived, to that of `url`.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<bool>)]
    forward_query: Option<Option<bool>>,
    /// While tracing is on, its requests carry `traceparent`.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<bool>)]
    propagate_trace: Option<Option<bool>>,
}

impl From<EndpointInput> for gateway::EndpointInput {
    fn from(input: EndpointInput) -> Self {
        let mut transform = input.transform_variables.map(|variables| gateway::TransformInput {
            variables: Some(variables.unwrap_or_default()),
            ..Default::default()
        });
        if let Some(code) = input.transform {
            transform.get_or_insert_default().set_code(code);
        }
        Self {
            id: input.id,
            tenant_id: input.tenant_id,
            source_id: input.source_id,
            active: input.active,
            url: input.url,
            secret: input.secret,
            description: input.description,
            events: input.events,
            format: input.format,
            retry: input.retry,
            retry_on: input.retry_on,
            retry_statuses: input.retry_statuses,
            timeout_seconds: input.timeout_seconds,
            max_concurrency: input.max_concurrency,
            rate_limit: input.rate_limit,
            ordered: input.ordered,
            paused: input.paused,
            headers: input.headers,
            filter: input.filter,
            forward_query: input.forward_query,
            propagate_trace: input.propagate_trace,
            custom: input.custom,
            envelope: input.envelope,
            channels: input.channels,
            metadata: input.metadata,
            uid: input.uid,
            kind: input.kind.map(|kind| kind.0),
            transform,
            oauth2: input.oauth2.map(|given| given.map(Into::into)),
            tls: input.tls.map(|given| given.map(Into::into)),
            ..Self::default()
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EndpointQuery {
    active: Option<bool>,
    source_id: Option<i64>,
    /// Only those whose last attempt failed, unless somebody deactivated them, and those that are paused with a backlog.
    troubled: Option<bool>,
    /// Part of an id, a uid, a description or the URL's host, in any letter case.
    q: Option<String>,
}

impl From<EndpointQuery> for gateway::EndpointQuery {
    fn from(query: EndpointQuery) -> Self {
        Self {
            active: query.active,
            source_id: query.source_id,
            troubled: query.troubled,
            q: query.q,
        }
    }
}
