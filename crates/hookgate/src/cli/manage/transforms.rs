use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::value::RawValue;

use super::{Client, Output, as_object, input};

#[derive(Subcommand)]
pub enum Action {
    /// Show the request that a script makes of a sample; nothing is sent
    Test(Test),
}

#[derive(Args, Serialize)]
pub struct Test {
    /// JavaScript that defines handler(webhook), or @FILE
    #[arg(value_name = "SCRIPT", value_parser = input::script)]
    transform: String,
    #[command(flatten)]
    #[serde(flatten)]
    variables: Variables,
    /// The sample's type
    #[arg(long, value_name = "TYPE")]
    event_type: Option<String>,
    /// The sample's data, as JSON or @FILE
    #[arg(long = "data", value_name = "JSON", value_parser = input::json::<Box<RawValue>>)]
    payload: Option<Box<RawValue>>,
    /// Take this stored message as the sample
    #[arg(long = "message", value_name = "ID", conflicts_with_all = ["event_type", "payload"])]
    message_id: Option<String>,
    /// Take this delivery as the sample
    #[arg(long = "delivery", value_name = "ID")]
    #[arg(conflicts_with_all = ["event_type", "payload", "message_id"])]
    delivery_id: Option<String>,
    /// Give the script this endpoint's URL and variables
    #[arg(long = "endpoint", value_name = "ID")]
    endpoint_id: Option<String>,
}

#[derive(Args, Serialize)]
pub(super) struct Variables {
    /// A value that the script reads as webhook.env.NAME; repeat it for more
    #[arg(long = "transform-variable", value_name = "NAME=VALUE", value_parser = input::pair)]
    #[serde(serialize_with = "as_object", skip_serializing_if = "Vec::is_empty")]
    transform_variables: Vec<(String, String)>,
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        let Self::Test(test) = self;
        let call = client.post("transforms").at("test").body(serde_json::to_vec(&test)?);
        let mut request = call.record().await?;
        if client.output == Output::Text {
            // It says the same as `body`.
            request.set("payload", ());
        }
        client.output.record(&request);
        Ok(())
    }
}
