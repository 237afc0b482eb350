//! The catalogue of event types.

use axum::{
    Router,
    extract::State,
    routing::{get, post},
};
use hookgate_gateway::{
    Error, EventType, EventTypeInput, EventTypeQuery, Order, Result, Schemas, Time,
};
use serde::{Deserialize, Serialize};

use super::{
    endpoints::unless_empty,
    lists::{ListOut, Paging},
    openapi_import,
    requests::{Body, Params, either},
};
use crate::api::{App, extract::SCHEMAS, may, replies::*, svix_callers::Path, wire::given};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/event-type", get(list).post(create))
        .route("/event-type/import/openapi", post(openapi_import::import))
        .route("/event-type/{name}", get(read).put(upsert).patch(patch).delete(delete))
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct EventTypeIn {
    name: Option<String>,
    description: Option<String>,
    archived: Option<bool>,
    deprecated: Option<bool>,
    #[serde(deserialize_with = "given")]
    schemas: Option<Option<Schemas>>,
    #[serde(deserialize_with = "given")]
    group_name: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    feature_flags: Option<Option<Vec<String>>>,
    #[serde(deserialize_with = "given")]
    feature_flag: Option<Option<String>>,
}

impl EventTypeIn {
    fn changes(self) -> EventTypeInput {
        let only_flag = self.feature_flag.map(|flag| flag.map(|flag| vec![flag]));
        EventTypeInput {
            description: self.description.map(Some),
            archived: self.archived.map(Some),
            deprecated: self.deprecated.map(Some),
            schemas: self.schemas,
            group: self.group_name,
            is_from_svix: true,
            feature_flags: either(self.feature_flags, only_flag),
            ..EventTypeInput::default()
        }
    }

    fn whole(self) -> Result<EventTypeInput> {
        self.description.as_ref().ok_or_else(|| Error::invalid("description", "is required"))?;
        Ok(self.changes())
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EventTypeOut {
    name: String,
    description: String,
    archived: bool,
    deprecated: bool,
    schemas: Option<Schemas>,
    group_name: Option<String>,
    feature_flags: Option<Vec<String>>,
    feature_flag: Option<String>,
    created_at: Time,
    updated_at: Time,
}

impl From<EventType> for EventTypeOut {
    fn from(EventType { name, archived, details, created_at, updated_at }: EventType) -> Self {
        Self {
            name,
            description: details.description,
            archived,
            deprecated: details.deprecated,
            schemas: Some(details.schemas).filter(|schemas| !schemas.is_empty()),
            group_name: details.group,
            feature_flag: details.feature_flags.first().cloned(),
            feature_flags: unless_empty(details.feature_flags),
            created_at,
            updated_at,
        }
    }
}

async fn list(
    State(app): State<App>,
    may::SvixListEventTypes(caller): may::SvixListEventTypes,
    params: Params,
) -> Reply<ListOut<EventTypeOut>> {
    let (paging, with_content) =
        (Paging::new(&params, Order::Ascending)?, params.flag("with_content", false)?);
    let query = EventTypeQuery { include_archived: params.flag("include_archived", false)? };
    let found = app.event_types.list(caller, query, paging.page.clone()).await?;
    paging.reply(found, |it| {
        let shown = EventTypeOut::from(it);
        (
            shown.name.clone(),
            EventTypeOut { schemas: shown.schemas.filter(|_| with_content), ..shown },
        )
    })
}

async fn create(
    State(app): State<App>,
    may::SvixCreateEventType(caller): may::SvixCreateEventType,
    Body(mut body): Body<EventTypeIn, SCHEMAS>,
) -> ReplyWith<EventTypeOut> {
    let input = EventTypeInput { name: body.value.name.take(), ..body.value.whole()? };
    created(app.event_types.create(caller.with_repeats(body.repeatable), input).await)
}

async fn read(
    State(app): State<App>,
    may::SvixReadEventType(caller): may::SvixReadEventType,
    path: Path,
) -> Reply<EventTypeOut> {
    ok(app.event_types.get(caller, path.part("name").into()).await)
}

async fn upsert(
    State(app): State<App>,
    may::SvixUpsertEventType(caller): may::SvixUpsertEventType,
    path: Path,
    Body(body): Body<EventTypeIn, SCHEMAS>,
) -> ReplyWith<EventTypeOut> {
    created_or_replaced(
        app.event_types.put(caller, path.part("name").into(), body.value.whole()?).await,
    )
}

async fn patch(
    State(app): State<App>,
    may::SvixPatchEventType(caller): may::SvixPatchEventType,
    path: Path,
    Body(body): Body<EventTypeIn, SCHEMAS>,
) -> Reply<EventTypeOut> {
    ok(app.event_types.update(caller, path.part("name").into(), body.value.changes()).await)
}

async fn delete(
    State(app): State<App>,
    may::SvixDeleteEventType(caller): may::SvixDeleteEventType,
    path: Path,
    params: Params,
) -> NoContent {
    let name = path.part("name").into();
    no_content(match params.flag("expunge", false)? {
        true => app.event_types.erase(caller, name).await,
        false => app.event_types.archive(caller, name).await,
    })
}
