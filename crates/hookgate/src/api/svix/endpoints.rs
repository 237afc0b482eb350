//! The endpoints of an application, and those for operational webhooks.

use std::collections::BTreeMap;

use axum::{Router, extract::State, routing::get};
use hookgate_gateway::{
    ENDPOINT_PREFIX, Endpoint, EndpointInput, EndpointQuery, Error, Format, Metadata, Order,
    Result, Retry, RetryName, RetryOn, SVIX_EVENT_NAMES, Time,
};
use serde::{Deserialize, Serialize};

use super::{
    applications::id_for,
    lists::{ListOut, Paging},
    requests::{Body, Params, either, rate_limit, shown_rate},
};
use crate::api::{App, may, replies::*, svix_callers::Scope, wire::given};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/endpoint", get(list).post(create))
        .route("/endpoint/{endpoint_id}", get(read).put(upsert).patch(patch).delete(delete))
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct EndpointIn {
    #[serde(deserialize_with = "given")]
    url: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    description: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    uid: Option<Option<String>>,
    disabled: Option<bool>,
    #[serde(deserialize_with = "given")]
    event_types: Option<Option<Vec<String>>>,
    #[serde(deserialize_with = "given")]
    filter_types: Option<Option<Vec<String>>>,
    #[serde(deserialize_with = "given")]
    channels: Option<Option<Vec<String>>>,
    #[serde(deserialize_with = "given")]
    metadata: Option<Option<Metadata>>,
    #[serde(deserialize_with = "given")]
    throttle_rate: Option<Option<u32>>,
    #[serde(deserialize_with = "given")]
    rate_limit: Option<Option<u32>>,
    secret: Option<String>,
    headers: Option<BTreeMap<String, String>>,
}

impl EndpointIn {
    fn changes(self, scope: &Scope) -> Result<EndpointInput> {
        let mut events = either(self.event_types, self.filter_types);
        // An empty list would subscribe to everything, which its sender cannot have meant.
        for (field, list) in [("eventTypes", &events), ("channels", &self.channels)] {
            if list.iter().flatten().any(Vec::is_empty) {
                return Err(Error::invalid(field, "must not be empty: give null for all"));
            }
        }
        if scope.is_operational() {
            events = events.map(|names| own_event_names(names).map(Some)).transpose()?;
        }
        Ok(EndpointInput {
            url: self.url,
            description: self.description.map(|text| text.filter(|text| !text.is_empty())),
            uid: self.uid,
            active: self.disabled.map(|disabled| Some(!disabled)),
            events,
            channels: self.channels,
            metadata: self.metadata,
            rate_limit: rate_limit(self.throttle_rate, self.rate_limit),
            secret: self.secret.map(Some),
            headers: self.headers.map(Some),
            has_readable_headers: true,
            has_only_known_events: !scope.is_operational(),
            ..EndpointInput::default()
        })
    }

    /// It resets what it leaves out, except for the secret, the headers and what Svix does not know.
    fn whole(mut self, scope: &Scope) -> Result<EndpointInput> {
        macro_rules! reset {
            ($($field:ident),*) => { $(self.$field.get_or_insert_default();)* };
        }
        reset!(description, uid, disabled, event_types, channels, metadata, throttle_rate);
        if self.url.as_ref().is_none_or(Option::is_none) {
            return Err(Error::invalid("url", "is required"));
        }
        self.changes(scope)
    }
}

fn in_svix_format(input: EndpointInput) -> EndpointInput {
    EndpointInput {
        format: Some(Some(Format::Svix)),
        retry: Some(Some(Retry::Named(RetryName::Svix))),
        retry_on: Some(Some(RetryOn::Any)),
        ..input
    }
}

/// `None` stands for all.
fn own_event_names(names: Option<Vec<String>>) -> Result<Vec<String>> {
    let Some(names) = names else { return Ok(SVIX_EVENT_NAMES.map(|(own, _)| own.into()).into()) };
    let translate = |name: &String| match SVIX_EVENT_NAMES.iter().find(|(_, theirs)| theirs == name)
    {
        Some((own, _)) => Ok(own.to_string()),
        None => {
            let known = SVIX_EVENT_NAMES.map(|(_, theirs)| theirs).join(", ");
            Err(Error::invalid(
                "eventTypes",
                format_args!("has {name}, but only these are supported: {known}"),
            ))
        }
    };
    names.iter().map(translate).collect()
}

fn svix_event_name(own: &str) -> Option<&'static str> {
    SVIX_EVENT_NAMES.into_iter().find(|(known, _)| *known == own).map(|(_, theirs)| theirs)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EndpointOut {
    id: String,
    uid: Option<String>,
    url: String,
    description: String,
    disabled: bool,
    event_types: Option<Vec<String>>,
    filter_types: Option<Vec<String>>,
    channels: Option<Vec<String>>,
    metadata: Metadata,
    throttle_rate: Option<u32>,
    rate_limit: Option<u32>,
    /// Version 1 of the SDKs requires it.
    version: u8,
    created_at: Time,
    updated_at: Time,
}

pub fn unless_empty(list: Vec<String>) -> Option<Vec<String>> {
    Some(list).filter(|list| !list.is_empty())
}

impl From<Endpoint> for EndpointOut {
    fn from(endpoint: Endpoint) -> Self {
        let settings = endpoint.settings;
        let names =
            settings.events.into_iter().map(|own| svix_event_name(&own).map_or(own, Into::into));
        let (events, rate) =
            (unless_empty(names.collect()), shown_rate(settings.rate_limit.as_ref()));
        Self {
            id: endpoint.lasting_id,
            uid: endpoint.uid,
            url: endpoint.url,
            description: settings.description.unwrap_or_default(),
            disabled: !endpoint.active,
            filter_types: events.clone(),
            event_types: events,
            channels: unless_empty(settings.channels),
            metadata: settings.metadata,
            throttle_rate: rate,
            rate_limit: rate,
            version: 1,
            created_at: endpoint.created_at,
            updated_at: endpoint.updated_at,
        }
    }
}

async fn list(
    State(app): State<App>,
    may::SvixListEndpoints(scope): may::SvixListEndpoints,
    params: Params,
) -> Reply<ListOut<EndpointOut>> {
    let paging = Paging::new(&params, Order::Descending)?;
    let mut found = app
        .endpoints
        .list(scope.caller.clone(), EndpointQuery::default(), paging.page.clone())
        .await?;
    if scope.is_operational() {
        found
            .items
            .retain(|it| it.settings.events.iter().any(|name| svix_event_name(name).is_some()));
    }
    paging.reply(found, |endpoint| (endpoint.cursor.clone(), endpoint.into()))
}

async fn create(
    State(app): State<App>,
    may::SvixCreateEndpoint(scope): may::SvixCreateEndpoint,
    Body(body): Body<EndpointIn>,
) -> ReplyWith<EndpointOut> {
    let input = in_svix_format(body.value.whole(&scope)?);
    created(app.endpoints.create(scope.caller.with_repeats(body.repeatable), input).await)
}

async fn read(
    State(app): State<App>,
    may::SvixReadEndpoint(scope): may::SvixReadEndpoint,
) -> Reply<EndpointOut> {
    ok(scope.endpoint(&app).await)
}

async fn upsert(
    State(app): State<App>,
    may::SvixUpsertEndpoint(scope): may::SvixUpsertEndpoint,
    Body(mut body): Body<EndpointIn>,
) -> ReplyWith<EndpointOut> {
    let alias = scope.part("endpoint_id");
    if !alias.starts_with(ENDPOINT_PREFIX) {
        body.value.uid.get_or_insert_default().get_or_insert(alias.clone());
    }
    let input = body.value.whole(&scope)?;
    created_or_replaced(Ok(match scope.endpoint(&app).await {
        Err(error) if error.code == "not_found" => {
            let input = EndpointInput {
                id: Some(id_for(&alias, ENDPOINT_PREFIX)),
                ..in_svix_format(input)
            };
            (app.endpoints.create(scope.caller, input).await?, true)
        }
        found => (app.endpoints.update(scope.caller, found?.id, input).await?.0, false),
    }))
}

async fn patch(
    State(app): State<App>,
    may::SvixPatchEndpoint(scope): may::SvixPatchEndpoint,
    Body(body): Body<EndpointIn>,
) -> Reply<EndpointOut> {
    let (id, input) = (scope.endpoint(&app).await?.id, body.value.changes(&scope)?);
    ok(app.endpoints.update(scope.caller, id, input).await.map(|(endpoint, _)| endpoint))
}

async fn delete(
    State(app): State<App>,
    may::SvixDeleteEndpoint(scope): may::SvixDeleteEndpoint,
) -> NoContent {
    let id = scope.endpoint(&app).await?.id;
    no_content(app.endpoints.erase(scope.caller, id).await.map(drop))
}
