//! The route that tries a transformation.

use std::collections::BTreeMap;

use axum::extract::State;
use hookgate_gateway as gateway;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{App, Routes, extract::PayloadInput, may, replies::*};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(test_transform))
}

/// The sample is a stored delivery, a stored message, or else `event_type` and `payload`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TransformTest {
    #[schema(example = "function handler(webhook) { return webhook; }")]
    transform: String,
    /// For `webhook.env`, in place of the endpoint's. The value `[hidden]` takes the endpoint's.
    transform_variables: Option<BTreeMap<String, String>>,
    delivery_id: Option<String>,
    message_id: Option<String>,
    event_type: Option<String>,
    #[serde(alias = "data")]
    #[schema(value_type = Option<Value>)]
    payload: Option<Box<RawValue>>,
    /// The script gets this endpoint's URL and variables.
    endpoint_id: Option<String>,
    url: Option<String>,
}

impl From<TransformTest> for gateway::PreviewInput {
    fn from(test: TransformTest) -> Self {
        Self {
            transform: test.transform,
            variables: test.transform_variables,
            delivery_id: test.delivery_id,
            message_id: test.message_id,
            event_type: test.event_type,
            payload: test.payload.map(|json| json.get().to_owned().into()),
            endpoint_id: test.endpoint_id,
            url: test.url,
        }
    }
}

/// The request that the script makes, before it is signed and gets the endpoint's credentials.
#[derive(Serialize, ToSchema)]
struct Transformed {
    cancel: bool,
    method: String,
    url: String,
    headers: BTreeMap<String, String>,
    /// The exact text that would be sent.
    body: String,
    /// The same, if it is JSON.
    #[schema(value_type = Option<Value>)]
    payload: Option<Box<RawValue>>,
}

impl From<gateway::Preview> for Transformed {
    fn from(gateway::Preview { cancel, method, url, headers, body }: gateway::Preview) -> Self {
        Self { cancel, method, url, headers, payload: serde_json::from_str(&body).ok(), body }
    }
}

/// Try a transformation
///
/// It runs on a sample, and nothing is sent. A script that fails is a 422 with the code `transform_failed`.
#[utoipa::path(post, path = "/transforms/test", request_body = TransformTest,
    responses((status = 200, description = "The result", body = Transformed)))]
async fn test_transform(
    State(app): State<App>,
    may::TestTransform(caller): may::TestTransform,
    input: PayloadInput<TransformTest>,
) -> Reply<Transformed> {
    ok(app.previews.run(caller, input.value.into()).await)
}
